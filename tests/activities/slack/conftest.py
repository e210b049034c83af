import os

import pytest

from simulator import Simulator
from tests.support.remote import install_app


@pytest.fixture
def slack(tmp_path):
    with Simulator(tmp_path / "services") as sim:
        os.environ.update(sim.environment("slack", "slack_user", "slack_app"))
        yield install_app(sim.slack)
