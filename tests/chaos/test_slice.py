"""A quick seeded slice of `make chaos`."""

import warnings

import pytest

from tests.chaos import plots
from tests.chaos.faults import Faults
from tests.chaos.trials import Trial, hold

PLOTS = (
    plots.overtaken_by_a_person,
    plots.approved_by_button,
    plots.mixed_round,
    plots.never_approved,
    plots.change_with_review_bots,
    plots.review_posted,
    plots.alert,
)
STRUCK = ("take_turn", "hand_over", "ensure_pushed", "ensure_replies", "ensure_review")


@pytest.mark.timeout(900)
async def test_nothing_is_lost_or_done_twice(tmp_path):
    trial = Trial(
        "slice",
        PLOTS,
        seed=7,
        kills={"only": STRUCK},
        lose_replies=True,
        disturbance=0.003,
        disasters=(Faults.kill_the_server, Faults.throw_a_disk_away, Faults.fill_a_disk),
    )

    result = await hold(trial, tmp_path)

    assert not result.violations, "\n".join(map(str, result.violations))
    assert result.tally["tasks"] == len(PLOTS)
    assert result.faults["write applied, reply failed"] >= 12
    for fault in result.faults:
        if "LEFT OUT" in fault:
            warnings.warn(fault, stacklevel=1)
