"""The floor for a diff: `examine` the changes, fetch the files that it asks about, `conclude`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from domain.risk.classes.atoms import Shown
from domain.risk.classes.wording import matches_on, search_terms
from domain.risk.code import Respellings
from domain.risk.content import content_causes, pattern_causes
from domain.risk.files import FileVerdict, judge_file
from domain.risk.level import Assessment, ChangeClass, Risk, in_order
from domain.risk.names import Rename, holds_name, is_test_name, uses_name
from domain.risk.paths import FileRole, role_of
from domain.risk.reasons import because
from domain.risk.topics import path_topic, sensitive_path_causes
from domain.risk.weakened_tests import weakenings
from domain.settings.repository import RepoSettings
from domain.worktree.change import FileChange

_MOST_FILES = 20
_MOST_LINES = 400


@dataclass
class Examination:
    files: dict[str, FileVerdict] = field(default_factory=dict)
    high: list[str] = field(default_factory=list)
    high_paths: set[str] = field(default_factory=set)
    high_words: set[str] = field(default_factory=set)
    guarded: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def respellings(self) -> dict[str, Respellings]:
        return {path: each.cosmetic for path, each in self.files.items() if each.cosmetic}

    @property
    def new_names(self) -> set[str]:
        """The base's files that hold one of these are needed."""
        respelled = {rename.new for each in self.respellings.values() for rename in each.renames}
        return respelled.union(*(each.new_names for each in self._shown))

    @property
    def old_spellings(self) -> set[str]:
        """The head's files that hold one of these are needed."""
        found = {name for each in self._shown for name in each.gone_names}
        found = found.union(
            *(search_terms(*pair) for each in self._shown for pair in each.messages)
        )
        for each in self.respellings.values():
            found |= {*(rename.old for rename in each.renames), *each.old_phrases}
        return found

    @property
    def _shown(self) -> list[Shown]:
        return [each.shown for each in self.files.values() if each.shown]


def examine(changes: Sequence[FileChange], repo: RepoSettings) -> Examination:
    found = Examination(guarded=list(_size_causes(changes)))
    for change in changes:
        path, highs_before = change.path, len(found.high)
        found.files[path] = verdict = judge_file(change)
        causes = list(pattern_causes(change, repo))
        weakened = [] if verdict.cosmetic else list(weakenings(change))
        # A respelled name can be a key that something else knows.
        if not verdict.keeps_behaviour or (
            verdict.cosmetic and verdict.cosmetic.renames and not verdict.shown
        ):
            topics = content_causes(change, repo)
            causes += topics.sure
            found.high_words |= topics.words
            found.doubts += (f"{path}: {each}" for each in topics.unsure)
        # What is no source cannot be high for its path, unless it is a test that now proves less.
        if not (verdict.cosmetic or verdict.shown) and (mention := path_topic(path, repo)):
            said = f"its path speaks of {mention}"
            causes += [said] if weakened else []
            found.doubts.append(f"{path}: {said}")
        found.high += (
            f"{p}: {each}" for p in change.paths for each in sensitive_path_causes(p, repo)
        )
        found.high += (f"{path}: {each}" for each in causes)
        if len(found.high) > highs_before:
            found.high_paths.add(path)
            found.high_words.update(each.evidence for each in [path_topic(path, repo)] if each)
        found.guarded[:0] = [f"{path}: {each}" for each in weakened]
    return found


def conclude(
    examination: Examination, *, before: Mapping[str, str], after: Mapping[str, str]
) -> Assessment:
    """`before` and `after` are the texts that the examination needs, by path."""
    doubted = _doubted_respellings(examination.respellings, before, after)
    classes, medium, unread = set[ChangeClass](), list[str](), list[str]()
    for path, verdict in examination.files.items():
        if verdict.cosmetic and path not in doubted:
            classes.add(ChangeClass.COSMETIC)
        elif verdict.shown and not (cause := _why_not_shown(verdict.shown, before, after)):
            classes |= verdict.shown.classes
            medium += doubted.get(path) or [
                f"{path}: {verdict.cause} ({', '.join(in_order(verdict.shown.classes))})"
            ]
        else:
            classes.add(ChangeClass.GUARDED if verdict.guarded else ChangeClass.LOGIC)
            said = doubted.get(path) or [f"{path}: {cause if verdict.shown else verdict.cause}"]
            (unread if verdict.guarded else medium).extend(said)
    if examination.guarded or examination.doubts or examination.high:
        classes.add(ChangeClass.GUARDED)
    if examination.high:
        judged = because(Risk.HIGH, [*examination.high, *unread])
    elif reasons := [*examination.guarded, *unread, *medium, *examination.doubts]:
        judged = because(Risk.MEDIUM, reasons)
    else:
        low = [
            f"{path}: {_what_changed(path, each)}" for path, each in examination.respellings.items()
        ]
        judged = because(Risk.LOW, low or ["nothing changed"])
    doubts = because(Risk.MEDIUM, examination.doubts).reasons
    return judged.model_copy(update={"classes": in_order(classes), "doubts": doubts})


def _why_not_shown(shown: Shown, before: Mapping[str, str], after: Mapping[str, str]) -> str:
    for names, texts, how in (
        (shown.gone_names, after, "is still in"),
        (shown.new_names, before, "is already in"),
    ):
        for name, (path, text) in product(sorted(names), texts.items()):
            if role_of(path) is not FileRole.PROSE and holds_name(text, name):
                return f"the name `{name}` {how} {path}"
    for (old, new), (path, text) in product(sorted(shown.messages), after.items()):
        if role_of(path) is not FileRole.PROSE and matches_on(text, old, new):
            return f"a message changes, and {path} may match on its words"
    return ""


def _doubted_respellings(
    respellings: Mapping[str, Respellings], before: Mapping[str, str], after: Mapping[str, str]
) -> dict[str, list[str]]:
    """By path, why its respellings are not low after all."""
    causes, doubted = _doubted_renames(list(respellings.values()), before, after), {}
    for path, each in respellings.items():
        reasons = [
            f"{path}: `{old}` becomes `{new}`, {causes[old, new]}"
            for old, new in sorted(each.renames.keys() & causes.keys())
        ]
        reasons += (
            f"{path}: a string is respelled, but {other} still has the old spelling"
            for other, text in after.items()
            if role_of(other) is not FileRole.PROSE
            and any(holds_name(text, p) for p in each.old_phrases)
        )
        if reasons:
            doubted[path] = reasons
    return doubted


def _doubted_renames(
    every: Sequence[Respellings], before: Mapping[str, str], after: Mapping[str, str]
) -> dict[tuple[str, str], str]:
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
    return causes


def _size_causes(changes: Sequence[FileChange]) -> Iterator[str]:
    lines = sum(max(map(len, change.lines)) for change in changes)
    if len(changes) > _MOST_FILES or lines > _MOST_LINES:
        yield f"the change is big: {lines} lines in {len(changes)} file{'s' * (len(changes) > 1)}"


def _what_changed(path: str, found: Respellings) -> str:
    if role_of(path) is FileRole.PROSE:
        return "only prose changes"
    parts = [f"`{old}` is respelled `{new}` everywhere" for old, new in sorted(found.renames)]
    parts += ["a message is respelled"] * bool(found.old_phrases)
    return ", ".join(parts) or "only comments or white space change"
