import os

import pytest

from activities.git.changes import assess_diff, read_changes
from activities.git.runner import Git, GitError
from domain.settings.repository import RepoSettings
from tests.support.risk import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


def last_commit(repo):
    return {change.path: change for change in read_changes(repo.git, "HEAD~", "HEAD")}


def assess(repo):
    return assess_diff(repo.git, "HEAD~", "HEAD", RepoSettings())


def test_files_are_read_and_judged_under_their_real_names(repo):
    names = ["docs/請求 手順.md", "plan b/notes.txt", 'a\n"b".md']
    repo.commit(dict.fromkeys([*names, os.fsdecode(b"caf\xe9.md")], "teh end\r\n"))
    repo.commit(dict.fromkeys([*names, os.fsdecode(b"caf\xe9.md")], "the end\r\n"))
    changes = last_commit(repo)
    assert set(changes) == {*names, "caf\\xe9.md"}
    assert {change.new_text for change in changes.values()} == {"the end\r\n"}
    assert assess(repo).risk == "low"


def test_what_cannot_be_read_is_named_and_the_rest_is_read(repo):
    repo.commit({"a.py": "x = 1\n", "old.md": "moved\n"})
    repo.write({"a.png": b"\x89PNG\0", "sjis.txt": "請求".encode("shift_jis"), "a.py": "x = 2\n"})
    repo.write({"big.md": "a" * 2_000_001, "old.md": None, "new.md": "moved\n"})
    (repo.root / "link.md").symlink_to("a.py")
    repo.run("add", "-A")
    repo.run("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    repo.run("commit", "-qm", "more")
    changes = last_commit(repo)
    assert {path: change.unreadable for path, change in changes.items()} == {
        "a.png": "is binary",
        "sjis.txt": "is not UTF-8",
        "big.md": "is too large to read",
        "link.md": "is a symbolic link",
        "sub": "is a submodule pointer",
        "a.py": None,
        "new.md": None,
    }
    assert changes["new.md"].old_path == "old.md"
    causes = {(each.path, each.code) for each in assess(repo).reasons}
    assert {("sub", "file_is_submodule"), ("a.py", "code_changes")} < causes


def test_many_files_and_a_big_lock_file_hide_nothing_and_cost_no_more_processes(repo, monkeypatch):
    repo.commit({".gitattributes": "* -diff binary\n", "z.py": "x = 1\n"})
    pages = {f"docs/{n}.md": f"page {n}\n" for n in range(299)}
    repo.commit({**pages, "yarn.lock": "resolved a\n" * 37_000, "z.py": "rows.delete()\n"})
    calls, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda *a, **k: calls.append(a) or run(*a, **k))
    assert len(last_commit(repo)) == 301
    assert len(calls) == 3
    why = assess(repo).reasons[0]
    assert (why.path, why.code, why.word) == ("z.py", "new_line_touches", ".delete()")


@pytest.mark.parametrize(
    ("other", "level"),
    [
        ("# See voice.md for the tone.\n", "low"),
        ("ask(open('voice.md'))\n", "medium"),
        (b"\0 an invoice", "low"),
        ("ask(open('voice.md'))  # 請求\n".encode("shift_jis"), "medium"),
    ],
)
def test_a_page_is_checked_against_the_whole_tree(repo, other, level):
    repo.commit({"voice.md": "Be kind.\n", "b c/請.py": other, ".gitattributes": "* binary\n"})
    repo.commit({"voice.md": "Be rude.\n"})
    assert assess(repo).risk == level


def test_a_page_that_an_agents_file_links_to_is_not_low(repo):
    (repo.root / "CLAUDE.md").symlink_to("voice.md")
    repo.commit({"voice.md": "Be kind.\n"})
    repo.commit({"voice.md": "Be rude.\n"})
    (why,) = assess(repo).reasons
    assert (why.path, why.code, why.other) == ("voice.md", "page_referred_to", "CLAUDE.md")


def test_a_missing_commit_is_an_error_and_never_no_changes(repo):
    repo.commit({})
    with pytest.raises(GitError):
        read_changes(repo.git, "1" * 40, "HEAD")
