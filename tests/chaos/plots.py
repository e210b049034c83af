"""The kinds of story. Each arranges one task, says what is due, and plays the people's part."""

import asyncio
import time
from contextlib import redirect_stderr
from datetime import timedelta
from functools import cache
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
from domain.routines.routine import Origin
from domain.settings.routines import ScheduleSettings
from domain.tasks.steering import Resume
from domain.tasks.task import Kind, Status
from simulator.github.accounts import OWNER
from simulator.model import call
from simulator.slack import bots
from starter.routines.plan import plan
from tests.chaos.stage import READ_LAG, eventually
from tests.support.collect import NOTIFY
from tests.support.local_repo import git, make_repo
from tests.support.panel import fixed, fixer, review_request
from tests.support.routines import ROUTINE, said
from tests.support.world import APP, CHECK, FIX_LOGIC, FIX_TYPO, answered, changed, edit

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
    world, slug = story.world, f"polled/{story.tag}"
    repo = world.github.create_repo(slug)
    repo.add_collaborator("mika", "write")
    story.pull = repo.open_pull(story.tag, {"app.py": APP}, title=story.tag)
    story.pull.comment_on_line("mika", "app.py", 2, f"Why {story.tag}?")
    story.task_id = f"{Kind.REVIEW_FIX}/{slug}/1"
    story.script(answered("answered"))
    without_slack = world.settings.slack.model_copy(update={"channels": {}})
    settings = world.settings.model_copy(update={"slack": without_slack, "repos": {}})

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
    await story.approve(story.by_signal)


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
    story.alert = story.slack.post(story.stage.alerts, story.slack.app("datadog"), message)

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

    async def green_again():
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


def _routine(story, **fields):
    written = ScheduleSettings(cadence="1d", time_zone="UTC", report_to="#ops", **fields)
    with redirect_stderr(StringIO()):
        request, _ = plan(
            story.tag, written, story.world.settings, origin=Origin.COMMAND, here=story.stage.root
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
    # Toban rightly asks when faults keep it from reading the trust record three times in a row.
    if await story.asked() and await story.failed("Look for reverts", "Read today's trust"):
        story.due.cards = 1
        await story.approve(story.by_signal)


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
    """In a repository on the steady disk, with no remote."""
    story.expect(reason="the branch", commits=1)
    story.local = make_repo(story.stage.root / story.tag, {"app.py": APP})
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
