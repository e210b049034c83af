"""What earlier code stored opens whole. A sample's folder names the type that reads it."""

import json
import pkgutil

import pytest
from pydantic import TypeAdapter

from starter.settings.file import load_settings
from tests.replay.recorder import SAMPLES, filled

FILES = sorted(SAMPLES.glob("*/*.json"))
# The migration moves a watch's tries to the queue's memory; see tests/migration.
MOVED = {"fix_started", "feedback_keys"}


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_stored_file_opens_whole(file):
    reader = pkgutil.resolve_name(file.parent.name)
    adapter = reader if isinstance(reader, TypeAdapter) else TypeAdapter(reader)
    stored = file.read_bytes()

    today = json.loads(adapter.dump_json(adapter.validate_json(stored)))

    # `complete` is worked out anew, and a review that has read nothing yet is not.
    lost = set(filled(json.loads(stored))) - set(filled(today))
    lost = {(place, value) for place, value in lost if not MOVED & set(place)}
    assert lost <= ({(("complete",), True)} if has_read_nothing(today) else set())


def has_read_nothing(document):
    return isinstance(document, dict) and document.get("read") == []


def test_the_files_that_outlive_a_task_have_samples():
    readers = {file.parent.name.rpartition(".")[2] for file in FILES}
    assert {"Entry", "Journal", "Memory", "ReviewResult", "_CURSOR"} <= readers


def test_a_settings_file_that_names_every_setting_opens():
    settings = load_settings(SAMPLES / "toban.toml")
    assert settings.repos["acme/shop"].checks.unit == "pytest"
