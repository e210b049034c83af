"""`toban demo`."""

from typing import Annotated

import typer

from starter import output
from starter.demo import run_demo
from starter.options import JsonOption
from starter.tasks import present


async def demo(
    stay: Annotated[
        bool,
        typer.Option(
            "--stay", help="Open the inbox, and leave the decisions to you. Ctrl-C ends it."
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch the whole pipeline on simulated services. It needs no account, key or settings."""
    tasks = await run_demo(stay=stay)
    if as_json:
        output.print_json({"simulated": True, "tasks": [present.summary(task) for task in tasks]})
