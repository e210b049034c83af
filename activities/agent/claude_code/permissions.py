"""What Claude Code's own tools may touch. The program is not in the sandbox, so each call is checked."""

import os
from pathlib import Path, PurePath

from anthropic.lib.tools import ToolError

from activities.agent.file_tools import check_write, inside
from activities.agent.transcript import Block
from activities.git.worktree import Worktree
from domain.agent.turns import Access

_READING = ("Read", "Glob", "Grep")
OWN_TOOLS = {Access.READ: _READING, Access.WRITE: (*_READING, "Edit", "Write")}
SKILL_TOOL = "Skill"


def check_call(
    name: str, given: Block, access: Access, worktree: Worktree, skills: Path | None = None
) -> Block:
    """The input to go ahead with. Raises `ToolError`, for the model to read."""
    root = worktree.path
    if name == SKILL_TOOL and skills:
        return given
    if name not in OWN_TOOLS[access]:
        raise ToolError("There is no such tool here.")
    path = str(given.get("file_path") or given.get("path") or ".")
    pattern = str(given.get("pattern" if name == "Glob" else "glob") or "")
    # The program trims a path and expands its tilde, after which it is another path.
    if path != path.strip() or path.startswith("~") or pattern.startswith("~"):
        raise ToolError(f"Give a plain path inside {root}.")
    if ".." in PurePath(pattern).parts:
        raise ToolError("A pattern cannot climb out of its folder.")
    if name in _READING and skills and _is_among(skills, root / path / pattern):
        return given
    try:
        target = inside(root, path)
        inside(root, str(target / pattern))
    except ToolError as error:
        raise ToolError(f"{error} The repository is at {root}.") from None
    if name in _READING:
        return given
    styled = check_write(worktree, path, given)
    return styled if name == "Write" else given  # Edit keeps a file's line endings by itself.


def _is_among(skills: Path, path: Path) -> bool:
    """A skill is often a link to a folder elsewhere."""
    real = Path(os.path.realpath(path))
    return skills.is_dir() and any(real.is_relative_to(s.resolve()) for s in skills.iterdir())
