import re
from datetime import timedelta
from pathlib import Path

import pytest

from domain.github.repository import Repository
from domain.settings import Settings
from domain.value import BadInput
from starter.settings.file import load_settings, settings_path


@pytest.fixture
def load(tmp_path):
    def from_content(content):
        file = tmp_path / "toban.toml"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(file)

    return from_content


def test_the_option_beats_the_variable_which_beats_the_default(tmp_path, monkeypatch):
    default, variable, option = settings_path(None), tmp_path / "v.toml", tmp_path / "o.toml"
    default.parent.mkdir(parents=True)
    for file in (default, variable, option):
        file.write_text(f'scope = "{file.stem}"')
    assert load_settings(None).scope == "toban"
    monkeypatch.setenv("TOBAN_CONFIG", str(variable))
    assert (load_settings(None).scope, load_settings(option).scope) == ("v", "o")


def test_a_file_in_the_current_folder_is_never_read(tmp_path, monkeypatch):
    (tmp_path / "toban.toml").write_text('scope = "planted"')
    monkeypatch.chdir(tmp_path)
    assert load_settings(None) == Settings()


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(BadInput, match=r"typo\.toml does not exist"):
        load_settings(tmp_path / "typo.toml")


@pytest.mark.parametrize(("bom", "end"), [("", "\n"), ("\ufeff", "\n"), ("\ufeff", "\r\n")])
def test_a_bom_and_crlf_change_nothing(load, bom, end):
    text = '[ci]\npoll = "3s"\n[repos."a/b".checks]\nunit = """\none\ntwo"""\n'
    settings = load(bom + text.replace("\n", end))
    assert settings.ci.poll == timedelta(seconds=3)
    assert settings.repos["a/b"].checks.unit == "one\ntwo"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[agnet]", "agnet is not a setting (did you mean agent?)"),
        ("[agent]\nMax-Turns = 3", "agent.Max-Turns is not a setting (did you mean max_turns?)"),
        ('[repos."a/b".checks]\nunits = "x"', '"a/b".checks.units is not a setting (did you mean unit?)'),
        ('[repos."a/b"]\nunit = "x"', 'unit belongs under [repos."NAME".checks]'),
        ('[agent]\nscope = "x"', "scope belongs above the first table"),
        ('github_token = "x"', "secrets come from environment variables"),
        ("[budget]\nzzz = 1", "choose from task_dollars"),
        ('[repos."a/b"]\nsetup = "npm ci"', 'repos."a/b".setup must be a list'),
        ('[repos."a/b"]\nsetup = ["a", 2]', "setup[1] must be text in quotes, not 2"),
        ('[worker]\nparallel = "many"', "worker.parallel must be a valid integer"),
        ("[worker]\nparallel = 0", "worker.parallel must be greater than 0, not 0"),
        ('[agent]\neffort = "hihg"', "agent.effort must be 'low', 'medium', 'high'"),
        ('scope = "a b"', "scope must match"),
        ("[ci]\npoll = 10", "ci.poll: 10 is not a duration"),
        ("[agent.prices.x]\ninput = 1", "agent.prices.x.output is missing"),
        ('scope = "a"\nmodel = claude', "line 2"),
        ('scope =\u00a0"a"', "the character there is NO-BREAK SPACE"),
        ("scope = \u201ca\u201d", "the character there is LEFT DOUBLE QUOTATION MARK"),
        ('[slack]\n[notion]\n[slack]\nowner = "U1"', "so move these settings there"),
        ("[repos.shop]", "repos.shop names no repository"),
        ('[repos."A/b"]\n[repos."https://github.com/a/B.git"]', "two tables of repos mean a/b"),
        ('scope = "a"'.encode("utf-16"), "is not UTF-8"),
    ],
)  # fmt: skip
def test_a_mistake_names_the_file_the_place_and_the_mend(load, tmp_path, content, said):
    with pytest.raises(BadInput, match=re.escape(said)) as caught:
        load(content)
    assert str(caught.value).startswith(str(tmp_path / "toban.toml"))


@pytest.mark.parametrize(
    "key", ["Acme/Shop", "https://github.com/acme/shop.git", "git@github.com:acme/shop.git"]
)
def test_every_spelling_of_a_repository_finds_its_table(load, key):
    assert load(f'[repos."{key}"]\nci = false').of(Repository(slug="acme/shop")).ci is False


def test_a_path_is_expanded_and_resolved(load, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    repos = load('[repos."~/code/"]\n[repos."./link"]').repos
    assert list(repos) == [str(Path.home().resolve() / "code"), str(tmp_path.resolve() / "real")]
