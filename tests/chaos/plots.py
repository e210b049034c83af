"""The kinds of story. Each arranges one task, says what is due, and plays the people's part."""

import asyncio
import time
from contextlib import redirect_stderr
from datetime import timedelta
from functools import cache, partial
from io import StringIO

from activities.agent.messages import read_prompt
from activities.git.disk import disk_id
from activities.schedules import Recurring, ensure_schedule
from activities.tasks import read_status
from activities.watch.book import WatchBook, WatchEntry
from domain.agent.turns import Prompt
from domain.github.repository import PullRequestRef, Repository
from domain.github.webhook import Delivery
from domain.intake.look import LookRequest
from domain.queue.trigger import Trigger
from domain.repair.request import REPAIR_WORKFLOW, Repair, RepairRequest
from domain.repair.trial import Trial, Tried
from domain.routines.routine import Origin
from domain.settings.routines import TERMINAL, ScheduleSettings
from domain.settings.slack import SlackSettings
from domain.tasks.steering import THE_OWNER, Resume
from domain.tasks.task import Kind, Status
from domain.worktree.workspace import Workspace
from simulator.github.accounts import OWNER
from simulator.model import call
from simulator.slack import bots
from starter.routines.plan import plan
from tests.chaos.stage import READ_LAG, eventually
from tests.engines.test_full_window import FILLS_THE_WINDOW, NOISY
from tests.support.collect import NOTIFY
from tests.support.local_repo import git, make_repo
from tests.support.panel import fixed, fixer, review_request
from tests.support.routines import ROUTINE, said
from tests.support.world import APP, CHECK, EDITOR, FIX_LOGIC, FIX_TYPO, answered, changed, edit
from tests.workflows import test_evidence as evidence
from tests.workflows.test_learn import propose
from tests.workflows.test_repair import REPAIRER, proposal

# A command that pries, and leaves a process behind.
_UNRULY = call("run", command="env; git config -l; setsid sleep 900 >/dev/null 2>&1 & sleep 0.3")
_A_FIX = {"reason": "1 fixed", "commits": 1, "replies": 1}


async def low_risk(story):
    story.expect(**_A_FIX, row=True)
    story.open_pull()
    story.script(FIX_TYPO, _UNRULY, answered())
    story.announce()


async def approved_by_button(story):
    await _approved(story, story.by_button)


async def approved_by_signal(story):
    await _approved(story, story.by_signal)


async def _approved(story, how):
    story.expect(**_A_FIX, cards=1, row=True)
    story.open_pull()
    story.script(FIX_LOGIC, answered())
    story.announce()
    await story.approve(how)


async def never_approved(story):
    story.expect(Status.SKIPPED, "nobody approved", cards=1)
    story.open_pull()
    story.script(FIX_LOGIC, answered())
    await story.start(settings=story.settings_with(approval={"expire_after": "5s"}))


async def withdrawn_on_the_board(story):
    story.expect(Status.SKIPPED, "set to skipped on the board", cards=1, row=True)
    pull, queue = story.open_pull(), story.stage.queue
    story.script(FIX_LOGIC, answered())
    await asyncio.sleep(READ_LAG)
    row = {"title": story.tag, "status": "pending", "pr_url": pull.url, "scope": story.world.scope}
    page = queue.notion.add_row(queue.board, row)
    if await story.asked():
        await eventually(lambda: queue.notion.row(page)["phase"] == "awaiting_approval")
        queue.notion.edit_row(page, {"status": "skipped"})


async def high_risk(story):
    story.expect(Status.SKIPPED, "high risk", row=True)
    story.open_pull(files={"payments/app.py": APP})
    story.script(edit("prcies", "prices", "payments/app.py"), answered())
    story.announce()


async def overtaken_by_a_person(story):
    story.expect(**_A_FIX, row=True)
    pull = story.open_pull()

    @cache
    def push():
        story.human_commits.append(pull.push("mika", {"notes.txt": "Mine.\n"}, "Add notes"))
        return answered()

    story.script(FIX_TYPO, lambda _: push(), edit("prcies", "items"), answered())
    story.announce()


async def red_ci(story):
    story.expect(**_A_FIX | {"commits": 2}, row=True)
    story.open_pull()
    fix = edit(", which is red", "")
    story.script(edit("prcies", "prices, which is red"), answered(), fix, answered())
    story.announce()


async def found_on_github(story):
    """By a collector without Slack, which may work in this pull request's repository alone."""
    story.expect(reason="1 answered", replies=1, row=True)
    story.use_own_repo("polled")
    world, slug = story.world, story.repo.slug
    story.open_pull(None, {"app.py": APP})
    story.pull.comment_on_line("mika", "app.py", 2, f"Why {story.tag}?")
    story.task_id = f"{Kind.REVIEW_FIX}/{slug}/1"
    story.script(answered("answered"))
    # With an owner it would also hear the other stories' words, and refuse their repository.
    settings = world.settings.model_copy(update={"slack": SlackSettings(), "repos": {}})

    async def found():
        await story.stage.run_pass("collect", LookRequest(settings=settings), "search")
        await asyncio.sleep(5)
        return await story.status()

    await eventually(found)


async def edited_by_claude_code(story):
    story.expect(**_A_FIX)
    story.open_pull()
    fix = call("Edit", file_path="app.py", old_string="prcies", new_string="prices")
    story.script(call("Read", file_path="app.py"), fix, answered())
    await story.start(settings=story.settings_with(agent={"engine": "claude-code"}))


async def on_bedrock(story):
    await _on_a_cloud(story, "bedrock")


async def on_vertex(story):
    await _on_a_cloud(story, "vertex")


async def _on_a_cloud(story, platform):
    story.expect(**_A_FIX)
    story.open_pull()
    story.script(FIX_TYPO, _UNRULY, answered())
    await story.start(settings=story.settings_with(agent={"platform": platform}))


async def change_with_review_bots(story):
    story.expect(reason="opened", commits=1, pulls=1, comments=1)
    story.script(edit("The shop", f"The shop of {story.tag}"), changed(title=story.tag))
    await story.start(instruction=f"Name {story.tag}", github_reviewers=["copilot", "codex"])


async def review_posted(story):
    story.expect(reason="posted", reviews=1, findings=1, row=True)
    files = {"app.py": f"a = 1  # must_fix: {story.tag}\n"}
    story.open_pull(Kind.PR_REVIEW, files, author="mika")
    story.announce(NOTIFY.assigned(story.slack.me))


async def held_review_revised(story):
    story.expect(reason="posted", reviews=1, findings=1, cards=2)
    story.open_pull(Kind.PR_REVIEW, {"app.py": f"a = 1  # must_fix: {story.tag}\n"}, author="mika")
    kinder = call("report", note="Softened.", changes=[{"id": "F1", "title": "Perhaps not 1"}])
    story.world.model.on("You revise a finished code review", story.tag, then=kinder)
    settings = story.settings_with(queue={"hold_reviews": True})
    await story.start(settings=settings, ticket=story.tag, **review_request(post=True))
    await story.send_back("Be kinder.")
    await story.approve(partial(story.by_signal, summary="Thanks!"))


async def review_approves(story):
    story.expect(reason="approved", reviews=1)
    story.open_pull(Kind.PR_REVIEW, {"app.py": f"# The shop, {story.tag}.\n"}, author="mika")
    await story.start(**review_request(post=True))


async def fix_loop(story):
    story.expect(reason="the fixes are pushed", commits=1, reviews=1, cards=1)
    flawed = f"a = 1  # must_fix: {story.tag}"
    story.open_pull(Kind.PR_REVIEW, {"app.py": f"{flawed}\n# {story.tag}\n"})
    fixer(story.world, story.tag, edit(flawed, "a = round(2)"), then=fixed())
    await story.start(**review_request(fix=True, post=True))
    await story.approve(story.by_signal)


async def alert(story):
    """Its text holds one of Toban's own tokens."""
    story.expect(reason="high", posts=1, row=True)
    texts = {"likely_cause": f"It is {story.tag}.", "next_step": "Revert it."}
    report = call("report", severity="high", evidence=["app.py:1"], **texts)
    story.world.model.on(
        "first responder", story.tag, replies=[call("read", file_path="app.py"), report]
    )
    message = bots.datadog(f"Errors in {story.tag}", f"Sent {story.stage.sim.notion.token}")
    story.thread = story.slack.post(story.stage.alerts, story.slack.app("datadog"), message)

    async def its_task():
        listed = story.stage.client.list_workflows(f"WorkflowType = '{Kind.ALERT_TRIAGE}'")
        async for each in listed:
            if story.tag in (await read_status(each)).title:
                return each.id
        return None

    story.task_id = await eventually(its_task)


async def flaky_ci(story):
    story.expect(None, reruns=1)
    story.open_pull(None, {"flaky": story.tag})
    book, ref = await _watch(story)
    began_in = story.stage.steady.format

    async def green_again():
        if story.stage.steady.format != began_in:  # A look that was ended has noted nothing.
            runs = (
                run for run in story.repo.checks.workflow_runs if run.sha == story.pull.head_sha
            )
            return any(run.attempt > 1 for run in runs)
        return "green" in [each.event for each in (await book.journal(ref)).notices]

    await eventually(green_again)
    story.pull.close()


async def broken_ci(story):
    story.expect(reason="fixed", commits=1, reruns=1)
    story.open_pull(Kind.CI_FIX, {"app.py": f"# {story.tag} is red.\n"})
    story.script(edit("is red", "is green"), call("report", summary="Done.", commit_message="Fix"))
    await _watch(story)
    await story.until(lambda _: False)
    story.pull.close()


async def _watch(story):
    book = WatchBook(story.world.store, story.world.settings)
    ref = PullRequestRef.parse(story.pull.url)

    async def entered():
        await book.enter(ref, WatchEntry.NAMED)
        return book, ref

    return await eventually(entered)


async def routine(story):
    story.expect(reason="reported", posts=1)
    (notes := story.stage.root / story.tag).write_text("News")
    reading = call("read", file_path="app.py")
    story.world.model.on(ROUTINE, story.tag, replies=[reading, said("All is well.")])
    probes = {"probe_file": str(notes), "probe_commit": True, "probe_command": "cat app.py"}
    await story.start(_routine(story, prompt=f"See {story.tag}", repo=story.world.slug, **probes))


async def digest(story):
    story.expect(reason="reported", posts=1)
    story.world.repo.open_issue("On fire", labels=["P0"])
    await story.start(_routine(story, digest=True, repo=story.world.slug))


async def log_patrol(story):
    story.expect(reason="first look")
    (log := story.stage.root / story.tag).write_text("ERROR old\n")
    await story.start(_routine(story, logs=[str(log)]))


async def routine_that_pauses_itself(story):
    story.expect(Status.SKIPPED, "404", posts=1)
    request = _routine(story, prompt=story.tag, repo="acme/gone", pause_after_failures=1)
    schedule = Recurring(f"routine/{story.tag}", timedelta(days=30), request.kind.value, request)

    async def scheduled():
        await ensure_schedule(story.stage.client, request.settings, schedule)
        return True

    await eventually(scheduled)
    await story.start(request)


def _routine(story, settings=None, report_to="#ops", **fields):
    written = ScheduleSettings(cadence="1d", time_zone="UTC", report_to=report_to, **fields)
    settings = settings or story.world.settings
    with redirect_stderr(StringIO()):
        request, _ = plan(
            story.tag, written, settings, origin=Origin.COMMAND, here=story.stage.root
        )
    return request


async def stuck_row(story):
    """In progress with no workflow, which reconcile fixes."""
    story.expect(None, row=True)
    queue, world = story.stage.queue, story.world
    row = {"title": story.tag, "status": "in_progress", "scope": world.scope}
    page = queue.notion.add_row(queue.board, row | {"repository": world.slug})
    await eventually(lambda: queue.notion.row(page)["status"] == "skipped")


async def trusted_suggestion(story):
    story.expect(**_A_FIX, row=True)
    story.open_pull().threads[0].comments[0].body = f"```suggestion\n    TAG = '{story.tag}'\n```"
    story.announce()
    await story.approve_if_faults_made_it_ask()


async def verified(story):
    """The extra run shows that no test runs the fix, so the agent is asked for one."""
    story.expect(**_A_FIX)
    story.repo = story.stage.trusting
    story.open_pull(files=evidence.FILES)
    story.script(evidence.UNTESTED, answered(), evidence.new_test(0), answered())
    await story.start()
    await story.approve_if_faults_made_it_ask()


async def ordered(story):
    story.expect(reason="opened", commits=1, pulls=1)
    story.repo = story.stage.trusting
    story.script(call("run", command="rm legacy.py"), changed(title=story.tag))
    await story.start(instruction=f"Remove {story.tag}, the legacy export", asker=THE_OWNER)
    await story.approve_if_faults_made_it_ask()
    is_draft = all(each.draft for each in story.opened_pulls())
    story.require(is_draft or story.asked_instead, "its pull request is no draft")


async def asked_in_slack(story):
    """A word in the same thread sends the diff back."""
    story.expect(**_A_FIX, cards=2, posts=1, reactions=2, row=True)
    pull, word = story.open_pull(), f"Round {story.tag} to cents instead"
    story.script(FIX_LOGIC, answered(), edit("(prices))", "(prices), 2)"), answered())
    await asyncio.sleep(READ_LAG)
    story.thread = story.say(story.stage.dev, f"<{pull.url}>")
    if await story.asked():
        story.say(story.thread, word)
        await story.until(lambda now: now.approval and now.approval.number > 1)
        await story.approve(story.by_signal)
    asked = (each.request for each in story.world.model.answered)
    heard = max((each.last_user_text.count(word) for each in asked), default=0)
    story.require(heard == 1, f"the agent heard the word {heard} times")


async def flake_after_a_push(story):
    """The agent takes the failure for a flake, and asks for a rerun."""
    story.expect(**_A_FIX, reruns=1)
    story.open_pull(files={"app.py": f"{APP}# {story.tag}\n", "shaky": ""})
    answers = [{"id": "F1", "outcome": "fixed", "reply": "Done."}]
    rerun = call("report", summary="A flake.", commit_message="", rerun=True, answers=answers)
    story.script(FIX_TYPO, answered(), rerun)
    await story.start()


async def red_dependency_update(story):
    """Nobody watches it: the setting `dependency_bots` finds it."""
    story.expect(reason="fixed", commits=1, reruns=1, cards=1)
    files = {"app.py": f"# {story.tag} is red.\n"}
    story.script(edit("is red", "is green"), call("report", summary="Done.", commit_message="Fix"))
    story.open_pull(Kind.CI_FIX, files, author="dependabot[bot]", body="Release notes")
    await story.approve(story.by_signal)


async def full_window(story):
    """The second conversation opens with a recap, which shows the patch."""
    story.expect(**_A_FIX)
    story.open_pull()
    story.script(FIX_TYPO, NOISY, FILLS_THE_WINDOW)
    story.world.model.on(EDITOR, story.tag, "+    # Add up the prices.", replies=[answered()])
    await story.start()


async def learned_on_a_schedule(story):
    """The rule has the words by which the judge knows a change that needs approval."""
    story.expect(reason="opened", commits=1, pulls=1, cards=1)
    story.use_own_repo("learning", {"AGENTS.md": "# Shop\n\n- Write tests first.\n"})
    slug, remark = story.repo.slug, f"Amounts are whole cents in {story.tag}, never floats."
    for branch in ("first", "second"):
        story.repo.open_pull(branch, {"app.py": APP}).comment_on_line("mika", "app.py", 2, remark)
    propose(story.world, ("rule", "Pass every amount through `round()`.", remark))
    settings = story.settings_with(repos={slug: {"checks": {"unit": "true"}, "ci": False}})
    routine = _routine(story, settings, learn=True, repo=slug, report_to=TERMINAL)
    await story.start(routine)
    story.started_by, story.task_id = story.task_id, f"{Kind.LEARN}/{slug}/rules"
    await story.approve(story.by_signal)


async def repaired_settings(story):
    """As `toban doctor --fix` asks for it. It is no task."""
    story.expect(None)
    world, check = story.world, "test -d data"
    settings = story.settings_with(repos={world.slug: {"checks": {"unit": check}}})
    world.model.on(REPAIRER, then=proposal(setup=["mkdir data"]))
    workspace = Workspace(
        name=f"doctor/{story.tag}",
        store_prefix="doctor",
        source=world.repo.clone_url,
        commit=world.repo.sha("main"),
        rules_commit=world.repo.sha("main"),
        repo=settings.repos[world.slug].but(setup_network=False),
        sandbox=settings.sandbox,
    )
    failed = Tried(name="unit", command=check, failure="exit code 1")
    request = RepairRequest(task=world.request(), trial=Trial(workspace=workspace, runs=(failed,)))
    run = partial(story.stage.client.execute_workflow, REPAIR_WORKFLOW, request, result_type=Repair)
    repair = await run(id=story.tag, task_queue=settings.task_queue)
    if repair.stopped:  # It gives up after three failed attempts, and its owner asks again.
        repair = await run(id=f"{story.tag}-again", task_queue=settings.task_queue)
    story.require(repair.repo and not repair.stopped, f"no repair: {repair.stopped}")


async def mixed_round(story):
    """A suggestion, a typo, a change of logic and a question take one decision and one push."""
    story.expect(reason="3 fixed, 1 answered", commits=2, pushes=1, replies=4, cards=1, row=True)
    pull = story.open_pull()
    first = pull.threads[0].comments[0]
    first.body = f"Typo: prcies, {story.tag}"
    more = {3: "Round it.", 4: f"```suggestion\n# For {story.tag}.\n```", 1: "Who calls this?"}
    for line, text in more.items():
        said = pull.comment_on_line("mika", "app.py", line, text).comments[0]
        said.created_at = said.updated_at = first.created_at
    answers = [
        {"id": name, "outcome": outcome, "reply": f"About {name}."}
        for name, outcome in (("F1", "fixed"), ("F2", "fixed"), ("F4", "answered"))
    ]
    report = call("report", summary="Done.", commit_message="Round the total", answers=answers)
    story.script(FIX_TYPO, FIX_LOGIC, report)
    story.announce()
    await story.approve(story.by_signal)


async def conflict_and_a_word(story):
    """The base's commit counts as pushed too."""
    story.expect(reason="merged", commits=2, cards=2)
    repo, base = story.world.repo, f"base-{story.number}"
    repo.commit(base, {"n.py": "N = 1\n"})
    story.open_pull(Kind.BRANCH_UPDATE, {"n.py": f"N = 2  # {story.tag}\n"}, base=base)
    repo.commit(base, {"n.py": "N = 3\n"}, author="mika")
    merged = call("report", summary="Both.", commit_message="Merge", gave_up=False)
    resolve = call("write", file_path="n.py", content=f"N = 4  # {story.tag}\n")
    story.script(resolve, merged, edit("4", "round(5)", "n.py"), merged)
    await story.start(kind=Kind.BRANCH_UPDATE, then=(Kind.REVIEW_FIX,))
    await story.send_back("Five.")
    await story.approve(story.by_signal)


async def command_in_a_comment(story):
    """The owner's two comments are the command and its answer."""
    story.expect(reason="pushed", commits=1, comments=2, row=True)
    pull = story.open_pull(None)
    story.script(FIX_TYPO, call("report", summary="Done.", commit_message="Fix a typo"))
    comment = pull.comment(OWNER, f"/toban fix the typo of {story.tag}")
    story.task_id = f"{Kind.REVIEW_FIX}/{story.world.slug}/{pull.number}-c{comment.id}"


async def taken_over(story):
    story.expect(reason="your own version", replies=1, cards=2)
    pull = story.open_pull()
    story.script(FIX_LOGIC, answered())
    await story.start()
    if await story.asked():
        story.human_commits.append(pull.push(OWNER, {"app.py": f"# {story.tag}\nA = 1\n"}))
        await story.until(lambda now: now.approval and now.approval.subject == "replies")
        await story.approve(story.by_signal)


async def resumed(story):
    """From a run of which nothing is left."""
    story.expect(**_A_FIX)
    story.open_pull()
    story.script(FIX_TYPO, answered())
    await story.start(resume=Resume(store_prefix="tasks/gone", told="Go on."))


async def ci_despite_the_settings(story):
    story.expect(**_A_FIX)
    story.open_pull()
    story.script(FIX_TYPO, answered())
    await story.start(settings=story.settings_with(repos={story.world.slug: {"ci": False}}))


async def automated(story):
    story.expect(**_A_FIX, row=True)
    story.script(FIX_TYPO, answered())
    request, world = story.world.request(story.open_pull()), story.world
    story.task_id = request.task_id
    trigger = Trigger.asking_for(request, [f"automate/{story.tag}"], story.tag, story.pull.url)
    await asyncio.sleep(READ_LAG)
    look = LookRequest(settings=world.settings, at="command", triggers=[trigger])
    await story.stage.run_pass("collect", look, story.tag)


async def proved_review(story):
    story.expect(reason="posted", reviews=1, findings=1)
    story.open_pull(Kind.PR_REVIEW, {"app.py": f"a = 1  # must_fix: {story.tag}\n"}, author="mika")
    tests = [{"id": "F1", "path": "proof.sh", "content": "false", "command": "sh proof.sh"}]
    story.world.model.on(
        read_prompt(Prompt(name="review/prover")), story.tag, then=call("report", tests=tests)
    )
    await story.start(**review_request(post=True, prove=True))


async def local_change(story):
    """In a repository on the steady disk, with no remote. Its changelog has the rules read again."""
    story.expect(reason="the branch", commits=1)
    files = {"app.py": APP, "CHANGELOG.md": "# Changelog\n"}
    story.local = make_repo(story.stage.root / story.tag, files)
    story.script(FIX_TYPO, changed())
    repository = Repository(path=str(story.local), disk=disk_id(story.stage.steady.home))
    settings = story.settings_with(repos={str(story.local): {"checks": {"unit": CHECK}}})
    base = git(story.local, "rev-parse", "HEAD")
    await story.start(repository=repository, instruction=story.tag, base=base, settings=settings)


async def heard_by_webhook(story):
    """From the workflow that the endpoint starts."""
    story.expect(**_A_FIX, row=True)
    story.script(FIX_TYPO, answered())
    pull = story.open_pull(None)
    pull.comment_on_line("mika", "app.py", 2, f"Please see to {story.tag}.")
    story.task_id = f"{Kind.REVIEW_FIX}/{story.world.slug}/{pull.number}"
    delivery = Delivery(action="created", pull_request={"html_url": pull.url})
    hint = delivery.hint("pull_request_review_comment", time.time())
    wake = LookRequest(settings=story.world.settings, at="webhook", hints=[hint])
    await story.stage.run_pass("collect", wake, story.tag)


EVERYDAY = (
    trusted_suggestion,
    verified,
    ordered,
    asked_in_slack,
    mixed_round,
    conflict_and_a_word,
    low_risk,
    approved_by_button,
    approved_by_signal,
    never_approved,
    withdrawn_on_the_board,
    high_risk,
    overtaken_by_a_person,
    red_ci,
    change_with_review_bots,
    review_posted,
    review_approves,
    fix_loop,
    alert,
    broken_ci,
    routine,
)
RARE = (
    learned_on_a_schedule,
    red_dependency_update,
    flake_after_a_push,
    full_window,
    local_change,
    heard_by_webhook,
    command_in_a_comment,
    taken_over,
    resumed,
    ci_despite_the_settings,
    automated,
    proved_review,
    held_review_revised,
    flaky_ci,
    stuck_row,
    found_on_github,
    edited_by_claude_code,
    digest,
    log_patrol,
    routine_that_pauses_itself,
)
ALL = EVERYDAY + RARE
