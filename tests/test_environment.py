import os
import subprocess
import sys
from pathlib import Path

from activities.environment import Environment
from tests.support.environment import build_environment


def test_nothing_of_the_machine_is_inherited(tmp_path, monkeypatch):
    names = {"ANTHROPIC_API_KEY", "GH_TOKEN", "GIT_DIR", "TEMPORAL_ADDRESS", "SSH_AUTH_SOCK"}
    for name in names:
        monkeypatch.setenv(name, "dummy")
    assert not names & build_environment(tmp_path).keys()


def test_a_test_has_homes_of_its_own_and_a_real_python(tmp_path_factory):
    assert Path.home().is_relative_to(tmp_path_factory.getbasetemp())
    assert Environment().toban_home.is_relative_to(tmp_path_factory.getbasetemp())
    assert not [folder for folder in os.get_exec_path() if folder.endswith("shims")]
    prefix = subprocess.check_output(["python", "-c", "import sys; print(sys.prefix)"], text=True)
    assert prefix.strip() == sys.prefix
