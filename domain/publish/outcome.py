"""What came of posting a review."""

from domain.value import Value


class Published(Value):
    url: str | None = None
    """None when nothing was posted."""
    posted: int = 0
    known: int = 0
    """Findings that an earlier review has posted."""
    declined: int = 0
    over_the_cap: int = 0
    capped: bool = False
    """The cap on comments held back the review, or some of its findings."""
    approved: bool = False
    objections: tuple[str, ...] = ()
    """Why it was not approved, where approval is switched on."""
    false_alarms: str = ""
    """Markdown that offers the declined findings for the settings."""

    def __str__(self) -> str:
        counts = {
            "new": self.posted,
            "posted before": self.known,
            "declined": self.declined,
            "held back by the cap on comments": self.over_the_cap,
        }
        tally = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        verb = (
            "approved" if self.approved else "posted the review" if self.url else "posted nothing"
        )
        return f"{verb} ({tally})" if tally else verb
