import os
from pathlib import Path

import pytest

from tests.support.risk import Repo


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "my repo")
    repo.commit({"src/a.py": "x = 1  # teh\n"})
    monkeypatch.chdir(repo.root / "src")
    return repo


def test_ranges_mean_what_they_mean_to_git_diff(repo, toban):
    repo.run("branch", "topic")
    repo.commit({"b.py": "y = 1\n"})
    repo.run("switch", "-q", "topic")
    repo.commit({"src/a.py": "x = 1  # the\n"})
    low = {
        "risk": "low",
        "reasons": ["src/a.py: only comments or white space change"],
        "classes": ["cosmetic"],
    }
    assert toban("risk", "main...topic", "--json").json == low
    assert toban("risk", "HEAD~", "--json").json == low
    assert toban("risk", "--json").json == low
    assert toban("risk", "main..").stdout.startswith("medium\n  b.py: is deleted\n")


def test_uncommitted_and_untracked_work_is_judged_and_nothing_is_written(repo, toban):
    def stored():
        return {f: f.read_bytes() for f in (repo.root / ".git").rglob("*") if f.is_file()}

    repo.write({"billing.py": "x = 1\n"})
    before = stored()
    ran = toban("risk", "--json")
    assert (ran.exit_code, ran.json["risk"]) == (0, "high")
    assert stored() == before


def test_the_user_s_own_ignore_rules_and_line_endings_apply(repo, toban):
    home = Path(os.environ["HOME"])
    (home / "ignored").write_text("*.swp\n")
    repo.run("config", "core.excludesFile", str(home / "ignored"))
    repo.run("config", "core.autocrlf", "true")
    repo.write({"a.swp": b"\0", "src/a.py": "x = 1  # teh\r\n"})
    assert toban("risk", "--json").json["error"].startswith("nothing differs")


def test_a_linked_worktree_uses_the_repository_s_settings(repo, toban, tmp_path, monkeypatch):
    repo.run("worktree", "add", "-q", str(tmp_path / "linked"))
    monkeypatch.chdir(tmp_path / "linked")
    Path("src/a.py").write_text("x = 1  # the\n")
    config = tmp_path / "toban.toml"
    config.write_text(f'[repos."{repo.root}"]\nsensitive_paths = ["src/"]\n')
    assert toban("risk", "--json", "--config", config).json["risk"] == "high"


def test_work_before_the_first_commit_is_judged(tmp_path, toban, monkeypatch):
    Repo(tmp_path / "new").write({"a.py": "x = 1\n"})
    monkeypatch.chdir(tmp_path / "new")
    assert toban("risk").stdout == "medium\n  a.py: is a new file\n  classes: logic\n"


@pytest.mark.parametrize("revisions", ["nope..HEAD", "1" * 40, "HEAD:src/a.py"])
def test_an_unknown_revision_gets_one_line(repo, toban, revisions):
    ran = toban("risk", revisions)
    assert ran.exit_code == 2
    assert ran.stderr.endswith("is not a revision of this repository\n")
