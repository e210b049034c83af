"""A decision, whole: what the terminal, Slack and the page all show."""

from domain.feedback.items import Outcome
from domain.review.finding import Finding
from domain.tasks.catalogue import say
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code
from domain.tasks.task import ApprovalRequest
from domain.value import Value
from domain.words import Language


class Exchange(Value):
    """A request beside its reply."""

    id: str
    author: str
    url: str
    path: str | None
    asked: str
    outcome: Outcome
    reply: str


class DecisionView(Value):
    request: ApprovalRequest
    repository: str | None
    proposal: Proposal
    exchanges: tuple[Exchange, ...]
    findings: tuple[Finding, ...]
    diff: str | None
    cost: float
    files_deleted: bool

    def notes(self, language: Language) -> dict[str, str]:
        """What accompanies the diff, in plain text under its label."""
        proposal = self.proposal
        offers = (
            say(Code.LABEL_TRUST_OFFER, language, name=name, repository=self.repository)
            for name in proposal.earned_trust
        )
        notes = {
            Code.LABEL_SUMMARY: proposal.summary,
            Code.LABEL_COMMIT_MESSAGE: proposal.commit_message,
            Code.LABEL_DESCRIPTION: proposal.description,
            Code.LABEL_CHECKS: "\n".join(map(str, proposal.checks)),
            Code.LABEL_TRUST: "\n".join(offers),
            Code.LABEL_NOT_READ: say(Code.LABEL_FILES_DELETED, language)
            if self.files_deleted
            else "",
        }
        return {say(label, language): text.strip() for label, text in notes.items() if text.strip()}

    def sections(self, language: Language) -> list[tuple[str, str]]:
        """All but the diff and the one-line facts, for a medium with one column."""
        sections = []
        for each in self.exchanges:
            where = f" ({each.path})" if each.path else ""
            asked = say(Code.LABEL_ASKED, language, author=each.author)
            sections.append((f"{each.id} {asked}{where}", each.asked.strip()))
            sections.append((f"{each.id} {say(Code.LABEL_REPLY, language)}", each.reply.strip()))
        sections += (
            (
                f"{each.id} {each.grade.label}, {each.place}",
                f"{each.title}\n{each.reason}\n{each.fix}",
            )
            for each in self.findings
        )
        return [*sections, *self.notes(language).items()]
