"""Whether a review approves. Only facts decide: nothing that a model wrote is read here."""

from collections.abc import Iterator

from domain.ci import CiResult, Verdict
from domain.github.repository import plain_login
from domain.publish.evidence import shows_screenshots, shows_test_results
from domain.risk.level import Assessment, Risk
from domain.settings.publish import AutoApproveSettings
from domain.tasks.reason import Code, Reason
from domain.value import Value


class ApprovalFacts(Value):
    """The review and the pull request, as they are now."""

    commit: str
    """The one that was reviewed."""
    whole: bool
    """Whether the full panel was asked about all that the pull request changes."""
    complete: bool
    unread_source: tuple[str, ...]
    to_fix: int
    touches_frontend: bool
    tip: str | None
    """The head branch's true tip. None when it cannot be read."""
    ready: bool
    """Open, and no draft."""
    author: str
    token_user: str
    owner: str
    description: str
    objected_before: bool
    """An earlier review of the same commit found something to fix."""
    approved_before: bool
    changes_requested_by: tuple[str, ...] = ()
    """Those whose latest verdict requests changes."""
    auto_merge: bool = False
    open_remarks: int = 0
    """This review's findings of any grade, and the threads that nobody has resolved."""


class Clearances(Value):
    """What takes money or time to learn, and so is sought only when nothing else objects."""

    risk: Assessment | None = None
    ci: CiResult | None = None
    failure: Reason | None = None
    """Why they could not be learned."""


def why_not_approve(
    settings: AutoApproveSettings, standing: ApprovalFacts, clearances: Clearances
) -> list[Reason]:
    """Empty when it approves."""
    return (
        first_objections(settings, standing)
        or ([Code.APPROVAL_CHECK_FAILED.of(cause=clearances.failure)] if clearances.failure else [])
        or risk_objections(settings, clearances.risk)
        or _ci_objections(standing.commit, clearances.ci)
    )


def first_objections(settings: AutoApproveSettings, standing: ApprovalFacts) -> list[Reason]:
    if not settings.enabled:
        return [Code.APPROVAL_IS_OFF.of()]
    return [*_of_review(standing), *_of_pull_request(settings, standing)]


def risk_objections(settings: AutoApproveSettings, judged: Assessment | None) -> list[Reason]:
    if judged is None:
        return [Code.RISK_NOT_JUDGED.of()]
    if judged.doubts:
        return [Code.MAY_BE_SENSITIVE.of(cause=judged.doubts[:3])]
    if judged.risk.rank > Risk(settings.max_risk).rank:
        return [Code.RISK_OVER_LIMIT.of(risk=judged.risk, cause=judged.reasons[:3])]
    return []


def _ci_objections(commit: str, ci: CiResult | None) -> list[Reason]:
    if ci is None or ci.sha != commit:
        return [Code.NO_CI_VERDICT.of()]
    return [] if ci.verdict is Verdict.PASSED else [Code.CI_NOT_PASSED.of(cause=ci.why)]


def _of_review(standing: ApprovalFacts) -> Iterator[Reason]:
    if not standing.whole:
        yield Code.REVIEW_WAS_PARTIAL.of()
    if not standing.complete:
        yield Code.REVIEW_NOT_FINISHED.of()
    if standing.unread_source:
        yield Code.SOURCE_UNREAD.of(paths=", ".join(standing.unread_source[:5]))
    if standing.to_fix:
        yield Code.SOMETHING_TO_FIX.of()
    elif standing.objected_before:
        # Otherwise, asking again and again would in the end get a review that misses it.
        yield Code.OBJECTED_BEFORE.of()
    if standing.approved_before:
        yield Code.APPROVED_BEFORE.of()


def _of_pull_request(settings: AutoApproveSettings, standing: ApprovalFacts) -> Iterator[Reason]:
    if not standing.ready:
        yield Code.NOT_READY.of()
    if standing.changes_requested_by:
        # If the token is theirs, an approval would even take the place of their request.
        yield Code.CHANGES_REQUESTED.of(name=", ".join(standing.changes_requested_by))
    if standing.auto_merge and standing.open_remarks:
        yield Code.WOULD_AUTO_MERGE.of()
    if standing.tip != standing.commit:
        yield Code.MOVED_SINCE_REVIEW.of() if standing.tip else Code.HEAD_IS_GONE.of()
    owners = (standing.token_user, standing.owner)
    if plain_login(standing.author) in map(plain_login, owners):
        yield Code.OWN_PULL_REQUEST.of()
    elif standing.owner.endswith("[bot]"):
        yield Code.OWNER_UNKNOWN.of()
    if "test_results" in settings.evidence and not shows_test_results(standing.description):
        yield Code.NO_TEST_RESULTS.of()
    needs_pictures = "screenshots" in settings.evidence and standing.touches_frontend
    if needs_pictures and not shows_screenshots(standing.description):
        yield Code.NO_SCREENSHOT.of()
