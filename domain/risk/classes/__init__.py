"""Showing from two syntax trees which classes a change to one file has. The rest is `logic`."""

from contextlib import suppress
from copy import deepcopy
from itertools import zip_longest
from pathlib import PurePosixPath

from domain.risk.classes.annotations import retyped, without_types
from domain.risk.classes.atoms import WORDS, Shown, View
from domain.risk.classes.new_tests import added_tests
from domain.risk.classes.renames import require_renames
from domain.risk.classes.wording import is_respelled_message, require_wording
from domain.risk.comments import compare_comments
from domain.risk.level import ChangeClass
from domain.risk.paths import FileRole, role_of
from domain.risk.reasons import Unproven
from domain.syntax.trees import NAMES
from domain.tasks.reason import Code


def show_classes(path: str, plain_views: tuple[View, View]) -> Shown:
    """Raises `Unproven` for `logic`."""
    shown, added = Shown(), frozenset[int]()
    old, new = (view.source for view in plain_views)
    if role_of(path) is FileRole.TEST:
        with suppress(Unproven):  # A test whose title is respelled is no new test.
            return _explained(path, *plain_views, shown)
        if added := added_tests(path, old, new, shown):
            shown.classes.add(ChangeClass.NEW_TESTS)
    try:
        return _explained(
            path, plain_views[0], View(new, added) if added else plain_views[1], shown
        )
    except Unproven:
        if not (views := without_types(path, old, new, added)):
            raise
    shown.classes.add(ChangeClass.TYPES)
    shown.definitions |= retyped(old, new)
    return _explained(path, *views, shown)


def _explained(path: str, before: View, after: View, so_far: Shown) -> Shown:
    shown, renamed = deepcopy(so_far), []
    for old, new in zip_longest(before.atoms, after.atoms):
        if not (old and new and old.kind == new.kind):
            raise Unproven(Code.CODE_CHANGES, line=(new or old).line)
        if old.text == new.text:
            continue
        if old.kind in NAMES and after.source.is_understood:
            renamed.append((old.node, new.text))
        elif old.kind == WORDS:
            if not is_respelled_message(path, old, new, after.source):
                require_wording(path, old, new, after.source)
                shown.only_spelling = False
            shown.messages.add((old.text, new.text))
            shown.classes.add(ChangeClass.WORDING)
        else:
            raise Unproven(Code.CODE_CHANGES, line=new.line)
    if path.lower().endswith(".json") and before.comments + after.comments:
        raise Unproven(Code.CANNOT_BE_PARSED)  # The grammar admits comments. JSON does not.
    owners = compare_comments(
        before.comments, before.source.data.decode(), after.comments, after.source.data.decode()
    )
    shown.definitions |= owners
    if shown.definitions:  # Code that is handed the module can reach them all.
        shown.definitions = (shown.definitions - {""}) | {PurePosixPath(path).stem}
    if renamed:
        require_renames(before.source, after.source, renamed, shown)
        shown.classes.add(ChangeClass.RENAME)
    if before.form != after.form or not shown.classes:
        shown.classes.add(ChangeClass.FORMAT)
    return shown
