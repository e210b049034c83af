"""Editing until the repository's checks have nothing new to say."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

from pydantic import ValidationError

from domain.agent.reports import WorkReport
from domain.agent.turns import Access, Material, Part, Prompt
from domain.automate.issue import issues_given
from domain.ci import CiFailures
from domain.feedback.items import FeedbackItem, Reply
from domain.risk.level import Assessment, Risk
from domain.tasks.catalogue import say
from domain.tasks.facts import Facts, Present
from domain.tasks.proposal import Proposal, ProposedCommit
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import Resume
from domain.tasks.task import OwnersVerdict, Phase
from domain.text.orders import without_orders
from domain.worktree.checks import CheckOutcome, CheckRun
from domain.worktree.commit_form import CommitForm
from workflows.steps.checks import verify
from workflows.steps.conversation import Conversation
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip

WorkT = TypeVar("WorkT", bound=WorkReport)

_TRIES = 3


class ChecksFailed(Skip):
    def __init__(self, check: CheckRun) -> None:
        super().__init__(Code.CHECKS_FAILED.of(name=check.name, cause=check.result, count=_TRIES))
        self.check = check


class Editor(Generic[WorkT]):
    """The agent that changes a worktree's files. It keeps its memory from one revision to the next."""

    report: WorkT

    def __init__(
        self,
        worktree: TaskWorktree,
        report_type: type[WorkT],
        *brief: Part,
        find_flaw: Callable[[WorkT], str | None] = lambda _: None,
    ) -> None:
        self.by_code = False
        """Code has made the change, and no agent has touched it."""
        self._unverified = False
        """It has a change that no agent of this run made, and the checks have yet to run."""
        self._report_type = report_type
        self._has_reported = False
        """In an earlier run, and nothing has been said since."""
        self.asked = Assessment(risk=Risk.LOW)
        """The risk of what it is asked to do. Its diff is never judged lower."""
        self.must_ask = False
        """The next proposal goes to the owner, whatever its risk."""
        self.cited: tuple[str, ...] = ()
        """The commits that its replies name."""
        self.changes: tuple[Reason, ...] = ()
        """What has happened since the owner was last asked."""
        self.has_more = False
        """Feedback is left for another round."""
        self.was_asked_for_a_test = False
        self.may_merge = False
        """Red CI has shown a newer base. Any merge in the worktree is then one made for that."""
        self._for_later: list[Part] = []
        self.worktree = worktree
        self.checks: list[CheckRun] = []
        self._find_flaw = find_flaw
        self._conversation = Conversation(
            worktree.task,
            "editor",
            "editor",
            report_type,
            worktree=worktree,
            access=Access.WRITE,
            listens=True,
        )
        commands = "\n".join(
            f"{name}: {command}" for name, command in worktree.task.repo.checks.in_order()
        )
        self.tell(
            *worktree.rules, Material(tag="checks", content=commands or "None are configured.")
        )
        self._unsent_rules = set(worktree.prepared.unsent)
        self._sent_back_for: set[Reason] = set()
        if about_commits := worktree.prepared.about_commits:
            self.tell(Material(tag="commit_convention", content=about_commits))
        self._tell_of_setup()
        self.tell(*brief)

    def _tell_of_setup(self) -> None:
        if failed := self.worktree.prepared.failed_setup:
            self.tell(Material(tag="failed_setup", content=failed.log or failed.detail))

    def tell(self, *parts: Part) -> None:
        self.by_code = self._has_reported = False
        self._conversation.tell(*parts)

    def adopt(self, report: WorkT) -> None:
        """Code has done the work. The agent is asked only if it comes back, or for the message."""
        if self.commit_form.suits_code(report.commit_message):
            self.report, self.by_code, self._unverified = report, True, True

    @property
    def commit_form(self) -> CommitForm:
        task = self.worktree.task
        about = f"{task.status.branch} {task.status.title} {task.request.instruction}"
        return self.worktree.prepared.commit_form.knowing(about)

    def departures(self) -> list[Reason]:
        """From the project's conventions. With one, nothing is pushed unasked."""
        form = self.commit_form
        cause = form.source or Code.RECENT_COMMITS.of()
        subjects = [
            Code.SUBJECT_OFF_FORM.of(detail=each.message.partition("\n")[0], cause=cause)
            for each in self._commits()
            if not form.accepts(each.message)
        ]
        has_edits = self.worktree.workspace.checkpoint
        return [*subjects, *(self.worktree.prepared.misfiled if has_edits else ())]

    @property
    def has_news(self) -> bool:
        unheard = bool(self.worktree.task.status.unheard)
        return unheard if self.by_code or self._has_reported else self._conversation.has_news

    def tell_later(self, *parts: Part) -> None:
        """Only if it is asked again for another reason."""
        self._for_later += parts

    def propose(self) -> Proposal:
        worktree, files, commits = self.worktree, self.worktree.files, self._commits()
        facts = Facts(
            head=files.branch_tip,
            base=worktree.base_branch or "",
            base_tip=files.merge.theirs if files.merge else files.rules_commit,
        )
        return Proposal(
            summary=self.report.summary,
            files=files,
            commits=commits,
            commit_message=commits[-1].message if commits else "",
            checks=tuple(self.checks),
            facts=facts,
            changes=self.changes,
        )

    def _commits(self) -> tuple[ProposedCommit, ...]:
        files, suggested = self.worktree.workspace, self.worktree.workspace.suggested
        if not files.has_change:
            return ()
        task, form, (name, email) = (
            self.worktree.task,
            self.commit_form,
            self.worktree.prepared.account,
        )
        author = (
            f"{task.settings.git.author_name or name} <{task.settings.git.author_email or email}>"
        )
        own = ProposedCommit(
            message=without_orders(
                form.fit(self.report.commit_message), issues_given(task.request)
            ),
            checkpoint=files.checkpoint,
            signed_off_by=author if task.repo.sign_off else "",
        )
        if not suggested:
            return (own,)
        first = own.but(co_authors=suggested.co_authors)
        if not form.suits_code(suggested.message):  # The agent's message covers them too.
            return (first,)
        first = first.but(message=form.fit(suggested.message), checkpoint=suggested.checkpoint)
        if self.by_code or suggested.checkpoint == files.checkpoint:
            return (first.but(checkpoint=files.checkpoint),)
        return first, own

    async def start_over(self, tip: str) -> None:
        """On top of somebody's push."""
        change, merge = self.worktree.workspace.checkpoint, self.worktree.workspace.merge
        await self.worktree.open(tip, self.worktree.workspace.rules_commit)
        earlier = Material(tag="your_earlier_diff", content=change.patch if change else "None.")
        self.tell(earlier, Prompt(name="branch_moved"))
        if merge:
            await self._move_to_merge()

    async def consider_newer_base(self, red: CiFailures) -> None:
        """Where code cannot tell that CI fails only on the merge, the agent may ask for it."""
        self.may_merge = bool(red.newer_base)
        if red.newer_base:
            self.tell(Material(tag="newer_base", content=red.newer_base))
            if not (red.only_on_merge and await self._move_to_merge()):
                self.tell(Prompt(name="ci_newer_base"))

    async def _move_to_merge(self) -> bool:
        """False if the branch has all of the base by now."""
        worktree, files = self.worktree, self.worktree.files
        base_tip = await worktree.tip(worktree.source, worktree.base_branch or "")
        if not (plan := await worktree.open_merge(files.commit, base_tip)):
            return False
        if files.checkpoint:
            self.tell(Material(tag="your_earlier_diff", content=files.checkpoint.patch))
        self._tell_of_setup()
        self.tell(Material(tag="conflicts", content=plan.brief), Prompt(name="ci_on_merge"))
        return True

    async def _stays_on_its_tree(self) -> bool:
        """False if the agent has asked for the merge, and has to work again on that."""
        files = self.worktree.files
        if self.may_merge and self.report.merge_base:
            return bool(files.merge) or not await self._move_to_merge()
        if self.may_merge and files.merge and not files.checkpoint:  # It has repaired nothing.
            self.worktree.restore(files.but(commit=files.merge.ours, merge=None))
            self.worktree.task.update(unpushed=None)
            self.tell_later(Prompt(name="ci_merge_dropped"))
        return True

    def go_back_to(self, proposal: Proposal) -> None:
        """To an earlier version, which the owner has approved or still may."""
        if proposal.files:
            self.worktree.restore(proposal.files)
        self.checks = list(proposal.checks)
        self.report = self.report.but(
            summary=proposal.summary, commit_message=proposal.commit_message
        )
        self._conversation.forget_unsent()
        self.tell_later(Prompt(name="went_back"))

    def way_back(self) -> Callable[[], None]:
        """Calling the result takes back all that the editor does from now on."""
        proposal, restore_brief = self.propose(), self._conversation.way_back()
        state = self.report, self.by_code, self._has_reported, self.has_more

        def go_back() -> None:
            self.go_back_to(proposal)
            restore_brief()
            self.report, self.by_code, self._has_reported, self.has_more = state

        return go_back

    # An editor that answers feedback does more in these.

    @property
    def replies(self) -> tuple[Reply, ...]:
        return ()

    @property
    def feedback_read(self) -> list[FeedbackItem]:
        return []

    def reasons_to_ask(self) -> Iterator[Reason]:
        return iter(())

    def has_not_read(self, now: Present) -> bool:
        return False

    def note_decision(self, verdict: OwnersVerdict, decided: Proposal) -> None:
        """Take in what the owner has approved or rewritten of the replies."""

    async def catch_up(self) -> None:
        """Tell the agent what reviewers have added, changed or withdrawn."""

    async def on_report(self) -> bool:
        """False if the agent has to report again."""
        return True

    async def finish_answering(self) -> None:
        """Wait for what `on_report` has begun to post."""

    def report_to_keep(self) -> WorkT:
        return self.report

    def kept_report(self, report: WorkT) -> WorkT | None:
        """What `report_to_keep` gave in an earlier run, if it still says all that is needed."""
        return report

    async def work(self, *, judge_early: bool = False) -> None:
        """Act on all that it was told since it last worked, if anything.

        With `judge_early`, the model judges the agent's diff while the checks run.
        """
        await self._work(judge_early=judge_early)
        if self.worktree.workspace.has_change:
            self.worktree.task.last_report = self.report_to_keep().model_dump_json()

    async def _work(self, *, judge_early: bool) -> None:
        task = self.worktree.task
        if resume := task.resume:
            task.resume = None
            await self._take_up(resume)
        if self._unverified:
            self._unverified = False
            await self._verify()
        if not self.has_news:
            return
        self.by_code = self._has_reported = False
        task.read_outsiders |= task.described_by_outsider
        self._conversation.tell(*self._for_later)
        self._for_later = []
        for attempt in range(1, _TRIES + 1):
            task.enter(
                Phase.EDITING,
                Code.EDITING if attempt == 1 else Code.EDITING_AGAIN.of(count=attempt),
            )
            await self._ask()
            while not (
                await self._stays_on_its_tree()
                and await self._follows_conventions()
                and await self.on_report()
            ):
                await self._ask()
            # A diff that fails is judged in vain, and after one failure another is likely.
            if await self._verify(judge_early=judge_early and attempt == 1):
                return
        task.failures = tuple(filter(None, [self.checks[-1].failure]))
        raise ChecksFailed(self.checks[-1])

    async def _ask(self) -> None:
        await self.finish_answering()
        report = await self._conversation.ask(self._find_flaw)
        self.report = report.without_orders(issues_given(self.worktree.task.request))

    async def _follows_conventions(self) -> bool:
        """False if the agent has to report again. It hears of each departure once."""
        worktree, form = self.worktree, self.commit_form
        if worktree.workspace.checkpoint and (
            self._unsent_rules or worktree.prepared.has_changelog
        ):
            await worktree.renew_rules()
        if form.asks_more and worktree.workspace.has_change:
            worktree.task.note(Code.COMMIT_RULES_UNCHECKED.of(path=form.source))
        if due := self._unsent_rules.difference(worktree.prepared.unsent):
            self._unsent_rules -= due
            self.tell(*worktree.rules, Prompt(name="more_rules"))
        # By code and name, so that another wrong subject is no new departure.
        if new := [
            each for each in self.departures() if each.but(detail="") not in self._sent_back_for
        ]:
            self._sent_back_for.update(each.but(detail="") for each in new)
            flaw = Material(tag="flaw", content="\n".join(map(say, new)))
            self.tell(flaw, Prompt(name="off_convention"))
        return not (due or new)

    async def _verify(self, *, judge_early: bool = False) -> bool:
        if (earlier := self.worktree.task.earlier).checked == self.worktree.workspace.digest:
            self.checks = list(earlier.checks)
            return True
        if judge_early:
            self.worktree.replies = self.replies
        self.checks = await verify(self.worktree, self.checks, self.asked if judge_early else None)
        if not self.checks or (last := self.checks[-1]).outcome is not CheckOutcome.FAILED:
            return True
        failure = Material(tag="failed_check", content=last.log or last.detail)
        self.tell(failure, Prompt(name="checks_failed"))
        return False

    async def _take_up(self, resume: Resume) -> None:
        await self._conversation.go_on_from(resume.store_prefix)
        work = resume.unpushed
        still_fits = work and work.commit == self.worktree.workspace.commit
        if work and still_fits:
            files = self.worktree.files.but(checkpoint=work.checkpoint, suggested=work.suggested)
            self.worktree.restore(files)
        elif work and work.checkpoint:
            earlier = Material(tag="your_earlier_diff", content=work.checkpoint.patch)
            self.tell(earlier, Prompt(name="branch_moved"))
        if resume.told:
            self.tell(Material(tag="owner_comment", content=resume.told))
        self.tell(Prompt(name="resumed"))
        if resume.report and still_fits and not resume.told:
            await self._take_up_report(resume.report)

    async def _take_up_report(self, kept: str) -> None:
        with suppress(ValidationError):  # Another kind of editor wrote it.
            report = self.kept_report(self._report_type.model_validate_json(kept))
            if report and not self._find_flaw(report):
                self.report = report
                self._has_reported = self._unverified = await self.on_report()
