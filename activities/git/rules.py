"""A project's own instructions for agents."""

from activities.git.runner import Git

_NAMES = (b"CLAUDE.md", b"AGENTS.md")
_LIMIT = 60_000


def read_rules(git: Git, commit: str) -> str:
    """Every CLAUDE.md and AGENTS.md of a commit, the outermost first, each under its path."""
    paths = git.run("ls-tree", "-r", "-z", "--name-only", commit).split(b"\0")
    found = [path for path in paths if path.rpartition(b"/")[2] in _NAMES]
    sections: dict[str, str] = {}
    room = _LIMIT
    for path in sorted(found, key=lambda path: (path.count(b"/"), path)):
        name = path.decode(errors="replace")
        if room <= 0:
            sections[name] = f"# {name}\n[left out for its size]"
        elif (text := _follow(git, commit, path)) and text not in sections:
            sections[text] = f"# {name}\n{text[:room]}"
            room -= len(text)
    return "\n\n".join(sections.values())


def _follow(git: Git, commit: str, path: bytes) -> str:
    """One of the two names is often a link to the other."""
    answer = git.run(
        "cat-file", "--batch", "--follow-symlinks", stdin=b"%b:%b\n" % (commit.encode(), path)
    )
    header, _, content = answer.partition(b"\n")
    return content.decode("utf-8-sig", errors="replace").strip() if b" blob " in header else ""
