"""Reading what differs between two commits or trees, and judging its risk."""

from collections.abc import Collection, Iterable, Iterator
from io import BytesIO
from typing import NamedTuple

from activities.git.runner import Git, GitError
from domain.change import FileChange, Status
from domain.risk.diff import conclude, examine
from domain.risk.level import Assessment
from domain.settings.repository import RepoSettings

_LARGEST_FILE = 2_000_000
_ABSENT = "000000"
_NOT_FILES = {"120000": "is a symbolic link", "160000": "is a submodule pointer"}
_STATUSES = {"A": Status.ADDED, "D": Status.DELETED, "R": Status.RENAMED}


class _Content(NamedTuple):
    text: str = ""
    unreadable: str | None = None


class _Side(NamedTuple):
    path: str
    mode: str
    blob: str


def read_changes(git: Git, base: str, head: str, paths: Collection[str] = ()) -> list[FileChange]:
    """Every file that differs. Blobs are read as stored, so no attribute or driver has a say."""
    listing = git.run(
        *("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--find-renames"),
        *("--ignore-submodules=none", "--end-of-options", base, head, "--", *paths),
    )
    entries = list(_entries(listing))
    sides = (side for _, old, new in entries for side in (old, new))
    blobs = _read_blobs(git, {s.blob for s in sides if s.mode not in (_ABSENT, *_NOT_FILES)})
    changes = []
    for status, old, new in entries:
        before, after = (
            blobs.get(side.blob, _Content())
            if side.mode not in _NOT_FILES
            else _Content(unreadable=_NOT_FILES[side.mode])
            for side in (old, new)
        )
        changes.append(
            FileChange(
                path=new.path,
                old_path=old.path if status is Status.RENAMED else None,
                status=status,
                old_mode=None if old.mode == _ABSENT else old.mode,
                new_mode=None if new.mode == _ABSENT else new.mode,
                old_text=before.text,
                new_text=after.text,
                unreadable=after.unreadable or before.unreadable,
            )
        )
    return changes


def read_files(git: Git, tree: str, paths: Collection[str]) -> dict[str, str]:
    """The text of each of `paths` that is a file of the tree. Empty if it cannot be read."""
    rows = (
        row.partition("\t") for row in _fields(git.run("ls-tree", "-r", "-z", "--full-tree", tree))
    )
    ids = {path: about.split()[-1] for about, _, path in rows if path in paths and "blob" in about}
    blobs = _read_blobs(git, set(ids.values()))
    return {path: blobs[blob].text for path, blob in ids.items()}


def assess_diff(git: Git, base: str, head: str, repo: RepoSettings) -> Assessment:
    """The rules' floor for the change from `base` to `head`."""
    examination = examine(read_changes(git, base, head), repo)
    return conclude(
        examination,
        before=_files_holding(git, base, examination.new_names),
        after=_files_holding(git, head, examination.old_spellings),
    )


def _entries(listing: bytes) -> Iterator[tuple[Status, _Side, _Side]]:
    fields = iter(_fields(listing))
    for header in fields:
        old_mode, new_mode, old_blob, new_blob, letter = header.removeprefix(":").split()
        status = _STATUSES.get(letter[0], Status.MODIFIED)
        old_path = next(fields)
        new_path = next(fields) if status is Status.RENAMED else old_path
        yield status, _Side(old_path, old_mode, old_blob), _Side(new_path, new_mode, new_blob)


def _read_blobs(git: Git, ids: Collection[str]) -> dict[str, _Content]:
    contents = dict.fromkeys(ids, _Content(unreadable="is too large to read"))
    small = []
    for line in git.text("cat-file", "--batch-check", stdin=_one_a_line(ids)).splitlines():
        blob, *_, size = line.split()
        if not size.isdigit():
            raise GitError("cat-file", 1, line)
        if int(size) <= _LARGEST_FILE:
            small.append(blob)
    stream = BytesIO(git.run("cat-file", "--batch", stdin=_one_a_line(small)))
    for blob in small:
        length = int(stream.readline().split()[-1])
        contents[blob] = _decode(stream.read(length + 1)[:-1])
    return contents


def _one_a_line(ids: Iterable[str]) -> bytes:
    return "".join(f"{each}\n" for each in ids).encode()


def _decode(data: bytes) -> _Content:
    if b"\0" in data:
        return _Content(unreadable="is binary")
    try:
        return _Content(data.decode())
    except UnicodeDecodeError:
        return _Content(unreadable="is not UTF-8")


def _files_holding(git: Git, tree: str, texts: Collection[str]) -> dict[str, str]:
    """By path, the text of each file of the tree that holds one of `texts`."""
    if not texts:
        return {}
    patterns = (part for text in texts for part in ("-e", text))
    try:
        listing = git.run(
            *("grep", "-z", "-l", "--text", "--fixed-strings", "--no-color", "--full-name"),
            *("--no-recurse-submodules", *patterns, tree, "--"),
        )
    except GitError as error:
        if error.status == 1 and not error.output:
            return {}
        raise
    paths = {name.removeprefix(f"{tree}:") for name in _fields(listing)}
    # A file that cannot be read may hold any of them.
    return {path: text or "\n".join(texts) for path, text in read_files(git, tree, paths).items()}


def _fields(listing: bytes) -> list[str]:
    return listing.decode(errors="backslashreplace").split("\0")[:-1]
