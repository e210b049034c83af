"""The floor for a diff: `examine` the changes, fetch the files that it asks about, `conclude`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from domain.change import FileChange, Status
from domain.risk.code import Respellings, compare_code
from domain.risk.content import content_causes, pattern_causes
from domain.risk.level import Assessment, Risk
from domain.risk.lexing import Unproven
from domain.risk.names import Rename, holds_name, is_test_name, uses_name
from domain.risk.paths import Role, role_of
from domain.risk.prose import compare_prose
from domain.risk.reasons import because
from domain.risk.topics import sensitive_path_causes
from domain.risk.weakened_tests import weakenings
from domain.settings.repository import RepoSettings

_MOST_FILES = 20
_MOST_LINES = 400

# Controls, direction marks and characters without width. A joiner inside an emoji is none of these.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200c\u200e\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0\U000e0000-\U000e007f]"
    "|(?<![\u2600-\u27bf\ufe0f\U0001f000-\U0001faff])\u200d|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{2}"
)


@dataclass(frozen=True)
class Examination:
    assessment: Assessment
    respellings: Mapping[str, Respellings] = field(default_factory=dict)
    """By path. A low assessment holds only if the rest of the tree agrees with these."""

    @property
    def new_names(self) -> set[str]:
        return {rename.new for each in self.respellings.values() for rename in each.renames}

    @property
    def old_spellings(self) -> set[str]:
        return {
            spelling
            for each in self.respellings.values()
            for spelling in (*(rename.old for rename in each.renames), *each.old_phrases)
        }


def examine(changes: Sequence[FileChange], repo: RepoSettings) -> Examination:
    high: list[str] = []
    weakened: list[str] = []
    medium = list(_size_causes(changes))
    respellings: dict[str, Respellings] = {}
    for change in changes:
        causes = list(pattern_causes(change, repo))
        try:
            found = respellings[change.path] = _show_harmless(change)
            if found.renames:
                causes += content_causes(change)
        except Unproven as cause:
            medium.append(f"{change.path}: {cause}")
            weakened += (f"{change.path}: {each}" for each in weakenings(change))
            causes += content_causes(change)
        high += (f"{p}: {each}" for p in change.paths for each in sensitive_path_causes(p, repo))
        high += (f"{change.path}: {each}" for each in causes)
    unread = [f"{change.path}: {change.unreadable}" for change in changes if change.unreadable]
    if high:
        return Examination(because(Risk.HIGH, high + unread))
    if medium:
        return Examination(because(Risk.MEDIUM, weakened + unread + medium))
    low = [f"{path}: {_what_changed(path, found)}" for path, found in respellings.items()]
    return Examination(because(Risk.LOW, low or ["nothing changed"]), respellings)


def conclude(
    examination: Examination, *, before: Mapping[str, str], after: Mapping[str, str]
) -> Assessment:
    """Settle the respellings, given texts by path.

    `before` has the base's files that hold one of `new_names`, and `after` has the head's files
    that hold one of `old_spellings`.
    """
    every = examination.respellings.values()
    members = {name for each in every for name in each.members}
    foreign = {name for each in every for name in each.attributes} - members
    declared = {name for each in every for name in each.declared} - foreign
    renames = sum((each.renames for each in every), Counter[Rename]())
    uses = Counter(name for rename in renames for name in rename)
    causes = {}
    for old, new in renames:
        if new not in declared:
            causes[old, new] = "which may belong to a library or be known outside this code"
        elif uses[old] > 1 or uses[new] > 1:
            causes[old, new] = "and another name changes from or to the same"
        elif left := next((path for path, text in after.items() if holds_name(text, old)), None):
            causes[old, new] = f"but the old name is still in {left}"
        elif used := next(
            (path for path, text in before.items() if uses_name(path, text, new)), None
        ):
            causes[old, new] = f"which {used} already used"
        elif renames[Rename(old, new)] == 1 and not is_test_name(new):
            causes[old, new] = "which no code here uses, so a framework may look for it by name"
    reasons = []
    for path, each in examination.respellings.items():
        for old, new in sorted(each.renames.keys() & causes.keys()):
            reasons.append(f"{path}: `{old}` becomes `{new}`, {causes[old, new]}")
        reasons += (
            f"{path}: a string is respelled, but {other} still has the old spelling"
            for other, text in after.items()
            if role_of(other) is not Role.PROSE
            and any(holds_name(text, p) for p in each.old_phrases)
        )
    return because(Risk.MEDIUM, reasons) if reasons else examination.assessment


def _size_causes(changes: Sequence[FileChange]) -> Iterator[str]:
    lines = sum(max(map(len, change.lines)) for change in changes)
    if len(changes) > _MOST_FILES or lines > _MOST_LINES:
        yield f"the change is big: {lines} lines in {len(changes)} file{'s' * (len(changes) > 1)}"


def _show_harmless(change: FileChange) -> Respellings:
    """Raise Unproven unless the change to this file, taken alone, is low."""
    roles = [role_of(path) for path in change.paths]
    if change.unreadable:
        raise Unproven(change.unreadable)
    if role := next((each for each in roles if each.always_needs_a_person), None):
        raise Unproven(f"is {role}")
    if change.status is Status.DELETED:
        raise Unproven("is deleted")
    if (old_mode := change.old_mode or "100644") != change.new_mode:
        raise Unproven(
            f"its mode changes from {old_mode} to {change.new_mode}"
            if change.old_mode
            else "is a new executable file"
        )
    if hidden := _INVISIBLE.search("\n".join(change.lines.both())):
        raise Unproven(f"a changed line has an invisible character (U+{ord(hidden[0][0]):04X})")
    if set(roles) == {Role.PROSE}:
        compare_prose(change)
        return Respellings()
    if change.status is not Status.MODIFIED:
        raise Unproven(f"is renamed from {change.old_path}" if change.old_path else "is a new file")
    return compare_code(change)


def _what_changed(path: str, found: Respellings) -> str:
    if role_of(path) is Role.PROSE:
        return "only prose changes"
    parts = [f"`{old}` is respelled `{new}` everywhere" for old, new in sorted(found.renames)]
    parts += ["a message is respelled"] * bool(found.old_phrases)
    return ", ".join(parts) or "only comments or white space change"
