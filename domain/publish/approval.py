"""Whether a review approves. Only facts decide: nothing that a model wrote is read here."""

from collections.abc import Iterator

from domain.ci import CiResult, Verdict
from domain.github.repository import plain_login
from domain.publish.evidence import shows_screenshots, shows_test_results
from domain.risk.level import Assessment, Risk
from domain.settings.publish import AutoApproveSettings
from domain.tasks.catalogue import say_all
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
    failure: str = ""
    """Why they could not be learned."""


def why_not_approve(
    settings: AutoApproveSettings, standing: ApprovalFacts, clearances: Clearances
) -> list[str]:
    """Empty when it approves."""
    return (
        first_objections(settings, standing)
        or ([f"a check for approval failed: {clearances.failure}"] if clearances.failure else [])
        or risk_objections(settings, clearances.risk)
        or _ci_objections(standing.commit, clearances.ci)
    )


def first_objections(settings: AutoApproveSettings, standing: ApprovalFacts) -> list[str]:
    if not settings.enabled:
        return ["approval is off"]
    return [*_of_review(standing), *_of_pull_request(settings, standing)]


def risk_objections(settings: AutoApproveSettings, judged: Assessment | None) -> list[str]:
    if judged is None:
        return ["its risk is unknown"]
    if judged.doubts:
        return [f"it may be sensitive: {say_all(judged.doubts[:3])}"]
    if judged.risk.rank > Risk(settings.max_risk).rank:
        return [f"its risk is {judged.risk}: {say_all(judged.reasons[:3])}"]
    return []


def _ci_objections(commit: str, ci: CiResult | None) -> list[str]:
    if ci is None or ci.sha != commit:
        return ["there is no verdict of CI on the reviewed commit"]
    return [] if ci.verdict is Verdict.PASSED else [f"CI did not pass: {ci.reason}"]


def _of_review(standing: ApprovalFacts) -> Iterator[str]:
    if not standing.whole:
        yield "the review was a partial one"
    if not standing.complete:
        yield "the review is incomplete"
    if standing.unread_source:
        yield f"nobody read {', '.join(standing.unread_source[:5])}"
    if standing.to_fix:
        yield "there is something to fix"
    elif standing.objected_before:
        # Otherwise, asking again and again would in the end get a review that misses it.
        yield "an earlier review of this commit found something to fix"
    if standing.approved_before:
        yield "this commit was approved before"


def _of_pull_request(settings: AutoApproveSettings, standing: ApprovalFacts) -> Iterator[str]:
    if not standing.ready:
        yield "it is a draft, or no longer open"
    if standing.changes_requested_by:
        # If the token is theirs, an approval would even take the place of their request.
        yield f"{', '.join(standing.changes_requested_by)} requested changes"
    if standing.auto_merge and standing.open_remarks:
        yield "auto-merge is on, so an approval would merge it with remarks still open"
    if standing.tip != standing.commit:
        yield "the head has moved since the review" if standing.tip else "the head branch is gone"
    owners = (standing.token_user, standing.owner)
    if plain_login(standing.author) in map(plain_login, owners):
        yield "it is the owner's own pull request"
    elif standing.owner.endswith("[bot]"):
        yield "the token is an App's, and TOBAN_GITHUB_OWNER does not say who the owner is"
    if "test_results" in settings.evidence and not shows_test_results(standing.description):
        yield "the description shows no passing test results"
    needs_pictures = "screenshots" in settings.evidence and standing.touches_frontend
    if needs_pictures and not shows_screenshots(standing.description):
        yield "the description shows no screenshot"
