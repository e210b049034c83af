import re
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
import tomlkit
from pathspec import GitIgnoreSpec

from domain.github.repository import Repository
from domain.settings import Settings
from domain.settings.paths import unmatched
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
        ('scope = "a\\d"', "put text that has backslashes in single quotes"),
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
    "key",
    [
        "Acme/Shop",
        "acme/shop.git",
        "acme/shop/",
        "https://github.com/acme/shop.git",
        "git@github.com:acme/shop.git",
    ],
)
def test_every_spelling_of_a_repository_finds_its_table(load, key):
    assert load(f'[repos."{key}"]\nci = false').of(Repository(slug="acme/shop")).ci is False


def test_a_path_is_expanded_and_resolved(load, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    repos = load('[repos."~/code/"]\n[repos."./link"]').repos
    assert list(repos) == [str(Path.home().resolve() / "code"), str(tmp_path.resolve() / "real")]


def table(load, **fields):
    return load(tomlkit.dumps({"repos": {"a/b": fields}})).repos["a/b"]


def covers(patterns, path):
    return GitIgnoreSpec.from_lines(patterns).match_file(path)


@pytest.mark.parametrize(
    "written",
    [
        *("./db/books/", "./db/books", ".\\db\\books\\", "db\\books\\*.py", "/db//./books/"),
        *(" db/books/\u00a0", "\u200bdb/books/\n", "db／books／", "db/books/...", "db/**.py"),
        *("{db/books,legal}/**", "db/{a, {b,books}}/", "**/*.{sql,py}", "db/book[sz]/"),
        *("db/books legal", "legal db/books"),
    ],
)
def test_a_path_as_people_type_it_covers_what_they_mean(load, written):
    patterns = table(load, sensitive_paths=[written]).sensitive_paths
    assert covers(patterns, "db/books/post.py")
    assert not covers(patterns, "web/page.css")


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("app/[id]/(shop)/", "app/[id]/(shop)/page.tsx"),
        ("docs/Legal Notes/", "docs/Legal Notes/a.md"),
        ("{{cookiecutter.name}}/", "{{cookiecutter.name}}/a.py"),
        ("a\\,b.txt", "a,b.txt"),
        (".env*", "api/.env.local"),
        ("config.*", "config.yml"),
        (".", "a/b.py"),
    ],
)
def test_an_odd_name_is_still_a_name(load, written, path):
    assert covers(table(load, sensitive_paths=[written]).sensitive_paths, path)


@pytest.mark.parametrize(
    "written",
    [
        *("db/, legal/", "db/;legal/", "db/ legal/", "a.py b.py", "db/\nlegal/", "db/ @team"),
        *("", "#db", "db/ # money", "'db/'", "!db/", "db/a.py:12", "db/a.py#L3", "{db/", "{db}/"),
        *("^db/", "db/.*", "db/(a|b)/", "db/a\\.py", "db\tables", "db/[z-a]"),
        *("~/shop/db", "../db", "C:\\shop\\db", "/Users/mika/shop/db", "https://x.test/db"),
    ],
)
def test_a_path_that_would_cover_nothing_is_refused_by_name(load, written):
    with pytest.raises(BadInput, match=re.escape(f"sensitive_paths: {written!r}")):
        table(load, sensitive_paths=[written])


def test_every_setting_that_takes_paths_reads_them_alike(load):
    written = ["./{a,b}.lock"]
    repo = table(
        load,
        setup_files=written,
        regenerate={written[0]: "make"},
        not_sensitive={"paths": written},
        review={"generated": written},
    )
    read = (repo.setup_files, repo.regenerate, repo.not_sensitive.paths, repo.review.generated)
    assert {tuple(each) for each in read} == {("/a.lock", "/b.lock")}


def test_only_entries_that_cover_no_file_are_unmatched(load):
    written = ["app/[id]/", "My Docs/", "shop/db/", "DB/", "!db/old/"]
    patterns = table(load, sensitive_paths=written).sensitive_paths
    assert unmatched(patterns, ["app/[id]/a.ts", "My Docs/a.md", "db/a.py"]) == ["shop/db/"]


def test_a_word_boundary_works_in_either_kind_of_quotes(load):
    text = """[repos."a/b"]\nsensitive_patterns = ["\\bbook\\b", '\\bbook\\b', "\\\\bbook\\\\b"]"""
    assert set(load(text).repos["a/b"].sensitive_patterns) == {r"\bbook\b"}


@pytest.mark.parametrize(
    "written",
    [
        *("", r"\\bbook", "/book/i", "/book/", "r'book'", "[[:digit:]]", "$total", "a\nb"),
        *(r"\<book\>", r"book\|page", "book, page", "book.post(amount)", "*book*"),
    ],
)
def test_a_pattern_that_would_miss_is_refused_by_name(load, written):
    with pytest.raises(BadInput, match=re.escape(f"sensitive_patterns[0]: {written!r}")):
        table(load, sensitive_patterns=[written])


def test_ordinary_patterns_are_kept_as_they_are(load):
    written = (
        r"(?i)\bbook(s)?\.(post|void)\(",
        r"App\\Books",
        r"\$total$",
        r"a{1,3}[^\n]",
        "/v1/pay",
    )
    assert table(load, sensitive_patterns=written).sensitive_patterns == written


def test_what_a_stored_task_froze_opens_as_it_is():
    repo = {"sensitive_paths": ["a/, b/"], "sensitive_patterns": ["/a/i"]}
    assert Settings(repos={"a/b": repo}).repos["a/b"].sensitive_paths == ("a/, b/",)


def test_a_table_or_a_full_path_that_tasks_would_not_find_is_refused(load, tmp_path):
    root = tmp_path.resolve() / "shop"
    (root / "db").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", root], check=True)

    def protecting(key, more=""):
        return load(f'[repos."{key}"]\nsensitive_paths = ["db/"]\n{more}')

    assert protecting(root).repos[str(root)].sensitive_paths == ("db/",)
    with pytest.raises(BadInput, match="must start at the top"):
        table(load, sensitive_paths=[f"{root}/db/"])
    with pytest.raises(BadInput, match="is no checkout"):
        protecting("/acme/shop")
    with pytest.raises(BadInput, match="is a folder inside a checkout"):
        protecting(root / "db")
    subprocess.run(["git", "-C", root, "remote", "add", "origin", "git@github.com:a/b"], check=True)
    with pytest.raises(BadInput, match='name it "a/b"'):
        protecting(root)
    with pytest.raises(BadInput, match="merge them"):
        protecting("a/b", f'[repos."{root}"]')
