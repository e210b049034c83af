import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from simulator.github import GitHub
from simulator.model import Model, say
from simulator.service import serving
from starter.settings.file import settings_path


@pytest.fixture(autouse=True)
def services(temporal_address, tmp_path, monkeypatch):
    model, github = Model(), GitHub(tmp_path / "github")
    model.on(then=say("Hello"))
    with serving(model, github):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", model.key)
        monkeypatch.setenv("GITHUB_API_URL", github.url)
        monkeypatch.setenv("GITHUB_TOKEN", github.token)
        yield SimpleNamespace(model=model, github=github)


def write_settings(text):
    settings_path(None).parent.mkdir(parents=True)
    settings_path(None).write_text(text)


def having(status, ran):
    """Without the disk, whose room is this machine's."""
    checks = (check for check in ran.json["checks"] if check["name"] != "disk")
    return {check["name"]: check for check in checks if check["status"] == status}


def test_a_sound_installation_passes_with_one_request_to_the_model(toban, services):
    services.github.create_repo("acme/shop")
    write_settings('[repos."acme/shop".checks]\nunit = "test -f README.md"')
    ran = toban("doctor", "--json")
    assert (ran.exit_code, ran.json["ok"], having("failed", ran)) == (0, True, {})
    assert list(having("ok", ran)) == [
        *("settings", "git", "signing", "temporal", "sandbox", "store", "model", "github"),
        *("acme/shop: github", "acme/shop: unit"),
    ]
    assert len(services.model.answered) == 1
    assert "histories" in next(c["detail"] for c in ran.json["checks"] if c["name"] == "disk")


def test_every_failure_is_shown_with_its_mend(toban, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    write_settings(
        f'worker.store = "{tmp_path}/file/store"\n'
        'sandbox = {kind = "wrapper", wrapper = ["no-such-wrapper"]}\n'
        'git = {signing_key = "/no/such/key", signing_format = "ssh"}\n'
    )
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "typo")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-wrong-key")
    monkeypatch.setenv("GITHUB_TOKEN", "a-wrong-token")
    ran = toban("doctor", "--json")
    failed = having("failed", ran)
    assert (ran.exit_code, ran.json["ok"]) == (1, False)
    assert list(failed) == ["signing", "temporal", "sandbox", "store", "model", "github"]
    assert all(check["mend"] and "\n" not in check["detail"] for check in failed.values())
    assert "a-wrong" not in ran.stdout + ran.stderr


def test_broken_settings_cost_nothing_and_hide_nothing_else(toban, services):
    write_settings("[agnet]")
    ran = toban("doctor")
    assert (ran.exit_code, services.model.answered) == (1, [])
    assert "did you mean agent?" in ran.stdout
    assert "signed in as owner" in ran.stdout


def test_what_is_optional_is_a_warning(toban, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    write_settings('sandbox.kind = "none"\n[repos."acme/shop"]')
    ran = toban("doctor", "--json")
    assert (ran.exit_code, list(having("warning", ran))) == (0, ["sandbox", "github", "acme/shop"])


def test_a_checkout_is_tried_as_committed_and_is_left_alone(toban, tmp_path, monkeypatch):
    subprocess.run(
        "git init -q shop && cd shop && touch kept && git add kept && touch uncommitted && "
        "git -c user.name=A -c user.email=a@example.com commit -qm first",
        shell=True,
        check=True,
    )
    monkeypatch.chdir("shop")
    write_settings(
        f'[repos."{Path.cwd()}"]\nsetup = ["touch built"]\nsetup_network = false\n'
        'checks = {types = "no-such-program", unit = "ls kept built", lint = "ls uncommitted"}'
    )
    ran = toban("doctor", "--json")
    assert list(having("failed", ran)) == ["shop: types", "shop: lint"]
    assert {"shop: setup", "shop: unit"} <= set(having("ok", ran))
    assert not Path("built").exists()


def test_a_sensitive_path_that_matches_no_file_is_named(toban, services):
    services.github.create_repo("acme/shop", {"db/books.py": ""})
    write_settings('[repos."acme/shop"]\nsensitive_paths = ["./db/", "shop/db/"]')
    details = [check["detail"] for check in toban("doctor", "--json").json["checks"]]
    assert [each.split()[0] for each in details if "matches no file" in each] == ["shop/db/"]
