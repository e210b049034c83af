"""The floor for a diff: `examine` the changes, fetch the files that it asks about, `conclude`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from domain.risk.classes.annotations import TYPE_READERS
from domain.risk.classes.atoms import Shown
from domain.risk.classes.wording import is_catalogue, matches_on, search_terms
from domain.risk.content import content_causes, pattern_causes
from domain.risk.files import FileVerdict, judge_file
from domain.risk.level import Assessment, ChangeClass, Risk, in_order
from domain.risk.names import hands_on, holds_name
from domain.risk.paths import FileRole, role_of
from domain.risk.prose import refers_to, ways_to_name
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
    def sought_before(self) -> set[str]:
        """The base's files that hold one of these are needed."""
        return {name for each in self._shown for name in each.new_names}

    @property
    def sought_after(self) -> set[str]:
        """The head's files that hold one of these are needed."""
        found = set[str]()
        for each in self._shown:
            found.update(each.gone_names, each.definitions, *map(ways_to_name, each.pages))
            found.update(*(search_terms(*pair) for pair in each.messages))
            found.update(TYPE_READERS if ChangeClass.TYPES in each.classes else ())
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
        weakened = [] if verdict.is_low else list(weakenings(change))
        if not verdict.shown:
            topics = content_causes(change, repo)
            causes += topics.sure
            found.high_words |= topics.words
            found.doubts += (f"{path}: {each}" for each in topics.unsure)
        # What is no source cannot be high for its path, unless it is a test that now proves less.
        if not verdict.shown and (mention := path_topic(path, repo)):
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
    classes, medium, unread = set[ChangeClass](), list[str](), list[str]()
    low = []
    for path, verdict in examination.files.items():
        shown = verdict.shown
        if not shown or (cause := _why_not_shown(path, shown, before, after)):
            # A page that a program reads may be a prompt or a list of users.
            guarded = verdict.guarded or bool(shown and shown.pages)
            classes.add(ChangeClass.GUARDED if guarded else ChangeClass.LOGIC)
            (unread if guarded else medium).append(f"{path}: {cause if shown else verdict.cause}")
        elif verdict.is_low:
            classes.add(ChangeClass.COSMETIC)
            low.append(f"{path}: {_what_changed(shown)}")
        else:
            classes |= shown.classes
            medium.append(f"{path}: {verdict.cause} ({', '.join(in_order(shown.classes))})")
    if examination.guarded or examination.doubts or examination.high:
        classes.add(ChangeClass.GUARDED)
    if examination.high:
        judged = because(Risk.HIGH, [*examination.high, *unread])
    elif reasons := [*examination.guarded, *unread, *medium, *examination.doubts]:
        judged = because(Risk.MEDIUM, reasons)
    else:
        judged = because(Risk.LOW, low or ["nothing changed"])
    doubts = because(Risk.MEDIUM, examination.doubts).reasons
    return judged.model_copy(update={"classes": in_order(classes), "doubts": doubts})


def _why_not_shown(
    changed: str, shown: Shown, before: Mapping[str, str], after: Mapping[str, str]
) -> str:
    for names, texts, how in (
        (shown.gone_names, after, "is still in"),
        (shown.new_names, before, "is already in"),
    ):
        for name, (path, text) in product(sorted(names), texts.items()):
            if role_of(path) is not FileRole.PROSE and holds_name(text, name):
                return f"the name `{name}` {how} {path}"
    for (old, new), (path, text) in product(sorted(shown.messages), after.items()):
        only_speaks = role_of(path) is FileRole.PROSE or (path == changed and is_catalogue(path))
        if not only_speaks and matches_on(text, old, new):
            return f"a message changes, and {path} may match on its words"
    for name, (path, text) in product(sorted(shown.definitions), after.items()):
        if role_of(path) is not FileRole.TEST and hands_on(path, text, name):
            return f"{path} hands `{name}` to code that may read its docstring or annotations"
    readers = sorted(TYPE_READERS) if ChangeClass.TYPES in shown.classes else []
    for name, (path, text) in product(readers, after.items()):
        if role_of(path) is FileRole.DEPENDENCIES and holds_name(text, name):
            return f"{path} names `{name}`, which reads types"
    for page, (path, text) in product(shown.pages, after.items()):
        if refers_to(path, text, page):
            return f"{path} refers to it, so a program may read it"
    return ""


def _size_causes(changes: Sequence[FileChange]) -> Iterator[str]:
    lines = sum(max(map(len, change.lines)) for change in changes)
    if len(changes) > _MOST_FILES or lines > _MOST_LINES:
        yield f"the change is big: {lines} lines in {len(changes)} file{'s' * (len(changes) > 1)}"


def _what_changed(shown: Shown) -> str:
    if shown.pages:
        return "only prose changes"
    parts = ["a local name is respelled"] * (ChangeClass.RENAME in shown.classes)
    parts += ["a message is respelled"] * bool(shown.messages)
    return ", ".join(parts) or "only comments or white space change"
