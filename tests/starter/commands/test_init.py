import subprocess

import pytest

from domain.settings import Settings
from starter.settings.file import load_settings, settings_path


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path.resolve() / 'my "shop"'
    subprocess.run(["git", "init", "-q", root], check=True)
    (root / "Makefile").write_text("test:\n")
    monkeypatch.chdir(root)
    return root


def test_outside_a_checkout_the_defaults_are_written(toban, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert toban("init", "--json").json["created"]
    assert len(settings_path(None).read_text().splitlines()) < 10
    assert load_settings(None) == Settings()
    assert toban("init", tmp_path).exit_code == 2


def test_a_checkout_is_added_once_and_is_not_written_to(toban, checkout):
    assert 'unit = "make test"' in toban("init").stdout
    repo = load_settings(None).repos[str(checkout)]
    assert (repo.checks.unit, repo.ci) == ("make test", True)
    before = settings_path(None).read_bytes()
    subprocess.run(["git", "remote", "add", "origin", "git@github.com:a/b.git"], check=True)
    again = toban("init", "--json").json
    assert (again["repository"], again["added"]) == ("a/b", False)
    assert settings_path(None).read_bytes() == before
    assert sorted(path.name for path in checkout.iterdir()) == [".git", "Makefile"]


def test_a_table_from_before_the_remote_is_to_be_renamed(toban, checkout):
    assert "Replace" not in toban("init").stdout + toban("init").stdout
    subprocess.run(["git", "remote", "add", "origin", "git@github.com:a/b.git"], check=True)
    assert 'Replace that path with "a/b"' in toban("init").stdout
    settings_path(None).write_text('[repos."A/b"]\n')
    assert "Replace" not in toban("init").stdout


@pytest.mark.parametrize(
    "before",
    [
        b'# mine\r\n[repos."a/b"]  # why\r\nci = false\r\n\r\n[agent]\r\nmax_turns = 3\r\n',
        b'\xef\xbb\xbfagent.max_turns = 3\nrepos."a/b".ci = false  # no line end',
    ],
)
def test_an_existing_file_is_only_added_to(toban, checkout, tmp_path, before):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_bytes(before)
    real.chmod(0o600)
    link.symlink_to(real)
    assert toban("init", "--config", link).exit_code == 0
    assert real.read_bytes().startswith(before)
    assert real.stat().st_mode & 0o777 == 0o600
    assert list(load_settings(link).repos) == ["a/b", str(checkout)]


def test_an_inline_table_of_repos_is_extended(toban, checkout, tmp_path):
    (file := tmp_path / "a.toml").write_text('repos = {"a/b" = {ci = false}}  # mine\n')
    assert toban("init", "--config", file).exit_code == 0
    assert load_settings(file).repos[str(checkout)].checks.unit == "make test"
    assert "# mine" in file.read_text()


def test_a_broken_file_is_left_alone(toban, checkout, tmp_path):
    (file := tmp_path / "a.toml").write_text("[agent")
    assert "not valid TOML" in toban("init", "--config", file).stderr
    assert file.read_text() == "[agent"


@pytest.fixture
def on_github(world, checkout):
    """A checkout with no CI file, of a repository that the settings do not hold yet."""
    repo = world.github.create_repo("acme/outside")
    subprocess.run(["git", "remote", "add", "origin", repo.clone_url], check=True)
    return repo


@pytest.mark.parametrize("where", ["main", "feature", None])
@pytest.mark.parametrize("how", ["add_status", "add_check_run"])
def test_the_commits_say_whether_there_is_ci(toban, on_github, where, how):
    on_github.open_pull("feature", {"a.py": "A = 1\n"})
    if where:
        getattr(on_github.checks, how)(where, "buildbot")
    assert toban("init").exit_code == 0
    assert load_settings(None).repos["acme/outside"].ci is bool(where)


def test_ci_is_expected_when_the_commits_cannot_be_read(toban, world, on_github):
    world.github.before("GET", "/check-runs$").fail(403, message="Resource not accessible")
    assert "Its commits were not read" in toban("init").stdout
    assert load_settings(None).repos["acme/outside"].ci


def test_a_table_that_the_commits_contradict_is_named(toban, world, on_github):
    world.configure(repos={"acme/outside": {"ci": False}})
    assert "Remove that line" not in toban("init").stdout
    on_github.checks.add_status("main", "buildbot")
    assert "Remove that line" in toban("init").stdout
