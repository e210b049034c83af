"""Pairs of a commit and its later fix, from a clone's history."""

import re
from contextlib import suppress

from activities.git.runner import GitError
from domain.risk.paths import FileRole, role_of
from domain.syntax.outline import Outline

_SOURCE = (".py", ".js", ".ts", ".go", ".rb")
_A_FIX = r"\b(fix(es|ed)?|bug|regression)\b"
_NO_BUG = r"typo|doc|lint|comment|test|format|style|\btypes?\b|spell"
_MOST_FIXED_LINES, _LARGEST_CHANGE = 10, 400
# Shorter lines, such as a lone bracket, are found in any text.
_SHORTEST_LINE = 8


def find_pairs(git, count):
    """The newest fixes. The commit is the latest that `git blame` names for the fixed lines."""
    pairs = {}
    for line in git.text("log", "--no-merges", "--format=%H %s").splitlines():
        fix, subject = line[:40], line[41:].lower()
        if re.search(_A_FIX, subject) and not re.search(_NO_BUG, subject):
            with suppress(GitError):
                if commit := _blamed(git, fix):
                    pairs.setdefault(commit[:12], fix[:12])
        if len(pairs) == count:
            break
    return pairs


def fixed_lines(git, fix):
    """The source lines that it changed or deleted, as path, number and text."""
    found, path, number = [], "", 0
    for line in git.text("diff", "-U0", "--no-renames", f"{fix}^", fix).split("\n"):
        if line.startswith("--- "):
            path = line[6:]
        elif line.startswith("@@"):
            number = int(re.search(r"-(\d+)", line)[1])
        elif line.startswith("-"):
            is_source = path.endswith(_SOURCE) and role_of(path) is FileRole.CODE
            if is_source and len(line[1:].strip()) >= _SHORTEST_LINE:
                found.append((path, number, line[1:].strip()))
            number += 1
    return found


def needed_lines(git, commit, fix):
    """The fixed lines, and the heads of their functions, as the commit has them. None if it lacks one."""
    lines, heads = [], []
    for path, number, text in fixed_lines(git, fix):
        outline = Outline(path, git.run("show", f"{commit}:{path}").decode(errors="replace"))
        places = [n for n, each in enumerate(outline.lines, 1) if each.strip() == text]
        if not places:
            return None
        around = outline.functions_around(min(places, key=lambda n: abs(n - number)))
        lines.append(text)
        heads += [outline.lines[each.lines[0] - 1].strip() for each in around[-1:]]
    return lines, heads


def _blamed(git, fix):
    lines = fixed_lines(git, fix)
    if not 0 < len(lines) <= _MOST_FIXED_LINES:
        return None
    blamed = {
        git.text("blame", "--porcelain", f"-L{n},{n}", f"{fix}^", "--", p)[:40] for p, n, _ in lines
    }
    commit, *parents = (
        git.text("rev-list", "--no-walk", "--parents", *blamed).split("\n")[0].split()
    )
    if len(parents) != 1:
        return None
    size = sum(
        map(
            int, re.findall(r"(\d+) (?:ins|del)", git.text("diff", "--shortstat", *parents, commit))
        )
    )
    return commit if size <= _LARGEST_CHANGE and needed_lines(git, commit, fix) else None
