"""`init`. It asks nothing: it writes what it proposes and shows it."""

from pathlib import Path
from typing import Annotated, Any

import tomlkit
import typer

from activities.environment import Environment
from activities.notion.setup import Chosen, ensure_board
from domain.github.repository import Repository
from domain.settings.queue import notion_id
from domain.settings.repository import RepoSettings
from starter import output
from starter.checkout.find import checkout_here, find_checkout
from starter.options import ConfigOption, JsonOption
from starter.proposal import cautions_about, propose
from starter.settings.edit import repository_table, save_settings, with_repository
from starter.settings.file import parse_settings, read_settings_text, settings_path

_HEADING = "# Toban's settings. docs/settings.md lists all of them.\n"
_FIRST_SETTINGS = """\
[queue]
# A review that the queue starts is posted only once you approve it.
hold_reviews = true
"""


async def init(
    path: Annotated[
        Path | None, typer.Argument(help="A checkout. Default: the one that you are in, if any.")
    ] = None,
    notion: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A Notion page to create the board under, or a database to adopt."
        ),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write the settings, with this repository's checks.

    An existing file is only added to. A repository that it already holds is left as it is.
    With NOTION_TOKEN it also creates or adopts the board.
    """
    file, place = settings_path(config), notion_id(notion) if notion is not None else None
    checkout = find_checkout(path) if path else checkout_here()
    created = not file.exists()
    text = _HEADING if created else read_settings_text(file)
    settings = parse_settings(text, file)
    key, proposal, added, cautions = None, None, False, []
    said = [f"Wrote {file}." if created else f"Your settings are in {file}."]
    if checkout:
        key, proposal = checkout.slug or str(checkout.root), propose(checkout.root)
        cautions = list(cautions_about(proposal, checkout.root))
        repository = Repository(slug=checkout.slug, path=str(checkout.root))
        if added := not settings.narrowed_to(repository).repos:
            text = with_repository(text, key, _written(proposal))
            parse_settings(text, file)
        said += [*_about(key, proposal, added=added), *cautions]
        if not added and key not in settings.repos:
            said.append(
                "Its table is named by its path, which tasks from GitHub do not find. "
                f'Replace that path with "{key}" in the file.'
            )
    else:
        said.append("Run `toban init` in a checkout to add that repository's checks.")
    if created:
        text = f"{text.rstrip()}\n\n{_FIRST_SETTINGS}"
    if created or added:
        save_settings(text, file)
    board, environment = None, Environment()
    if place or (environment.notion_token and not settings.notion.database):
        if board := await ensure_board(environment, settings, place):
            save_settings(_with_board(text, board.database), file)
        said.append(_about_board(board))
    output.report(
        {
            "file": file,
            "created": created,
            "repository": key,
            "added": added,
            "proposal": proposal and _written(proposal),
            "board": board,
            "cautions": cautions,
        },
        "\n".join([*said, "Next: `toban doctor` tries it all."]),
        as_json=as_json,
    )


def _written(proposal: RepoSettings) -> dict[str, Any]:
    written = {"ci": proposal.ci} | proposal.model_dump(mode="json", exclude_defaults=True)
    return written | {"review": {"profile": "auto"}}


def _with_board(text: str, database: str) -> str:
    document = tomlkit.parse(text)
    if "notion" not in document:
        return text.removesuffix("\n") + f"\n\n{tomlkit.dumps({'notion': {'database': database}})}"
    document.setdefault("notion", {})["database"] = database
    return document.as_string()


def _about_board(board: Chosen | None) -> str:
    if board is None:
        return "For a board, share a Notion page with the integration: `toban init --notion URL`."
    said = f"{'Created' if board.created else 'Adopted'} the board {board.url}"
    lacks = f"\nIt works without these columns, and fills them if you add them: {', '.join(board.missing)}."
    return said + (lacks if board.missing else "")


def _about(key: str, proposal: RepoSettings, *, added: bool) -> list[str]:
    lead = "Added this; edit it as you like:" if added else f"It already has {key}. Compare with:"
    said = [lead, "", repository_table(key, _written(proposal))]
    if added and not proposal.checks.in_order():
        said.append("No checks were found. Until you add some, every change needs your approval.")
    if added and not proposal.ci:
        said.append("No CI was found. If it is set up outside the repository, set ci = true.")
    return said
