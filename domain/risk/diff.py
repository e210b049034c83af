"""The floor for a diff: `examine` the changes, fetch the files that it asks about, `conclude`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product

from domain.risk.classes.annotations import TYPE_READERS
from domain.risk.classes.atoms import Shown
from domain.risk.classes.wording import is_catalogue, matches_on, search_terms
from domain.risk.content import content_causes, pattern_causes
from domain.risk.files import FileVerdict, judge_file
from domain.risk.level import Assessment, ChangeClass, Risk, in_order
from domain.risk.names import holds_name, passes_as_value
from domain.risk.paths import FileRole, role_of
from domain.risk.prose import refers_to, ways_to_name
from domain.risk.reasons import because
from domain.risk.topics import path_topic, sensitive_path_causes
from domain.risk.weakened_tests import weakenings
from domain.settings.repository import RepoSettings
from domain.tasks.reason import Code, Reason
from domain.worktree.change import FileChange

_MOST_FILES = 20
_MOST_LINES = 400


@dataclass
class Examination:
    files: dict[str, FileVerdict] = field(default_factory=dict)
    high: dict[str, list[Reason]] = field(default_factory=dict)
    """By path, for the files that are high."""
    guarded: list[Reason] = field(default_factory=list)
    doubts: list[Reason] = field(default_factory=list)

    @property
    def high_words(self) -> set[str]:
        """The words and calls that made files high."""
        causes = chain(*self.high.values())
        return {value for cause in causes for key, value in cause if key == "word"}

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
    found = Examination()
    lines = sum(max(map(len, change.lines)) for change in changes)
    if len(changes) > _MOST_FILES or lines > _MOST_LINES:
        found.guarded.append(Code.CHANGE_IS_BIG.of(lines=lines, count=len(changes)))
    for change in changes:
        path = change.path
        found.files[path] = verdict = judge_file(change)
        high = [cause for each in change.paths for cause in sensitive_path_causes(each, repo)]
        high += pattern_causes(change, repo)
        weakened = [code.of(path=path) for code in weakenings(change)] if verdict.cause else []
        found.guarded[:0] = weakened
        if not verdict.shown:
            sure, unsure = content_causes(change, repo)
            topic = path_topic(path, repo)
            in_path = [topic.as_reason(Code.PATH_HAS_TOPIC, path=path)] if topic else []
            # A test is high for its path only if it now proves less.
            high += sure + (in_path if weakened else [])
            found.doubts += unsure + in_path
        if high:
            found.high[path] = high
    return found


def conclude(
    examination: Examination, *, before: Mapping[str, str], after: Mapping[str, str]
) -> Assessment:
    """`before` and `after` are the texts that the examination needs, by path."""
    classes, guarded, medium, low = set[ChangeClass](), [], [], list[Reason]()
    for path, verdict in examination.files.items():
        shown = verdict.shown
        cause = next(_objections(path, shown, before, after), None) if shown else verdict.cause
        # A page that a program reads may be a prompt or a list of users.
        if cause and (verdict.guarded or (shown and shown.pages)):
            classes.add(ChangeClass.GUARDED)
            guarded.append(cause)
        elif cause:
            classes.add(ChangeClass.LOGIC)
            medium.append(cause)
        elif shown and verdict.cause:
            classes |= shown.classes
            names = ", ".join(in_order(shown.classes))
            medium.append(Code.WITH_CLASSES.of(cause=verdict.cause, name=names))
        elif shown:
            classes.add(ChangeClass.COSMETIC)
            low += (code.of(path=path) for code in _what_changed(shown))
    if examination.guarded or examination.doubts or examination.high:
        classes.add(ChangeClass.GUARDED)
    if examination.high:
        judged = because(Risk.HIGH, chain(*examination.high.values(), guarded))
    elif reasons := [*examination.guarded, *guarded, *medium, *examination.doubts]:
        judged = because(Risk.MEDIUM, reasons)
    else:
        judged = because(Risk.LOW, low or [Code.NOTHING_CHANGED.of()])
    doubts = because(Risk.MEDIUM, examination.doubts).reasons
    return judged.model_copy(update={"classes": in_order(classes), "doubts": doubts})


def _objections(
    path: str, shown: Shown, before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[Reason]:
    """What other files have against the classes that the file at `path` showed by itself."""
    for names, texts, code in (
        (shown.gone_names, after, Code.NAME_STILL_USED),
        (shown.new_names, before, Code.NAME_ALREADY_USED),
    ):
        for name, (other, text) in product(sorted(names), texts.items()):
            if role_of(other) is not FileRole.PROSE and holds_name(text, name):
                yield code.of(path=path, other=other, identifier=name)
    for (old, new), (other, text) in product(sorted(shown.messages), after.items()):
        is_no_code = role_of(other) is FileRole.PROSE or (other == path and is_catalogue(path))
        if not is_no_code and matches_on(text, old, new):
            yield Code.MESSAGE_MAY_BE_MATCHED.of(path=path, other=other)
    for name, (other, text) in product(sorted(shown.definitions), after.items()):
        if role_of(other) is not FileRole.TEST and passes_as_value(other, text, name):
            yield Code.DEFINITION_PASSED_ON.of(path=path, other=other, identifier=name)
    readers = sorted(TYPE_READERS) if ChangeClass.TYPES in shown.classes else []
    for name, (other, text) in product(readers, after.items()):
        if role_of(other) is FileRole.DEPENDENCIES and holds_name(text, name):
            yield Code.TYPES_MAY_BE_READ.of(path=path, other=other, identifier=name)
    for page, (other, text) in product(shown.pages, after.items()):
        if refers_to(other, text, page):
            yield Code.PAGE_REFERRED_TO.of(path=path, other=other)


def _what_changed(shown: Shown) -> list[Code]:
    codes = [Code.NAME_RESPELLED] * (ChangeClass.RENAME in shown.classes)
    codes += [Code.MESSAGE_RESPELLED] * bool(shown.messages)
    return codes or [Code.ONLY_PROSE if shown.pages else Code.ONLY_COMMENTS]
