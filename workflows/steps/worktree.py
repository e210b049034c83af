"""A task's worktree, on whichever disk serves it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.base import disk_queue
from activities.contracts.github import GitHub
from activities.contracts.worktrees import (
    Inspection,
    MergePlan,
    MergeQuery,
    Prepared,
    Push,
    Pushed,
    RemoteBranch,
    RulesQuery,
    TipQuery,
    Worktrees,
)
from domain.agent.turns import Material
from domain.feedback.items import Reply
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import Unpushed
from domain.tasks.task import Phase
from domain.text.excerpt import clip, one_line
from domain.text.markdown import fenced
from domain.worktree.workspace import Checkpoint, Files, Merge, Workspace
from workflows.calls import ContractT, InputT, ResultT, RetrySettings, call, found_no_worker
from workflows.task import Task

# Time for a first clone. Each command has its own limit, and heartbeats find a dead worker.
_GIT_TIME = timedelta(hours=1)
_COMMANDS_IN_ONE_ACTIVITY = 20
_LONGEST_COMMANDS = 200


class TaskWorktree:
    workspace: Workspace
    prepared: Prepared
    inspection: Inspection
    """Of the change that was judged last."""

    def __init__(self, task: Task, source: str, base_branch: str | None = None) -> None:
        self.base_branch = base_branch
        self.left_alone = False
        """The task waits, so whatever changes in the worktree now is a person's work."""
        self.requests: list[Material] = []
        """All that its editors were asked for. The diff's judge gets these with the replies."""
        self.replies: tuple[Reply, ...] = ()
        self.inspected_early: Workspace | None = None
        """What `inspection` is of, if that was made while the checks had yet to run."""
        self.task = task
        self.source = source
        repository = task.request.repository
        self._local_disk = repository.disk if repository else None
        self._disk = self._local_disk

    async def tip(self, url: str, branch: str, holding: str | None = None) -> str:
        remote = RemoteBranch(url=url, name=branch)
        query = TipQuery(source=self.source, branch=remote, holding=holding)
        return await self.call(Worktrees.fetch_tip, query, f"Fetch {branch}")

    async def open(
        self, commit: str, rules_commit: str, *, set_up: bool = True, merge: Merge | None = None
    ) -> None:
        """Make the worktree. Without `set_up`, none of the repository's commands run in it."""
        task = self.task
        await task.take_slot()
        step = Code.MAKING_WORKTREE.of(commit=commit)
        if set_up and task.repo.setup:  # That takes far longer than the checkout.
            commands = clip(one_line(" && ".join(task.repo.setup)), _LONGEST_COMMANDS)
            step = Code.RUNNING_SETUP.of(commit=commit, command=commands)
        task.enter(Phase.PREPARING, step)
        if self._remove not in task.tidy_ups:
            task.tidy_ups.append(self._remove)
            if earlier := task.earlier.opened:  # Its patch and its approval are for these.
                commit, rules_commit, merge = earlier.commit, earlier.rules_commit, earlier.merge
        else:
            with suppress(ActivityError):  # Its disk is gone. `reconcile` removes what is left.
                await self._remove()
        self.workspace = Workspace(
            name=f"{task.status.id}/{workflow.uuid4().hex[:6]}",
            store_prefix=task.status.store_prefix,
            source=self.source,
            commit=commit,
            rules_commit=rules_commit,
            repo=task.repo if set_up else task.repo.but(setup=()),
            sandbox=task.settings.sandbox,
            base_branch=self.base_branch,
            merge=merge,
            runs_commands=set_up,
        )
        self.prepared = await self.call(
            Worktrees.prepare_worktree, self.workspace, "Make the worktree"
        )
        for note in self.prepared.notes:
            task.note(note)
        # No diff says yet which files the task is about, but its request may.
        if self.prepared.unsent and (commit == rules_commit or self._paths_to_review):
            await self.renew_rules()
        if merge:
            self.save(None)

    async def renew_rules(self) -> None:
        request = self.task.request
        asked = f"{self.task.status.title} {request.instruction}"
        query = RulesQuery(workspace=self.workspace, paths=self._paths_to_review, asked=asked)
        found = await self.call(Worktrees.read_rules, query, "Read the rules for these files")
        self.prepared = self.prepared.but(**dict(found))
        for note in found.notes:
            self.task.note(note)

    @property
    def _paths_to_review(self) -> tuple[str, ...]:
        return review.paths if (review := self.task.request.review) else ()

    async def open_merge(self, ours: str, theirs: str) -> MergePlan | None:
        """At git's merge of the base into the branch. None if there is nothing to merge."""
        task = self.task
        task.enter(Phase.PREPARING, Code.MERGING_BASE.of(name=self.base_branch, commit=theirs))
        query = MergeQuery(
            source=self.source,
            ours=ours,
            theirs=theirs,
            repo=task.repo,
            store_prefix=task.status.store_prefix,
        )
        if plan := await self.call(Worktrees.plan_merge, query, f"Merge {self.base_branch}"):
            await self.open(plan.commit, theirs, merge=plan.merge)
        return plan

    @property
    def rules(self) -> list[Material]:
        rules = self.prepared.rules
        return [Material(tag="project_rules", content=rules)] if rules else []

    @property
    def own_changes(self) -> list[Material]:
        change = self.prepared.change
        return [Material(tag="its_changes", content=change)] if change else []

    def save(self, checkpoint: Checkpoint | None) -> None:
        # A fresh worktree that is still untouched leaves the task's earlier patch in place.
        space = self.workspace
        if checkpoint or space.has_change:
            work = Unpushed(
                source=self.source,
                commit=space.commit,
                checkpoint=checkpoint,
                merge=space.merge,
                suggested=space.suggested,
            )
            self.task.update(
                patch=checkpoint.patch if checkpoint else None,
                unpushed=work if checkpoint or space.merge else None,
            )
        self.workspace = space.but(checkpoint=checkpoint)

    def restore(self, files: Files) -> None:
        self.workspace = self.workspace.but(**dict(files))
        self.save(files.checkpoint)

    @property
    def files(self) -> Files:
        return Files(**{name: getattr(self.workspace, name) for name in Files.model_fields})

    def note_pushed(self, pushed: Pushed) -> None:
        status, change = self.task.status, self.workspace.checkpoint
        commits = (*status.commits, *pushed.earlier, pushed.commit)
        patches = (*status.pushed_patches, *([change.patch] if change else []))
        self.task.update(
            commits=tuple(dict.fromkeys(commits)),
            pushed_patches=tuple(dict.fromkeys(patches)),
            unpushed=None,
        )
        self.workspace = self.workspace.but(
            commit=pushed.commit, checkpoint=None, merge=None, suggested=None
        )

    async def note_if_pushed(self, push: Push) -> str | None:
        """The task ends without having heard how its push went."""
        if commit := await self._call_its_disk(Worktrees.find_pushed, push, "See if it landed"):
            self.note_pushed(Pushed(landed=True, commit=commit))
        return commit

    async def keep_stray_edits(self) -> None:
        if not self.left_alone:
            return
        self.left_alone, task = False, self.task
        with suppress(ActivityError):  # Its disk is gone, and any edits with it.
            if edits := await self._call_its_disk(
                Worktrees.read_stray_edits, self.workspace, "Look for edits made by hand"
            ):
                heading = say(Code.STRAY_EDITS_HEADING, task.settings.language)
                task.report.append(f"{heading}\n\n{fenced(edits, 'diff')}")
                task.todo.append(Reason(code=Code.STRAY_EDITS))

    async def call(
        self,
        activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
        argument: InputT,
        summary: str,
    ) -> ResultT:
        """When no worker of the disk picks the work up, another disk rebuilds the worktree."""
        task = self.task
        commands = len(task.repo.setup) + _COMMANDS_IN_ONE_ACTIVITY
        retries = RetrySettings(
            timeout=_GIT_TIME + commands * task.repo.command_timeout,
            # A local repository is on one disk, so there is no other to try.
            pickup=None if self._local_disk else self._pickup_time,
        )
        while True:
            self._disk = self._disk or await task.call(GitHub.find_disk, self.source, "Find a disk")
            try:
                return await task.call(
                    activity, argument, summary, retries, self._queue(self._disk)
                )
            except ActivityError as error:
                if not found_no_worker(error):
                    raise
                self._disk = None

    async def _call_its_disk(
        self,
        activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
        argument: InputT,
        summary: str,
    ) -> ResultT | None:
        """For tidying up, which no other disk can do, and which a cancellation does not stop."""
        if not self._disk:
            return None
        retries = RetrySettings(attempts=3, pickup=self._pickup_time)
        queue = self._queue(self._disk)
        return await call(activity, argument, self.task.settings, summary, retries, queue)

    @property
    def _pickup_time(self) -> timedelta:
        return 2 * self.task.settings.worker.heartbeat_timeout

    def _queue(self, disk: str) -> str:
        return disk_queue(self.task.settings.task_queue, disk, github=not self._local_disk)

    async def _remove(self) -> None:
        await self.keep_stray_edits()
        await self._call_its_disk(Worktrees.remove_worktree, self.workspace, "Remove the worktree")
