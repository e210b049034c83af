from datetime import UTC, datetime, timedelta

import pytest

from domain.github.repository import Repository
from domain.queue.belonging import is_allowed
from domain.queue.ledger import BEHIND, Tickets
from domain.queue.reconcile import Problem, compare
from domain.queue.ticket import Arrival, Closing, Progress, Stage, Terms, Work, WriteFailure
from domain.risk.level import Risk
from domain.settings import Settings
from domain.stored import Stored
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Phase, Status, TaskStatus
from tests.support.queue import alert, feedback

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SETTINGS = Settings.model_validate(
    {
        "queue": {"allow": [" Acme/* ", "https://github.com/Other/One"]},
        "notion": {"database": "0" * 32},
        "repos": {"third/table": {}},
    }
)


@pytest.fixture
def ledger():
    return Tickets(SETTINGS)


def admit(ledger, trigger, *, hours=0):
    arrival = Arrival(
        keys=trigger.keys, work=Work.of(trigger, SETTINGS), recovery=trigger.recovery, token="t"
    )
    ledger.admit(trigger.keys[0], arrival, NOW + timedelta(hours=hours))


def report(ledger, name, status, sequence=1, **fields):
    ticket = ledger.tickets[name]
    task = TaskStatus(id=ticket.work.task_id, kind=ticket.work.kind, scope="default", status=status)
    task = task.model_copy(update=fields)
    ledger.note(Progress(run_id=name, mark=ticket.mark, sequence=sequence, task=task), NOW)
    return ledger.tickets[name]


def run(ledger, trigger):
    admit(ledger, trigger)
    name = trigger.keys[0]
    ledger.begin(ledger.tickets[name])
    ledger.put(report(ledger, name, Status.IN_PROGRESS).but(shown=Status.IN_PROGRESS, page_id=name))


def review(key):
    return feedback("acme/shop", 1, key, kind=Kind.PR_REVIEW)


@pytest.mark.parametrize(
    ("slug", "allowed"),
    [("acme/x", 1), ("acme2/x", 0), ("other/one", 1), ("other/two", 0), ("third/table", 1)],
)
def test_the_allow_list_takes_names_owners_and_tables(slug, allowed):
    assert is_allowed(SETTINGS, Repository(slug=slug)) == allowed


def test_a_new_round_waits_behind_the_open_task_and_starts_when_that_ends(ledger):
    run(ledger, review("a"))
    for key in "bc":
        admit(ledger, review(key))
    ledger.clear_to_start(ledger.tickets["b"])
    assert [(t.id, t.due, t.why) for t in ledger] == [("a", 0, None), ("b", 0, BEHIND)]
    report(ledger, "a", Status.SKIPPED)
    assert ledger.tickets["b"].due


def test_a_queued_review_is_posted():
    assert Work.of(review("a"), SETTINGS).request(SETTINGS, "").review.post


@pytest.mark.parametrize(
    ("more", "ending", "stage"),
    [
        (False, Status.COMPLETED, Stage.CHECKING),
        (False, Status.SKIPPED, Stage.ENDED),
        (True, Status.SKIPPED, Stage.CHECKING),
    ],
)
def test_a_skipped_task_is_followed_up_only_for_feedback_that_came_meanwhile(
    ledger, more, ending, stage
):
    run(ledger, feedback("acme/shop", 1, "a"))
    if more:
        admit(ledger, feedback("acme/shop", 1, "b"))
    assert (report(ledger, "a", ending).stage, len(ledger.tickets)) == (stage, 1)


def test_a_report_that_was_overtaken_changes_nothing(ledger):
    run(ledger, review("a"))
    report(ledger, "a", Status.IN_PROGRESS, 3, phase=Phase.REPLYING)
    assert report(ledger, "a", Status.IN_PROGRESS, 2).view().phase is Phase.REPLYING
    report(ledger, "a", Status.COMPLETED, 5)
    assert report(ledger, "a", Status.IN_PROGRESS, 4).view().status is Status.COMPLETED


@pytest.mark.parametrize(
    ("set_to", "cancels", "stays", "afterwards"),
    [
        (Status.SKIPPED, True, True, Stage.ENDED),
        (Status.COMPLETED, True, True, Stage.ENDED),
        (Status.PENDING, False, True, Stage.WAITING),
        (Status.IN_PROGRESS, False, False, Stage.ENDED),
        (None, False, True, Stage.ENDED),
    ],
)
def test_what_an_edit_does_to_a_running_row(ledger, set_to, cancels, stays, afterwards):
    run(ledger, review("a"))
    ledger.apply_refusal("a", set_to)
    assert (bool(ledger.tickets["a"].closing), ledger.tickets["a"].edited) == (cancels, stays)
    ended = report(ledger, "a", Status.SKIPPED)
    assert (ended.stage, ended.due) == (afterwards, afterwards is Stage.WAITING)


@pytest.mark.parametrize("set_to", [Status.SKIPPED, Status.IN_PROGRESS, None])
def test_a_waiting_row_that_a_person_takes_away_never_starts(ledger, set_to):
    admit(ledger, review("a"))
    ledger.clear_to_start(ledger.tickets["a"])
    ledger.apply_refusal("a", set_to)
    assert (ledger.tickets["a"].stage, ledger.tickets["a"].due) == (Stage.ENDED, False)


def test_an_alert_folds_until_it_recovers_or_stays_quiet(ledger):
    run(ledger, alert("a"))
    report(ledger, "a", Status.COMPLETED, reason="high: the disk")
    for hours in (20, 40):
        admit(ledger, alert(f"at {hours}"), hours=hours)
    admit(ledger, alert("over", recovery=True), hours=41)
    [ticket] = ledger
    assert ticket.view().reason == "high: the disk. The alert came 3 times. It has recovered"
    admit(ledger, alert("b"), hours=42)
    ledger.begin(ledger.tickets["b"])
    report(ledger, "b", Status.COMPLETED)
    admit(ledger, alert("c"), hours=70)
    assert list(ledger.tickets) == ["a", "b", "c"]


def test_a_recovery_closes_the_open_triage_and_starts_none(ledger):
    admit(ledger, alert("alone", "cpu", recovery=True))
    admit(ledger, alert("waits", "memory"))
    run(ledger, alert("runs"))
    for name in ("memory", "disk"):
        admit(ledger, alert("over", name, recovery=True))
    waits, runs = ledger
    assert (waits.view().status, waits.view().reason) == (Status.COMPLETED, "the alert recovered")
    assert (runs.stage, runs.closing.reason) == (Stage.RUNNING, "the alert recovered")


def test_a_ticket_is_kept_until_its_row_is_written(ledger):
    admit(ledger, feedback("acme/shop", 2, "theirs", scope="theirs"))
    run(ledger, review("a"))
    report(ledger, "a", Status.COMPLETED)
    ledger.drop_finished(NOW)
    assert list(ledger.tickets) == ["theirs", "a"]
    for ticket in ledger:
        ledger.put(ticket.but(dirty=False))
    ledger.drop_finished(NOW)
    assert not ledger.tickets


def test_a_task_that_bears_a_waiting_tickets_mark_is_that_tickets_task(ledger):
    admit(ledger, review("a"))
    assert report(ledger, "a", Status.COMPLETED).stage is Stage.ENDED


def test_a_running_task_is_cancelled_once_its_pull_request_closes(ledger):
    run(ledger, review("a"))
    admit(ledger, review("next round"))
    runs = {"a": ledger.tickets["a"].progress}
    assert not list(compare(list(ledger), runs, {}))
    for repair in compare(list(ledger), runs, {"acme/shop#1": "merged"}):
        repair.apply(ledger, NOW)
    assert [(each.stage, each.closing.reason) for each in ledger] == [
        (Stage.RUNNING, "acme/shop#1 is merged"),
        (Stage.ENDED, "acme/shop#1 is merged"),
    ]
    assert [each.owner_to_be_told for each in ledger] == [False, True]


A, B = (f"feedback/acme/shop#1/{key}" for key in "ab")


@pytest.mark.parametrize(
    ("read", "on_github", "follows"),
    [("ab", (A, B), ()), ("a", (A, B), (B,)), ("a", (A,), ()), ("ab", None, ()), ("a", None, (B,))],
)
def test_only_feedback_that_the_task_did_not_read_is_followed_up(ledger, read, on_github, follows):
    run(ledger, feedback("acme/shop", 1, A))
    admit(ledger, feedback("acme/shop", 1, A, B))
    arrival = report(ledger, A, Status.SKIPPED, worked_on=tuple(read)).follow_up(on_github, "t")
    assert (arrival.keys[1:] if arrival else ()) == follows


def test_feedback_that_joined_a_task_before_it_began_is_cancelled_with_it(ledger):
    run(ledger, feedback("acme/shop", 1, A))
    admit(ledger, feedback("acme/shop", 1, A, B))
    assert report(ledger, A, Status.SKIPPED, why=Reason(code=Code.CANCELLED)).stage is Stage.ENDED


def test_a_follow_up_does_not_repeat_the_instruction(ledger):
    run(ledger, feedback("acme/shop", 1, A))
    ended = report(ledger, A, Status.COMPLETED)
    told = ended.work.model_copy(update={"instruction": Stored.model_construct(key="k")})
    assert ended.but(work=told).follow_up([B], "t").work == ended.work


@pytest.mark.parametrize(("more", "stage"), [(False, Stage.ENDED), (True, Stage.WAITING)])
def test_a_needless_ticket_ends_unless_more_came_meanwhile(ledger, more, stage):
    admit(ledger, feedback("acme/shop", 1, A))
    ledger.begin(asked := ledger.tickets[A])
    if more:
        admit(ledger, feedback("acme/shop", 1, A, B))
    ledger.needless(asked, Closing(status=Status.SKIPPED, reason="as before"))
    assert [(each.stage, each.due) for each in ledger] == [(stage, more)]


@pytest.mark.parametrize(
    ("scope", "risk", "due"), [("default", Risk.HIGH, True), ("theirs", Risk.LOW, False)]
)
def test_new_terms_cancel_the_task_and_reopen_its_row(ledger, scope, risk, due):
    run(ledger, feedback("acme/shop", 1, A))
    admit(ledger, feedback("acme/shop", 1, A, B))
    ledger.amend(A, Terms(scope=scope, risk=risk))
    assert "on the board" in ledger.tickets[A].closing.reason
    again = report(ledger, A, Status.SKIPPED, worked_on=("a",))
    assert (again.stage, again.due, again.dirty) == (Stage.WAITING, due, True)
    assert (again.work.scope, again.work.min_risk, again.shown) == (scope, risk, Status.IN_PROGRESS)


def test_the_judged_risk_is_no_raise_and_a_skipped_row_does_not_start_anew(ledger):
    run(ledger, feedback("acme/shop", 1, A))
    report(ledger, A, Status.IN_PROGRESS, 2, risk=Risk.MEDIUM)
    ledger.amend(A, Terms(scope="Default", risk=Risk.MEDIUM))
    assert not ledger.tickets[A].closing
    ledger.amend(A, Terms(scope="default", risk=Risk.HIGH))
    ledger.apply_refusal(A, Status.SKIPPED)
    assert report(ledger, A, Status.SKIPPED).stage is Stage.ENDED


def test_an_ending_that_the_board_refuses_is_reported_and_given_up_in_the_end(ledger):
    run(ledger, review("a"))
    ended = report(ledger, "a", Status.COMPLETED)
    assert not list(compare([ended], {}, {}))
    ledger.put(ended.but(write_failure=WriteFailure(cause="Notion answered 403", since=NOW)))
    ledger.drop_finished(NOW + timedelta(days=13))
    [repair] = compare(list(ledger), {}, {})
    assert (repair.problem, repair.detail[-3:]) == (Problem.STALE_ROW, "403")
    ledger.drop_finished(NOW + timedelta(days=15))
    assert not ledger.tickets


@pytest.mark.parametrize(
    ("read", "changes", "dealt_with"),
    [
        ("ab", {}, True),
        ("a", {}, False),
        ("ab", {"attempt": 2}, False),
        ("ab", {"origin": "row"}, False),
    ],
)
def test_an_earlier_task_settles_what_it_read_unless_a_person_asks(
    ledger, read, changes, dealt_with
):
    for key in (A, B):
        admit(ledger, feedback("acme/shop", 1, key))
    task = TaskStatus(id="t", kind=Kind.REVIEW_FIX, scope="default", worked_on=tuple(read))
    assert ledger.tickets[A].but(**changes).is_dealt_with_by(task) is dealt_with


def command(ledger, trigger):
    work, request = Work.of(trigger, SETTINGS), Stored(key="r", size=1)
    ledger.admit(
        trigger.keys[0], Arrival(keys=trigger.keys, work=work, request=request, token="t"), NOW
    )


def test_what_a_command_asks_is_due_outside_the_allow_list_but_its_retry_is_not(ledger):
    command(ledger, feedback("other/two", 1, "k"))
    [ticket] = ledger
    assert ticket.due
    assert ledger.obstacle(ticket.reopened(), ()).code is Code.NOT_ALLOWED


def test_a_command_starts_the_waiting_ticket_that_asks_the_same(ledger):
    admit(ledger, feedback("acme/shop", 1, "a"))
    command(ledger, feedback("acme/shop", 1, "b"))
    [ticket] = ledger
    assert (ticket.id, ticket.due, ticket.request.key) == ("a", True, "r")
