"""When the fix loop ends."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

from domain.review.finding import Grade
from domain.review.ongoing import OngoingReview
from domain.review.result import LoopEnding
from domain.settings.review import ReviewSettings
from domain.value import Value


class Tally(Value):
    """As much of a state as a workflow needs. The first three count over all rounds."""

    found: int = 0
    dropped: int = 0
    fixed: int = 0
    must_fix: int = 0
    should_fix: int = 0
    fixable: int = 0
    paths: tuple[str, ...] = ()
    """Of the fixable findings."""
    gravest_news: str = ""
    """The most urgent finding of the latest round."""
    failures: str = ""

    @classmethod
    def of(cls, state: OngoingReview) -> Self:
        grades = [finding.grade for finding in state.findings]
        news = (f"{each.place}: {each.title}" for each in state.to_fix if each.id in state.fresh)
        return cls(
            found=state.found,
            dropped=len(state.dropped),
            fixed=sum(finding.grade.needs_fixing for finding in state.fixed),
            must_fix=grades.count(Grade.MUST_FIX),
            should_fix=grades.count(Grade.SHOULD_FIX),
            fixable=len(state.fixable),
            paths=tuple(dict.fromkeys(finding.place.path for finding in state.fixable)),
            gravest_news=next(news, ""),
            failures="; ".join(f"{each.name}: {each.reason}" for each in state.failed_reviewers),
        )

    @property
    def to_fix(self) -> int:
        return self.must_fix + self.should_fix


class LoopStop(NamedTuple):
    ending: LoopEnding
    detail: str = ""


def before_fix(
    tally: Tally, number: int, touched: Collection[str], limits: ReviewSettings
) -> LoopStop | None:
    """`touched` are the files that earlier rounds changed."""
    if tally.failures:
        return LoopStop(LoopEnding.INCOMPLETE, tally.failures)
    if not tally.fixable:
        return LoopStop(LoopEnding.NEEDS_DECISION if tally.to_fix else LoopEnding.CLEAN)
    if number >= limits.max_rounds:
        return LoopStop(LoopEnding.MAX_ROUNDS, f"{limits.max_rounds} rounds (review.max_rounds)")
    return _too_wide({*touched, *tally.paths}, limits)


def after_fix(
    trees: Sequence[str], touched: Collection[str], undone: str | None, limits: ReviewSettings
) -> LoopStop | None:
    """`trees` names the files that each round began with, and last those after this fix."""
    *earlier, latest = trees
    if latest == earlier[-1]:
        return LoopStop(LoopEnding.NO_PROGRESS, "the fixer changed nothing")
    if latest in earlier:
        return LoopStop(
            LoopEnding.SEEN_BEFORE, f"those that round {earlier.index(latest) + 1} began with"
        )
    if undone:
        return LoopStop(LoopEnding.UNDONE, f"in {undone}")
    return _too_wide(touched, limits)


def after_review(before: Tally, after: Tally) -> LoopStop | None:
    """Why the fix between two reviews does not count, if it does not."""
    if after.failures:
        return LoopStop(LoopEnding.INCOMPLETE, after.failures)
    was, now = ((each.must_fix, each.should_fix) for each in (before, after))
    if now > was:
        return LoopStop(LoopEnding.WORSE, f"its fix brought {after.gravest_news}")
    if now == was and after.fixed == before.fixed:
        return LoopStop(LoopEnding.NO_PROGRESS, "the next review found nothing corrected")
    return None


def _too_wide(paths: Collection[str], limits: ReviewSettings) -> LoopStop | None:
    if len(paths) <= limits.max_fix_files:
        return None
    return LoopStop(
        LoopEnding.SCOPE, f"{len(paths)}, more than {limits.max_fix_files} (review.max_fix_files)"
    )
