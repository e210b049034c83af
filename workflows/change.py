"""An instruction becomes a branch and, on GitHub, a pull request."""

from temporalio import workflow

from activities.contracts.github import GitHub, NewPullRequest
from activities.contracts.worktrees import RemoteBranch
from domain.agent import Material, Prompt
from domain.pull_request import Branch
from domain.reports import ChangeReport
from domain.repository import PullRequestRef
from domain.task import Kind, Phase, TaskRequest, TaskStatus
from workflows.lifecycle import TaskWorkflow
from workflows.steps.base_branch import open_desk_at_base, read_base
from workflows.steps.deliver import Destination, deliver, describe_work, dry_run_ending
from workflows.steps.editor import Editor
from workflows.steps.judge import judge_request
from workflows.task import Skip, Task


@workflow.defn(name=Kind.CHANGE.value)
class Change(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.live(make_change)


async def make_change(task: Task) -> str:
    base = await read_base(task)
    asked = await judge_request(task, task.request.instruction)
    desk = await open_desk_at_base(task, base)
    editor = Editor(
        desk,
        ChangeReport,
        Material(tag="instruction", content=task.request.instruction),
        Prompt(name="change"),
        find_flaw=_stop_if_given_up,
    )
    # The run's id makes the branch this task's alone.
    name = f"toban/{task.request.label}-{workflow.info().first_execution_run_id[-4:]}"
    destination = Destination(RemoteBranch(url=desk.source, name=name))
    if base:
        destination.open_pull_request = lambda: _open_pull_request(editor, base, name)
    await deliver(editor, destination, asked)
    describe_work(editor)
    if task.request.dry_run:
        return dry_run_ending(task)
    if not task.status.commits:
        return f"nothing to change: {editor.report.summary}"
    task.update(branch=name, next_step=f"Review and merge {task.status.pr_url or name}.")
    return f"opened {task.status.pr_url}" if base else f"left the branch {name}"


def _stop_if_given_up(report: ChangeReport) -> None:
    if report.gave_up:
        raise Skip(
            f"the agent handed the task back: {report.summary}", "Run it with a fuller instruction."
        )


async def _open_pull_request(
    editor: Editor[ChangeReport], base: Branch, head: str
) -> PullRequestRef:
    task, report = editor.desk.task, editor.report
    task.enter(Phase.PUSHING, "Opening the pull request", branch=head)
    checks = "\n".join(f"- {run}" for run in editor.checks)
    new = NewPullRequest(
        base=base,
        head=head,
        title=report.title.strip() or task.status.title,
        body=f"{report.description}\n\n{checks}".strip(),
    )
    pr = await task.call(GitHub.ensure_pull_request, new, "Open the pull request")
    task.update(pr_url=pr.url)
    return pr.ref
