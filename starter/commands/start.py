"""`toban fix` and `toban run`."""

from pathlib import Path
from typing import Annotated

import typer
from temporalio.client import Client

from activities.environment import Environment
from activities.secrets import redact
from activities.tasks import request_of, status_of
from domain.github.repository import PullRequestRef
from domain.github.review_bots import BOTS, parse_names
from domain.tasks.task import Kind, Status, TaskRequest, TaskStatus
from domain.tasks.task_text import command_for
from domain.value import BadInput
from starter import output
from starter.checkout.whereabouts import choose_repository
from starter.options import ConfigOption, JsonOption
from starter.session import open_session
from starter.settings.file import load_settings
from starter.tasks.credentials import require_credentials
from starter.tasks.follow import WaitOption, conclude, run_task

DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show the diff, and write nothing outside.")
]
HighRiskOption = Annotated[
    bool,
    typer.Option(
        "--allow-high-risk", help="Work on it even if it is high risk. It then needs approval."
    ),
]
ReviewersOption = Annotated[
    list[str] | None,
    typer.Option(
        "--reviewers",
        metavar="NAMES",
        help="Who is asked on GitHub to review a green push: copilot, codex, both, or none.",
    ),
]

_INSTRUCTION_LIMIT = 50_000


async def fix(
    pull_request: Annotated[str, typer.Argument(metavar="PR", help="A URL or owner/repo#N.")],
    reviewers: ReviewersOption = None,
    dry_run: DryRunOption = False,
    allow_high_risk: HighRiskOption = False,
    wait: WaitOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Fix, push and answer a pull request's open feedback.

    Exits with 0 when completed, 1 when skipped, and 3 when the change waits for approval.
    """
    ref = PullRequestRef.parse(pull_request)
    request = TaskRequest(
        kind=Kind.REVIEW_FIX,
        settings=load_settings(config),
        repository=ref.repository,
        pull_request=ref,
        github_reviewers=parse_names("--reviewers", reviewers or (), BOTS),
        dry_run=dry_run,
        allow_high_risk=allow_high_risk,
    )
    require_credentials(request, Environment())
    async with open_session(config) as session:
        await run_task(session, request, wait=wait, as_json=as_json)


async def run(
    text: Annotated[str, typer.Argument(help="What to do.")],
    repo: Annotated[
        str | None, typer.Option(help="owner/name, or a local path. Default: this checkout.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(help="Where to start. Default: the default branch, or locally HEAD."),
    ] = None,
    local: Annotated[
        bool,
        typer.Option("--local", help="Leave a local branch, although the checkout is from GitHub."),
    ] = False,
    reviewers: ReviewersOption = None,
    dry_run: DryRunOption = False,
    allow_high_risk: HighRiskOption = False,
    wait: WaitOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Carry out an instruction on a new branch, and open a pull request.

    Without GitHub it leaves the branch in the local repository. Uncommitted work is never read or
    touched. Exits with 0 when completed, 1 when skipped, and 3 when the change waits for approval.
    """
    if not 0 < len(text.strip()) <= _INSTRUCTION_LIMIT:
        raise BadInput(f"the instruction must have 1 to {_INSTRUCTION_LIMIT:,} characters")
    bots = parse_names("--reviewers", reviewers or (), BOTS)
    repository, start = choose_repository(repo, base, Path.cwd(), local=local)
    if bots and repository.path:
        raise BadInput("--reviewers needs a pull request, and this would leave a local branch")
    request = TaskRequest(
        kind=Kind.CHANGE,
        settings=load_settings(config),
        repository=repository,
        instruction=redact(text.strip()).encode(errors="replace").decode(),
        base=start,
        github_reviewers=bots,
        base_name=(base or "HEAD") if repository.path else None,
        dry_run=dry_run,
        allow_high_risk=allow_high_risk,
    )
    require_credentials(request, Environment())
    async with open_session(config) as session:
        # An interrupted command may be run again after a worker has finished its task.
        if earlier := await _done_already(session.client, request):
            output.progress(
                f"This is done already. To do it again: {command_for('retry', earlier)}"
            )
            await conclude(session, earlier, as_json=as_json)
        await run_task(session, request, wait=wait, as_json=as_json)


async def _done_already(client: Client, request: TaskRequest) -> TaskStatus | None:
    earlier = await status_of(client, request.task_id)
    if not (earlier and earlier.status is Status.COMPLETED and earlier.commits):
        return None
    return earlier if (await request_of(client, earlier.id)).base == request.base else None
