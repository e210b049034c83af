import os

import pytest

from simulator import Simulator


@pytest.fixture
def sim(tmp_path):
    with Simulator(tmp_path / "services") as simulator:
        os.environ.update(simulator.environment("github", "model"))
        yield simulator
