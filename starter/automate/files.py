"""The files that the runner reads and writes, and the checkout that it is started in."""

import json
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from domain.automate.halts import Cause, Halted
from domain.automate.report import as_markdown
from domain.automate.state import SCHEMA, LoopState, Result
from domain.value import BadInput, Value
from starter.checkout.find import checkout_here, find_checkout, run_git

STATE_FILE = "loop-state.json"

_RESULT_FILE, _REPORT_FILE = "result.json", "report.md"
_PATHS_NAMED = 5


def read_document(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8")
    return text


def name_of_document(path: Path) -> str:
    """Within its checkout, so that every clone gives its items the same ids."""
    try:
        return path.relative_to(find_checkout(path.parent).root).as_posix()
    except (BadInput, ValueError):
        return str(path)


def read_state(path: Path) -> LoopState:
    problem = f"{path} is not a {SCHEMA} file"
    try:
        return LoopState.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise BadInput(f"{problem}: {place}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{problem}: {error}") from None


def write_json(path: Path, value: Value) -> None:
    _write(path, f"{value.model_dump_json(indent=2)}\n")


def write_result(folder: Path, result: Result) -> None:
    write_json(folder / _RESULT_FILE, result)
    _write(folder / _REPORT_FILE, as_markdown(result))


def outputs_in(folder: Path) -> list[Path]:
    return [folder / name for name in (STATE_FILE, _RESULT_FILE, _REPORT_FILE)]


def require_clean_tree(own_files: Iterable[Path], again: str) -> None:
    """Tasks start from commits, so they would miss work that is not committed."""
    if not (checkout := checkout_here()):
        return
    inside = [path for path in map(Path.resolve, own_files) if path.is_relative_to(checkout.root)]
    paths = [":/", *(f":(top,exclude,literal){p.relative_to(checkout.root)}" for p in inside)]
    status = run_git(
        checkout, "--no-optional-locks", "status", "-z", "--no-renames", "-uall", "--", *paths
    )
    if dirty := [entry[3:] for entry in status.decode(errors="replace").split("\0") if entry]:
        more = f" and {len(dirty) - _PATHS_NAMED} more" if len(dirty) > _PATHS_NAMED else ""
        stash = ["git", "stash", "push", "--include-untracked", *(["--", *paths] if inside else [])]
        raise Halted(
            Cause.DIRTY_TREE,
            f"the working tree has changes that are not committed: "
            f"{', '.join(dirty[:_PATHS_NAMED])}{more}",
            f"{shlex.join(stash)} && {again}",
        )


def _write(path: Path, text: str) -> None:
    """Whole or not at all, since the next run may read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, "utf-8")
    draft.replace(path)
