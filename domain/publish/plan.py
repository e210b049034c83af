"""Laying findings out over one review, within GitHub's limits and the cap on comments."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from domain.feedback.marker import marked
from domain.feedback.reply_text import LONGEST_BODY
from domain.publish.history import Mark, finding_keys
from domain.review.finding import Finding
from domain.review_output.as_markdown import finding_block, finding_comment

# More than anybody reads, and GitHub is known to time out on very large reviews.
_MOST_INLINE = 50
_HUNK_HEADER = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Block(NamedTuple):
    """Markdown that is never split, with what it adds to its comment's marker."""

    text: str
    keys: tuple[str, ...] = ()


class Inline(NamedTuple):
    finding: Finding
    body: str


class PostingPlan(NamedTuple):
    inline: list[Inline]
    bodies: list[str]
    """The review's body, and then conversation comments for what that has no room for."""


def plan(
    opening: Sequence[Block],
    findings: Sequence[Finding],
    hunks: Mapping[str, Sequence[range]],
    *,
    run: str,
    room: int,
    footer: str = "",
) -> PostingPlan:
    """In at most `room` comments. What has to give way is first a finding's place in the diff."""
    run_key = Mark.RUN.of(run)
    blocks = {each.id: Block(finding_block(each), finding_keys(each)) for each in findings}
    inline = [each for each in findings if _fits_the_diff(each, hunks)][:_MOST_INLINE]
    while True:
        placed = {each.id for each in inline}
        rest = (block for finding, block in blocks.items() if finding not in placed)
        bodies = _paginate([*opening, *rest], run_key, footer)
        if not inline or len(inline) + len(bodies) <= room:
            break
        inline.pop()
    comments = [
        Inline(each, marked([run_key, *blocks[each.id].keys], finding_comment(each) + footer))
        for each in inline
    ]
    return PostingPlan(comments, bodies[: max(room, 0)])


def read_hunks(patch: str) -> list[range]:
    """Each hunk's lines in the new file, context included."""
    return [
        range(int(start), int(start) + int(length or 1))
        for start, length in _HUNK_HEADER.findall(patch)
    ]


def _fits_the_diff(finding: Finding, hunks: Mapping[str, Sequence[range]]) -> bool:
    """GitHub lets a comment stand only on lines of one hunk."""
    place = finding.place
    return not place.deleted and any(
        place.line in hunk and place.end_line in hunk for hunk in hunks.get(place.path, ())
    )


def _paginate(blocks: Iterable[Block], run_key: str, footer: str) -> list[str]:
    pages: list[list[Block]] = []
    free = 0
    for block in blocks:
        # In UTF-16 units, the larger of the two ways that GitHub may count characters.
        size = len(f"{block.text}\n\n {' '.join(block.keys)}".encode("utf-16-le", "replace")) // 2
        if size > free:
            pages.append([])
            free = LONGEST_BODY - len(marked([run_key], footer))
        pages[-1].append(block)
        free -= size
    return [
        marked(
            [run_key, *(key for block in page for key in block.keys)],
            "\n\n".join(block.text for block in page) + footer,
        )
        for page in pages
    ]
