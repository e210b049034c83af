"""The books never let more be spent than a cap allows."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.settings.tasks import BudgetSettings
from domain.tasks.budget import (
    PULL_REQUESTS_KEPT,
    TASKS_KEPT,
    Books,
    Cap,
    Payer,
    PushAsk,
    Settlement,
    SpendRequest,
)

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
MIDNIGHT = NOON + timedelta(hours=12)
CAPS = BudgetSettings(task_dollars=4, pr_dollars=6, day_dollars=10)


def ask(name, *, task="a", pr="x/y#1", least=1, most=3, at=NOON, call=None, spent=0, caps=CAPS):
    return SpendRequest(
        id=name,
        call=call or name,
        payer=Payer(caps=caps, pull_request=pr, spent=spent),
        workflow_id=task,
        run_id=task,
        least=least,
        most=most,
        at=at,
        day_ends=at + timedelta(hours=12),
    )


def books_after(*spendings):
    books = Books()
    for task, pr, dollars in spendings:
        books.reserve(ask("earlier", task=task, pr=pr, most=dollars))
        books.settle(Settlement(id="earlier", dollars=dollars))
    return books


FULL_DAY = [("b", None, 4), ("c", None, 4), ("d", None, 1.5)]


@pytest.mark.parametrize(
    ("spendings", "dollars", "cap"),
    [
        ([], 3, None),
        ([("a", None, 2)], 2, None),
        ([("a", None, 3.5)], 0, Cap.TASK),
        ([("b", "x/y#1", 4), ("c", "x/y#1", 1.5)], 0, Cap.PULL_REQUEST),
        ([("b", "x/y#2", 4), ("c", "x/y#2", 1.5)], 3, None),
        (FULL_DAY, 0, Cap.DAY),
        ([("a", None, 4), ("b", None, 4), ("c", None, 2)], 0, Cap.TASK),
    ],
)
def test_a_call_gets_what_is_left_or_the_cap_that_refuses_it(spendings, dollars, cap):
    answer = books_after(*spendings).reserve(ask("new"))

    assert (answer.dollars, answer.refusal and answer.refusal.cap) == (dollars, cap)


def test_a_call_waits_for_reservations_under_its_own_caps_alone():
    books = Books()
    books.reserve(ask("first"))

    assert books.must_wait(ask("sibling"))
    assert not books.must_wait(ask("stranger", task="b"))
    books.settle(Settlement(id="first", dollars=0.1))
    assert not books.must_wait(ask("sibling"))


def test_reserving_settling_and_pushing_are_safe_to_repeat():
    books, push = Books(), PushAsk(id="p", pull_request="x/y#1", cap=1)

    assert [books.reserve(ask("one")).dollars for _ in range(2)] == [3, 3]
    for _ in range(2):
        books.settle(Settlement(id="one", dollars=1))
    assert (books.day.spent, books.reserved) == (1, {})
    pushes = (push, push, push.model_copy(update={"id": "q"}))
    assert [books.reserve_push(each) for each in pushes] == [True, True, False]


def test_another_attempt_pays_in_full_for_the_one_that_vanished():
    books = Books()
    books.reserve(ask("try 1", call="turn"))

    assert not books.must_wait(ask("try 2", call="turn"))
    assert books.reserve(ask("try 2", call="turn")).dollars == 1
    assert books.day.spent == 3


def test_one_call_a_day_is_the_first_to_wait_and_the_next_day_starts_empty():
    books = books_after(*FULL_DAY)

    refusals = [books.reserve(ask(name)).refusal for name in ("one", "two", "one")]

    assert [(r.until, r.first) for r in refusals] == [(MIDNIGHT, f) for f in (True, False, True)]
    assert books.reserve(ask("two", at=MIDNIGHT)).dollars == 3
    assert books.reserve(ask("old", task="b", at=MIDNIGHT)).refusal.cap is Cap.TASK


def test_a_call_that_no_day_has_room_for_does_not_wait():
    assert Books().reserve(ask("big", caps=BudgetSettings(day_dollars=0.5))).refusal.until is None


def test_the_books_stay_small_and_a_task_brings_back_what_was_dropped():
    books = Books(
        by_task={str(n): 1 for n in range(TASKS_KEPT)},
        by_pull_request={str(n): 1 for n in range(PULL_REQUESTS_KEPT)},
    )

    assert books.reserve(ask("late", spent=2.5)).dollars == 1.5
    books.settle(Settlement(id="late", dollars=None))
    assert (len(books.by_task), len(books.by_pull_request)) == (TASKS_KEPT, PULL_REQUESTS_KEPT)
    assert (books.by_task["a"], "0" in books.by_task) == (4, False)


@given(
    st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 2), st.floats(0, 1)), max_size=40)
)
def test_no_order_of_calls_passes_a_cap(steps):
    books, billed, open_calls = Books(), [], []
    for number, (task, action, share) in enumerate(steps):
        pr = "x/y#1" if task in "ab" else None
        if action and not books.must_wait(asked := ask(str(number), task=task, pr=pr, least=0.1)):
            cost = books.reserve(asked).dollars * share
            billed.append((task, cost))
            open_calls.append(Settlement(id=asked.id, dollars=cost if action == 1 else None))
        elif open_calls:
            books.settle(open_calls.pop(0))

    for tasks, cap in [*((task, 4) for task in "abcd"), ("ab", 6), ("abcd", 10)]:
        assert sum(cost for task, cost in billed if task in tasks) <= cap + 1e-9
