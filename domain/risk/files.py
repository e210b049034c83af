"""What the change to one file is, taken alone."""

import re
from contextlib import suppress
from dataclasses import dataclass

from domain.risk.classes import first_new_shape, show_classes, trees_of
from domain.risk.classes.atoms import Shown
from domain.risk.code import Respellings, check_encoding, compare_code
from domain.risk.languages import language_of
from domain.risk.level import ChangeClass
from domain.risk.lexing import Guarded, Unproven
from domain.risk.paths import FileRole, role_of
from domain.risk.prose import compare_prose
from domain.worktree.change import FileChange, FileStatus

_MIGRATION = re.compile(r"(?:^|/)migrations?/.*\.sql$", re.IGNORECASE)
# Controls, direction marks and characters without width. A joiner inside an emoji is none of these.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200c\u200e\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0\U000e0000-\U000e007f]"
    "|(?<![\u2600-\u27bf\ufe0f\U0001f000-\U0001faff])\u200d|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{2}"
)


@dataclass
class FileVerdict:
    cosmetic: Respellings | None = None
    """Set if it is low, provided that the rest of the tree agrees."""
    shown: Shown | None = None
    """What it is otherwise, with the same proviso. Failing both, it is logic."""
    cause: str = ""
    guarded: bool = False

    @property
    def keeps_behaviour(self) -> bool:
        return bool(self.cosmetic or self.shown)


def judge_file(change: FileChange) -> FileVerdict:
    verdict = FileVerdict()
    try:
        _require_unguarded(change)
        if all(role_of(path) is FileRole.PROSE for path in change.paths):
            compare_prose(change)
            return FileVerdict(cosmetic=Respellings())
        if change.status is FileStatus.RENAMED:
            raise Guarded(f"is renamed from {change.old_path}")
        _judge_code(change, verdict)
    except Unproven as cause:
        verdict.cause, verdict.guarded = str(cause), isinstance(cause, Guarded)
    return verdict


def _judge_code(change: FileChange, verdict: FileVerdict) -> None:
    trees, is_new = trees_of(change), change.status is FileStatus.ADDED
    if trees:
        with suppress(Unproven):
            if language := language_of(change.path, change.new_text):
                check_encoding(change, language)
            verdict.shown = show_classes(change.path, *trees) if change.new_text.strip() else None
    if is_new:
        verdict.shown = (
            verdict.shown
            if verdict.shown and ChangeClass.NEW_TESTS in verdict.shown.classes
            else None
        )
        raise Unproven("is a new file")
    # The lexer is slow, and a tree of another shape is no respelling.
    if trees and not verdict.shown and (line := first_new_shape(*trees)):
        raise Unproven(f"the code changes on line {line}")
    try:
        verdict.cosmetic = compare_code(change)
    except Guarded as cause:
        raise (Unproven(str(cause)) if trees else cause) from None


def _require_unguarded(change: FileChange) -> None:
    if change.unreadable:
        raise Guarded(change.unreadable)
    if role := next((r for r in map(role_of, change.paths) if r.always_needs_a_person), None):
        raise Guarded(f"is {role}")
    if change.status is FileStatus.DELETED:
        raise Guarded("is deleted")
    if (old_mode := change.old_mode or "100644") != change.new_mode:
        changes = f"its mode changes from {old_mode} to {change.new_mode}"
        raise Guarded(changes if change.old_mode else "is a new executable file")
    if hidden := _INVISIBLE.search("\n".join(change.lines.both())):
        raise Guarded(f"a changed line has an invisible character (U+{ord(hidden[0][0]):04X})")
    if _MIGRATION.search(change.path):
        raise Guarded("is a migration, whose checksum a database may hold")
