"""Every line is read once, whatever happens to the file between two looks."""

import gzip
import shutil

import pytest

from activities.errors import Stop
from activities.routines import log_files
from activities.routines.log_files import LogPosition, read_new_lines


class Log:
    def __init__(self, folder, pattern):
        self.folder, self.pattern, self.position = folder, pattern, LogPosition()
        self.write("old 1\nold 2\n")
        (folder / "app.log.9.gz").write_bytes(gzip.compress(b"ancient\n"))
        assert self.look() == []

    def write(self, text, name="app.log"):
        with (self.folder / name).open("ab") as file:
            file.write(text.encode())

    def rename(self, name, old="app.log"):
        (self.folder / old).rename(self.folder / name)

    def copy_and_truncate(self, name):
        shutil.copy(self.folder / "app.log", self.folder / name)
        (self.folder / "app.log").write_bytes(b"")

    def compress(self, name, old="app.log"):
        (self.folder / name).write_bytes(gzip.compress((self.folder / old).read_bytes()))
        (self.folder / old).unlink()

    def look(self):
        lines = []
        look = read_new_lines(
            [str(self.folder / self.pattern)],
            self.position,
            lambda _, data: lines.extend(data.decode().splitlines()),
        )
        self.position = LogPosition.model_validate_json(look.position.model_dump_json())
        self.unread = look.unread_bytes
        return sorted(lines)


@pytest.fixture(params=["app.log", "*.log", "app*"])
def log(tmp_path, request):
    return Log(tmp_path, request.param)


@pytest.mark.parametrize(
    ("how", "name"),
    [
        ("rename", "app.log.1"),
        ("rename", "app.log-20260101"),
        ("rename", "app-2026-01-01.log"),
        ("copy_and_truncate", "app.log.1"),
        ("compress", "app.log.1.gz"),
    ],
)
def test_no_line_is_lost_or_repeated_across_a_rotation(log, how, name):
    log.write("before\n")
    getattr(log, how)(name)
    log.write("new, and longer than all that was there before\n")
    assert log.look() == ["before", "new, and longer than all that was there before"]
    assert log.look() == []


def test_two_rotations_between_looks_and_a_later_compression(log):
    log.write("a\n")
    log.rename("app.log.2")
    log.write("b\n")
    log.rename("app.log.1")
    assert log.look() == ["a", "b"]
    log.write("c from a writer that still holds the old file\n", "app.log.1")
    log.compress("app.log.3.gz", "app.log.2")
    log.write("d\n")
    assert log.look() == ["c from a writer that still holds the old file", "d"]


@pytest.mark.parametrize("how", ["rename", "copy_and_truncate"])
def test_a_new_log_that_reads_like_the_old_one_is_new(log, how):
    getattr(log, how)("app.log.1")
    log.write("old 1\nold 2\n")
    assert log.look() == ["old 1", "old 2"]


def test_a_log_that_was_emptied_is_read_from_its_start(log):
    (log.folder / "app.log").write_text("x\n")
    assert log.look() == ["x"]


def test_half_a_line_waits_for_its_end(log):
    log.write("whole\nha")
    assert log.look() == ["whole"]
    log.write("lf\nnever ended")
    assert log.look() == ["half"]
    log.rename("app.log.1")
    assert log.look() == ["never ended"]


def test_half_an_archive_is_left_for_later(log):
    log.write("a\n")
    log.rename("app.log.1")
    (log.folder / "app.log.1.gz").write_bytes(gzip.compress(b"old 1\nold 2\na\n")[:-9])
    assert log.look() == ["a"]
    log.compress("app.log.1.gz", "app.log.1")
    assert log.look() == []


@pytest.mark.parametrize("archived", [False, True])
def test_a_flood_is_read_over_several_looks_and_no_line_is_lost(log, monkeypatch, archived):
    monkeypatch.setattr(log_files, "MOST_BYTES", 6000)
    monkeypatch.setattr(log_files, "PIECE_BYTES", 25)
    lines = [f"line {n:04}" for n in range(1000)]
    log.write("\n".join(lines) + "\n")
    if archived:
        log.compress("app.log.1.gz")
        log.write("")
    assert (log.look(), log.unread) == (lines[:600], 4000)
    assert (log.look(), log.unread) == (lines[600:], 0)
    assert (log.look(), log.unread) == ([], 0)


def test_a_file_that_a_wildcard_newly_matches_is_read_whole(tmp_path):
    log = Log(tmp_path, "*.log")
    log.write("first\n", "jobs.log")
    assert log.look() == ["first"]


def test_a_missing_log_is_not_a_quiet_one(tmp_path):
    with pytest.raises(Stop, match="no log file matches"):
        read_new_lines([str(tmp_path / "typo.log")], LogPosition(), print)
