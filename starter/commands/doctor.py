"""`doctor`."""

import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import typer

from activities.environment import Environment
from domain.github.repository import Repository
from domain.tasks.task import Kind, TaskRequest
from domain.value import BadInput
from starter import output
from starter.doctor.diagnosis import diagnose
from starter.doctor.live import try_live
from starter.doctor.results import CheckResult, Health
from starter.options import ConfigOption, JsonOption
from starter.session import open_session
from starter.settings.file import load_settings
from starter.tasks.credentials import require_credentials


async def doctor(
    live: Annotated[
        str | None,
        typer.Option(
            metavar="REPO", help="Instead, do the main job once on this scratch repository."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="With --live, do not ask first.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check the set-up and say how to fix it.

    It tries git, Temporal, the sandbox, the store and each credential, and sends the model one
    tiny request. Then it runs the set-up and checks of the checkout that you are in, or else of
    every repository in the settings, on a fresh worktree. It exits with 1 if anything failed.
    """
    show = output.progress if as_json else output.say
    findings = []
    async for finding in diagnose(config) if live is None else _live(live, config, confirmed=yes):
        findings.append(finding)
        show(f"{finding.status:8} {finding.name:9} {finding.detail}")
        if finding.mend:
            show(f"{'':8} {'to fix':9} {finding.mend}")
    healthy = all(finding.status is not Health.FAILED for finding in findings)
    if as_json:
        output.print_json({"ok": healthy, "checks": findings})
    if not healthy:
        raise typer.Exit(1)


async def _live(named: str, config: Path | None, *, confirmed: bool) -> AsyncIterator[CheckResult]:
    slug = Repository.parse(named).name
    request = TaskRequest(
        kind=Kind.CHANGE, settings=load_settings(config), repository=Repository(slug=slug)
    )
    require_credentials(request, Environment())
    plan = f"This opens a pull request in {slug}, comments, pays the model to fix it, and closes it"
    if not confirmed and not sys.stdin.isatty():
        raise BadInput(f"{plan}; add --yes to allow that")
    if not confirmed and not typer.confirm(f"{plan}. Go on?", err=True):
        raise typer.Abort
    async with open_session(config) as session:
        async for result in try_live(session, slug):
            yield result
