"""Checking that what a reviewer quotes is really there."""

import hashlib
import posixpath
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from domain.review.finding import Dropped, DroppedBy, Finding, Place
from domain.review.reports import ClaimedFinding
from domain.review.rows import DiffRow, rows_of
from domain.text.excerpt import clip
from domain.worktree.change import FileChange, FileStatus

_LONGEST_TITLE = 200
_LONGEST_TEXT = 4000
_NUMBER_AND_MARK = re.compile(r"^(?:\d+[+ ]|[+-])", re.MULTILINE)


def path_of(claim: ClaimedFinding) -> str:
    return posixpath.normpath(claim.path.strip())


def identity(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def check_claim(
    claim: ClaimedFinding, reviewer: str, file: FileChange | None, rules: str
) -> Finding | Dropped:
    """`file` is None if neither side has it. A wrong line number is corrected, a wrong quote is not."""
    first = max(claim.line, 1)
    claimed = Finding(
        id=identity(claim.path, claim.title, claim.evidence),
        title=clip(" ".join(claim.title.split()), _LONGEST_TITLE),
        place=Place(path=path_of(claim), line=first, end_line=max(claim.end_line, first)),
        evidence=clip(claim.evidence, _LONGEST_TEXT),
        reason=clip(claim.reason.strip(), _LONGEST_TEXT),
        fix=clip(claim.fix.strip(), _LONGEST_TEXT),
        grade=claim.grade,
        category=claim.category,
        design_decision=claim.design_decision,
        reviewers=(reviewer,),
        rule=clip((claim.rule or "").strip(), _LONGEST_TEXT) or None,
    )
    if file is None:
        reason = "there is no such file"
    elif claimed.rule and _bare_words(claim.rule or "") not in _bare_words(rules):
        reason = "the rule that it quotes is not among the base branch's rules"
    elif found := _locate(claim, claimed, file):
        return found
    else:
        reason = "the code that it quotes is not in the file"
    return Dropped(finding=claimed, by=DroppedBy.CHECK, reason=reason)


def _locate(claim: ClaimedFinding, claimed: Finding, file: FileChange) -> Finding | None:
    rows = rows_of(file)
    head = [row for row in rows if row.mark != "-"]
    base = [row for row in rows if row.mark != "+"]
    quotes = [
        _squeezed(text) for text in (claim.evidence, _NUMBER_AND_MARK.sub("", claim.evidence))
    ]
    for quote in quotes:
        for side in (head, base, rows):
            if span := _nearest(side, quote, claimed.place.line):
                quoted = side[span]
                if side is head:
                    fields = _in_the_head(claim, claimed.place, head, quoted, quote)
                else:
                    fields = _among_removed_lines(file, quoted, len(head))
                name = _name(file.path, claimed, side, span.start)
                return claimed.model_copy(update=fields | {"id": name})
    return None


def _in_the_head(
    claim: ClaimedFinding,
    place: Place,
    head: Sequence[DiffRow],
    quoted: Sequence[DiffRow],
    quote: str,
) -> dict[str, object]:
    first, last = quoted[0].new, quoted[-1].new
    if not place.line <= first <= last <= place.end_line <= len(head):
        place = place.model_copy(update={"line": first, "end_line": last})
    text = "\n".join(row.text for row in head[place.line - 1 : place.end_line])
    # Applied to other lines than the reviewer meant, a replacement would break the file.
    exact = _squeezed(text) == quote and claim.end_line - claim.line == place.end_line - place.line
    replacement = claim.replacement if exact else None
    if replacement is not None:
        replacement = replacement.replace("\r\n", "\n").removesuffix("\n")
    return {
        "place": place,
        "evidence": clip(text, _LONGEST_TEXT),
        "replacement": None if replacement == text else replacement,
    }


def _among_removed_lines(
    file: FileChange, quoted: Sequence[DiffRow], length: int
) -> dict[str, object]:
    """The place is where the lines were."""
    deleted = file.status is FileStatus.DELETED
    first, last = (
        row.old if deleted else max(min(row.new, length), 1) for row in (quoted[0], quoted[-1])
    )
    text = "\n".join(row.text if deleted else f"{row.mark}{row.text}" for row in quoted)
    return {
        "place": Place(path=file.path, line=first, end_line=last, deleted=deleted),
        "evidence": clip(text, _LONGEST_TEXT),
    }


def _nearest(rows: Sequence[DiffRow], quote: str, line: int) -> slice | None:
    if not quote:
        return None
    texts = [_squeezed(row.text) for row in rows]
    ends = list(accumulate(map(len, texts)))
    spans = (
        slice(bisect_right(ends, found.start()), bisect_right(ends, found.end() - 1) + 1)
        for found in re.finditer(re.escape(quote), "".join(texts))
    )
    return min(spans, key=lambda span: abs(rows[span.start].new - line), default=None)


def _name(path: str, finding: Finding, rows: Sequence[DiffRow], index: int) -> str:
    """From the first quoted line, since reviewers quote more or less from one run to the next."""
    anchor = _squeezed(rows[index].text)
    twins_above = sum(_squeezed(row.text) == anchor for row in rows[:index])
    return identity(path, finding.category.value, anchor, twins_above)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _bare_words(text: str) -> str:
    return "".join(re.findall(r"[^\W_]", text)).casefold()
