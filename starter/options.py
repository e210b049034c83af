"""Options that several commands take: `as_json: JsonOption = False, config: ConfigOption = None`."""

from pathlib import Path
from typing import Annotated

import typer

CONFIG_VARIABLE = "TOBAN_CONFIG"

JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON document. Progress goes to standard error.")
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help=f"The settings file. Default: {CONFIG_VARIABLE}, or yours in the configuration folder.",
    ),
]
