"""A project's own instructions for agents, and its template for pull requests."""

import posixpath
import re
from collections.abc import Container, Iterator

from activities.git.changes import list_tree
from activities.git.runner import Git

_NAMES = ("CLAUDE.md", "AGENTS.md")
_LIMIT = 60_000
_MOST_HOPS = 5
_CODE = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`")
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |[^\s)])+)")
_TEMPLATE = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?", re.IGNORECASE)


def read_rules(git: Git, commit: str) -> str:
    """Every CLAUDE.md and AGENTS.md of a commit, the outermost first, each followed by its imports."""
    paths = {entry.path for entry in list_tree(git, commit)}
    sections: dict[str, str] = {}

    def add(path: str, hops: int) -> None:
        if (room := _LIMIT - sum(map(len, sections.values()))) <= 0:
            sections[path] = f"# {path}\n[left out for its size]"
        elif (text := _follow(git, commit, path)) and text not in sections:
            sections[text] = f"# {path}\n{text[:room]}"
            for imported in _imports(path, text, paths) if hops < _MOST_HOPS else ():
                add(imported, hops + 1)

    for path in sorted(
        (p for p in paths if posixpath.basename(p) in _NAMES), key=lambda p: (p.count("/"), p)
    ):
        add(path, 0)
    return "\n\n".join(sections.values())


def read_template(git: Git, commit: str) -> str:
    found = (entry.path for entry in list_tree(git, commit) if _TEMPLATE.fullmatch(entry.path))
    return next((_follow(git, commit, path)[:_LIMIT] for path in found), "")


def _imports(path: str, text: str, paths: Container[str]) -> Iterator[str]:
    """Only files of the same commit, so nothing at home or outside the repository."""
    for written in _IMPORT.findall(_CODE.sub("", text)):
        names = (written.replace("\\ ", " "), written.partition("#")[0].rstrip(".,;:。、"))
        places = (
            posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names
        )
        if found := next((place for place in places if place in paths), None):
            yield found


def _follow(git: Git, commit: str, path: str) -> str:
    """One of the two names is often a link to the other."""
    answer = git.run(
        "cat-file", "--batch", "--follow-symlinks", stdin=f"{commit}:{path}\n".encode()
    )
    header, _, content = answer.partition(b"\n")
    return content.decode("utf-8-sig", errors="replace").strip() if b" blob " in header else ""
