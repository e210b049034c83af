"""Reading what log files gained since the last look.

A file is known by its content, not by its name or inode. That one rule covers rotation by
renaming, by copying and truncating, and by compressing: wherever the bytes that were read turn up,
reading goes on behind them, and any other file is read from its start.
"""

import bz2
import glob
import gzip
import hashlib
import lzma
import os
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from activities.errors import Stop
from domain.tasks.reason import Code
from domain.value import Value

MOST_BYTES = 64 * 2**20
"""Of one file in one look. The next look reads on."""
PIECE_BYTES = 4 * 2**20

_SAMPLE_BYTES = 1024
_LONGEST_PARTIAL_LINE = 2**16
_COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ENDING = r"(?:\.gz|\.bz2|\.xz)?"


class FileOffset(Value):
    """How far one file has been read."""

    inode: int
    stamp: str
    """Its size and time on the disk."""
    offset: int
    head: str
    tail: str
    """With `head`, digests of the first and the last bytes that were read."""


class LogPosition(Value):
    logs: dict[str, tuple[Path, ...]] = {}  # noqa: RUF012
    """The names that each log, which may have wildcards, stood for."""
    marks: tuple[FileOffset, ...] = ()


@dataclass(frozen=True)
class LogRead:
    position: LogPosition
    unread_bytes: int


@dataclass(frozen=True)
class _File:
    path: Path
    stat: os.stat_result
    rotated: bool
    first_look: bool

    @property
    def stamp(self) -> str:
        return f"{self.stat.st_size}/{self.stat.st_mtime_ns}"


def read_new_lines(
    logs: Sequence[str], since: LogPosition, take: Callable[[str, bytes], None]
) -> LogRead:
    """Give `take` each file's name and new lines. The first look at a log only notes its end."""
    names = {log: _names(log, since) for log in logs}
    files = _find(names, since)
    if not files:
        raise Stop(Code.NO_LOG_FILE.of(name=", ".join(logs)))
    unclaimed, marks, unread = list(since.marks), [], 0
    for file in files:
        try:
            mark, left = _read(file, unclaimed, take)
        except FileNotFoundError:
            # Rotated this very moment. The activity is tried again, and finds its new name.
            raise
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            if file.rotated and not isinstance(error, PermissionError):
                continue  # Still being compressed, so its original is there too.
            raise Stop(
                Code.LOG_UNREADABLE.of(path=file.path, detail=getattr(error, "strerror", error))
            ) from None
        marks.append(mark)
        unread += left
    return LogRead(LogPosition(logs=names, marks=tuple(marks)), unread)


def matching_files(log: str) -> list[Path]:
    """A name may hold brackets of its own, so it is a pattern only if no file is called so."""
    names = [log] if os.path.isfile(log) else glob.glob(log, recursive=True)  # noqa: PTH113, PTH207
    return [path for path in map(Path, names) if path.is_file()]


def _names(log: str, since: LogPosition) -> tuple[Path, ...]:
    """A file that was rotated away counts on: it may come back only with its next line."""
    present = set(matching_files(log))
    away = {path for path in since.logs.get(log, (Path(log),)) if path not in present}
    return tuple(sorted(present | set(filter(_rotations, away))))


def _find(names: dict[str, tuple[Path, ...]], since: LogPosition) -> list[_File]:
    """Oldest first, and each file once however many names it has."""
    found: dict[tuple[int, int], _File] = {}
    for log in sorted(names, key=lambda each: each not in since.logs):
        rotated = {older for path in names[log] for older in _rotations(path)}
        for path in filter(Path.is_file, sorted({*names[log], *rotated})):
            file = _File(path, path.stat(), path in rotated, first_look=log not in since.logs)
            found.setdefault((file.stat.st_dev, file.stat.st_ino), file)
    return sorted(found.values(), key=lambda file: (not file.rotated, file.stat.st_mtime_ns))


def _rotations(live: Path) -> list[Path]:
    """Such as app.log.1, app.log.2.gz, app.log-20260101, app.1.log and app-2026-01-01.log."""
    name, stem, suffix = map(re.escape, (live.name, live.stem, live.suffix))
    rotated = re.compile(
        rf"(?:{name}(?:[._-](?:\d[\dT._-]*|old))?|{stem}(?:\.\d+|[._-]\d{{4}}[\dT._-]+){suffix}){_ENDING}"
    )
    siblings = live.parent.glob(f"{glob.escape(live.stem)}*")
    return [
        path
        for path in siblings
        if path != live and rotated.fullmatch(path.name) and path.is_file()
    ]


def _read(
    file: _File, unclaimed: list[FileOffset], take: Callable[[str, bytes], None]
) -> tuple[FileOffset, int]:
    """The file's new mark, and how many bytes are left for the next look."""
    inode, unpack = file.stat.st_ino, _COMPRESSED.get(file.path.suffix)
    if unpack:
        # An archive never grows, and unpacking each at every look would be slow.
        same = [mark for mark in unclaimed if (mark.inode, mark.stamp) == (inode, file.stamp)]
        if same or file.first_look:
            return FileOffset(inode=inode, stamp=file.stamp, offset=0, head="", tail=""), 0
    with unpack(file.path) if unpack else file.path.open("rb") as stream:
        start = _claim(stream, inode, unclaimed)
        size = stream.seek(0, os.SEEK_END)
        end = max(start, size - _LONGEST_PARTIAL_LINE) if file.first_look else start
        stream.seek(end)
        while stream.tell() < size and (file.first_look or end - start < MOST_BYTES):
            data = stream.read(min(PIECE_BYTES, size - end))
            if not data:
                break  # It was truncated meanwhile.
            if len(data) == PIECE_BYTES:
                data += stream.readline(PIECE_BYTES)
            if not (file.rotated or unpack) and stream.tell() >= size:
                data = data[: data.rfind(b"\n") + 1]  # The rest of the line is yet to be written.
            end += len(data)
            if data and not file.first_look:
                take(file.path.name, data)
        left = 0 if file.first_look or end - start < MOST_BYTES else max(size - end, 0)
        head, tail = _sample(stream, min(end, _SAMPLE_BYTES)), _sample(stream, end)
    # An archive with its stamp is not opened again.
    stamp = "" if left else file.stamp
    return FileOffset(inode=inode, stamp=stamp, offset=end, head=head, tail=tail), left


def _claim(stream: BinaryIO, inode: int, unclaimed: list[FileOffset]) -> int:
    """Where reading goes on. A mark serves one file: a new log may begin as the old one did."""
    for mark in sorted(unclaimed, key=lambda mark: (mark.inode != inode, -mark.offset)):
        if (
            mark.offset
            and mark.head == _sample(stream, min(mark.offset, _SAMPLE_BYTES))
            and mark.tail == _sample(stream, mark.offset)
        ):
            unclaimed.remove(mark)
            return mark.offset
    return 0


def _sample(stream: BinaryIO, end: int) -> str:
    start = max(0, end - _SAMPLE_BYTES)
    stream.seek(start)
    return hashlib.sha256(stream.read(end - start)).hexdigest()[:16]
