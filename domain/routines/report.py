"""What the agent of a routine hands in. The model reads these descriptions."""

from domain.agent.reports import Report


class RoutineReport(Report):
    worth_telling: bool
    """False if there is nothing that the owner asked to hear. Then nobody is disturbed."""
    text: str
    """What the owner reads, in Markdown. Empty if it is not worth telling."""

    def flaw(self) -> str | None:
        if self.worth_telling and not self.text.strip():
            return "The report is worth telling, but its text is empty."
        return None
