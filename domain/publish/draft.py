"""A review exactly as it will be posted. Every way to change it makes it say less."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Self

from domain.publish.history import verdict_keys
from domain.publish.plan import Block, paginate
from domain.publish.text import new_findings, opening
from domain.review.result import ReviewResult
from domain.review_output.as_markdown import code_span
from domain.tasks.reason import Code, Reason
from domain.value import Value


class Draft(Value):
    result: ReviewResult
    """It has been through `recognise`."""
    findings: tuple[Block, ...] = ()
    """The new ones, as far as the cap on comments leaves room for them."""
    objections: tuple[Reason, ...]
    """Why it does not approve the pull request."""
    moved: bool = False
    """The branch has gone beyond the reviewed commit."""
    said_before: tuple[str, ...] = ()
    """The keys of earlier reviews' verdicts on this commit."""
    room: int
    """How many more comments the cap allows."""
    footer: str = ""
    left_out: tuple[str, ...] = ()
    """The ids of the findings that the owner has dropped."""

    @property
    def approves(self) -> bool:
        return not self.objections

    @property
    def kept(self) -> ReviewResult:
        return self.result.without(self.left_out)

    @property
    def new_findings(self) -> list[str]:
        """Their ids, with those that the cap holds back."""
        return list(new_findings(self.kept, ()))

    @property
    def has_news(self) -> bool:
        verdict = verdict_keys(self.kept, approves=self.approves)
        return bool(self.new_findings or set(verdict) - set(self.said_before))

    @property
    def opening(self) -> list[Block]:
        return opening(self.result, self.left_out, moved=self.moved, approves=self.approves)

    @property
    def bodies(self) -> list[Block]:
        """The review's body, and then conversation comments for what that has no room for."""
        in_the_body = (each for each in self.findings if not each.place)
        return self.as_comments([*self.opening, *in_the_body])[: self.room] if self.has_news else []

    @property
    def inline(self) -> list[Block]:
        return [each.but(text=each.text + self.footer) for each in self.findings if each.place]

    @property
    def digest(self) -> str:
        """Names all that people would see on GitHub."""
        texts = [(str(each.place), each.text) for each in (*self.bodies, *self.inline)]
        said = (self.result.head, self.approves, texts)
        return hashlib.sha256(ascii(said).encode()).hexdigest()[:16]

    def as_comments(self, blocks: Iterable[Block]) -> list[Block]:
        return [
            Block(
                text="\n\n".join(each.text for each in page) + self.footer,
                keys=tuple(key for each in page for key in each.keys),
            )
            for page in paginate(blocks, self.footer)
        ]

    def without(self, ids: Collection[str]) -> Self:
        """No other finding moves, or takes the room that these leave."""
        if not ids:
            return self
        kept = tuple(each for each in self.findings if each.finding not in ids)
        shorter = self.but(findings=kept, left_out=(*self.left_out, *ids))
        return shorter.not_approving(Code.REVIEW_WAS_EDITED.of()) if self.approves else shorter

    def not_approving(self, *why: Reason) -> Self:
        return self.but(objections=(*self.objections, *why))

    def without_places(self) -> Self:
        """Each inline comment goes to the end of the body, under the name of its place."""
        moved = (
            each.but(text=f"{code_span(str(each.place))}\n\n{each.text}", place=None)
            for each in self.findings
            if each.place
        )
        return self.but(findings=(*(each for each in self.findings if not each.place), *moved))
