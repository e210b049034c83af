from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from domain.routines.digest import DigestItem, RepositoryNews, review_state, write, yesterday
from domain.tasks.reason import verbatim
from domain.tasks.task import TaskStatus

DAY = date(2026, 3, 8)


@pytest.mark.parametrize(
    ("now", "zone", "start", "end"),
    [
        ("2026-03-08T23:30Z", "Asia/Tokyo", "2026-03-07T15:00Z", "2026-03-08T15:00Z"),
        ("2026-03-10T02:00Z", "America/New_York", "2026-03-08T05:00Z", "2026-03-09T04:00Z"),
    ],
)
def test_yesterday_runs_from_midnight_to_midnight_in_the_zone(now, zone, start, end):
    day = yesterday(datetime.fromisoformat(now), ZoneInfo(zone))
    assert (day.day, day.start, day.end) == (DAY, *map(datetime.fromisoformat, (start, end)))


@pytest.mark.parametrize(
    ("draft", "decision", "reviews", "state"),
    [
        (True, "APPROVED", [], "draft"),
        (False, None, [], "awaiting_review"),
        (False, "REVIEW_REQUIRED", [("a", "APPROVED")], "awaiting_review"),
        (False, None, [("a", "APPROVED"), ("a", "COMMENTED")], "approved"),
        (False, None, [("a", "CHANGES_REQUESTED"), ("a", "APPROVED")], "approved"),
        (False, None, [("a", "CHANGES_REQUESTED"), ("b", "APPROVED")], "changes_requested"),
        (False, None, [("a", "DISMISSED")], "awaiting_review"),
    ],
)
def test_the_review_state(draft, decision, reviews, state):
    assert review_state(draft=draft, decision=decision, reviews=reviews) == state


def task(kind="change", status="completed", **fields):
    return TaskStatus(id="t", kind=kind, scope="s", status=status, **fields)


def test_a_day_of_free_and_silent_routines_has_no_digest():
    assert write(DAY, [RepositoryNews()], [task("routine")] * 9, [], "en") is None


def test_a_busy_day_is_still_short_and_titles_stay_text():
    item = DigestItem(
        name="shop#1", title="[Click](http://x.example)\n**now** " + "x" * 200, url="u"
    )
    pulls = [item.model_copy(update={"review": state}) for state in ("draft", "approved")]
    news = RepositoryNews(
        merged=(item,) * 5,
        merged_count=40,
        open=pulls,
        open_counts={"draft": 30, "approved": 1},
        urgent=(item,) * 5,
        urgent_count=9,
    )
    ended = [task(title=f"Task {n}", cost=0.5) for n in range(20)] + [task("routine")] * 288
    ended += [task("routine", "skipped", title="Look", why=verbatim("no log"), reason="no log")] * 3

    text = write(DAY, [news] * 3, ended, [task(status="in_progress", title="Round")], "en")

    assert len([line for line in text.split("\n") if line]) <= 29
    assert "**Merged: 120**" in text
    assert "- and 115 more" in text
    assert "(approved 3, draft 90)" in text
    assert text.index("… (approved)") < text.index("… (draft)")
    assert "20 done, 3 skipped, 288 routine runs, $10.00 spent" in text
    assert "- Round (waits for your approval)\n- Look (skipped): no log ×3" in text
    assert r"\[Click\](http://x.example) \*\*now\*\*" in text
    assert "マージ済み: 40" in write(DAY, [news], ended, [], "ja")
