import pytest

from domain.tasks.task import TaskStatus
from starter.tasks.present import table


@pytest.mark.parametrize(
    ("width", "ending"),
    [(240, "$0.00  テストが失敗しました twice"), (60, "$0.00  テストが失敗…"), (30, "$0.00")],
)
def test_only_the_note_gives_way_to_a_narrow_terminal(width, ending):
    task = TaskStatus(
        id="review_fix/acme/shop/12", kind="change", scope="s", reason="テストが失敗しました\ntwice"
    )
    _, row = table([task], width).split("\n")
    assert row == f"review_fix/acme/shop/12  pending        {ending}"
