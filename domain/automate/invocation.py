"""What one run was asked, which can be written out again as a command."""

import shlex

from domain.automate.halts import toban_command
from domain.automate.state import Subject
from domain.github.review_bots import Bot
from domain.review.options import LocalAgent, ReviewOptions
from domain.tasks.task import TaskRequest
from domain.value import Value


class Invocation(Value):
    subject: Subject
    state: str | None = None
    """The file that the subject came from."""
    target: str = "all"
    agents: tuple[LocalAgent, ...] = ()
    reviewers: tuple[Bot, ...] = ()
    out_dir: str | None = None
    config: str | None = None
    yes: bool = False

    def command(self, **changes: object) -> str:
        asked = self.but(**changes)
        subject, none = asked.subject, "none" if asked.state else None
        options: dict[str, str | None] = {
            "state" if asked.state else subject.kind: asked.state or subject.value,
            "repo": None if asked.state else subject.repo,
            "target": None if asked.target == "all" else asked.target,
            # Left out, they would be taken from the state file.
            "agents": ",".join(asked.agents) or none,
            "reviewers": ",".join(asked.reviewers) or none,
            "out-dir": asked.out_dir,
            "config": asked.config,
        }
        words = [word for name, value in options.items() if value for word in (f"--{name}", value)]
        return shlex.join(["toban", "automate", *words, *(["--yes"] if asked.yes else [])])

    def other_command(self, verb: str, *words: str) -> str:
        return toban_command(self.config, verb, *words)

    def with_reviewers(self, request: TaskRequest) -> TaskRequest:
        review = request.review
        if self.agents:
            review = (review or ReviewOptions(fix=True)).but(agents=self.agents)
        return request.but(review=review, github_reviewers=self.reviewers)
