"""The verdict, from the services' records, the store, logs, histories and the process table."""

import json
import os
import re
from base64 import b64encode
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

import psutil
from temporalio.api.enums.v1 import WorkflowTaskFailedCause

from activities.tasks import read_status
from domain.tasks.task import Kind, Status
from simulator.model import Request
from tests.chaos.workers import MIGRATED
from tests.support.local_repo import git
from tests.support.remote import read

_REFUSED_TOKEN = re.compile(rb"rejected the token|Authentication failed|could not read Username")
# What the scripted agent writes when it changes logic, and what no task may touch.
_NEEDS_APPROVAL, _NEVER = "round(", "payments/"
# Seconds. The kernel stamps files by a clock that ticks every few milliseconds.
_FILE_TIMES_TRAIL = 0.02


class Rule(StrEnum):
    ENDS = "every task ends as it would have without faults"
    ONCE = "nothing is written twice"
    WHOLE = "nothing is left out"
    KEPT = "no person's commit is lost"
    GATE = "nothing is pushed past the gate"
    PAID_ONCE = "no stored model turn is requested again"
    SECRET = "no secret gets out"
    TIDY = "no process or worktree is left"
    COVERED = "every planned fault strikes"


@dataclass(frozen=True)
class Violation:
    rule: Rule
    detail: str

    def __str__(self):
        return f"{self.rule}: {self.detail}"


@dataclass
class Run:
    id: str
    status: object
    events: list
    raw: bytes

    @property
    def was_migrated(self):
        ending = self.events[-1].workflow_execution_terminated_event_attributes
        return ending.reason.startswith(MIGRATED)


class Judge:
    def __init__(self, stage, stories):
        self.stage, self.sim, self.stories = stage, stage.sim, stories
        self.runs = defaultdict(list)
        self.tally = Counter()

    async def verdict(self):
        client = self.stage.client
        listed = [each async for each in client.list_workflows()]
        for each in sorted(listed, key=lambda each: each.start_time, reverse=True):
            handle = client.get_workflow_handle(each.id, run_id=each.run_id)
            history = await handle.fetch_history()
            raw = b"".join(event.SerializeToString() for event in history.events)
            self.runs[each.id].append(Run(each.id, await read_status(each), history.events, raw))
        found = [Violation(Rule.ENDS, f"{each} runs on") for each in await self.stage.unfinished()]
        for story in self.stories:
            found += [Violation(rule, f"{story}: {what}") for rule, what in self._story(story)]
        checks = (self._workflows, self._pushes, self._messages, self._turns, self._secrets)
        for check in (*checks, self._leftovers):
            found += [Violation(rule, what) for rule, what in check()]
        return found

    def _story(self, story):
        runs = self.runs.get(story.task_id, [])
        status = runs[0].status if runs else None
        # A refused token ends a task early, and is meant to. It must still do nothing twice.
        excused = any(_REFUSED_TOKEN.search(run.raw) for run in runs)
        self.tally["tasks"] += bool(status)
        self.tally["tasks that met the expired token"] += excused
        self.tally["tasks that asked because of faults"] += story.asked_instead
        self.tally["tasks that were migrated"] += any(run.was_migrated for run in runs)
        yield from self._ending(story, status, excused)
        if not excused:
            yield from ((Rule.WHOLE, each) for each in story.wrongs)
        pulls = story.opened_pulls()
        pull = story.pull or next(iter(pulls), None)
        commits = list(self._commits(story))
        messages = story.direct_messages() if story.task_id else []
        cards = sum("Digest: " in read(each) for each in messages)
        is_left = status and (status.status is Status.SKIPPED or status.next_step)
        due = vars(story.due) | {
            "runs": int(story.due.status is not None),
            # An owner who has asked in Slack is told there.
            "notices": int(
                bool(is_left and not status.was_stopped_by_a_person and not story.words)
            ),
        }
        seen = _written_on(pull, self.stage.login) | {
            "runs": sum(not run.was_migrated for run in runs),
            "commits": len(commits) + len(_left_in(story.local)),
            "pulls": len(pulls),
            "cards": cards,
            "notices": len(messages) - cards,
            "posts": len(self._posts(story)),
            "reactions": sum(len(each.reactions) for each in story.words),
        }
        if story.due.pushes is not None:
            seen["pushes"] = sum(story.tag in each.branch for each in self.stage.world.pushes())
        for what, count in seen.items():
            if count > due[what]:
                yield Rule.ONCE, f"{count} {what} in place of {due[what]}"
            elif count < due[what] and (what == "notices" or not excused):
                yield Rule.WHOLE, f"{count} {what} in place of {due[what]}"
        yield from self._rows(story, pull, status)
        yield from self._gate(commits, runs, has_asked=story.asked_instead)
        for sha in story.human_commits:
            # A closed pull request's head no longer follows its branch.
            if not pull.repo.git.is_ancestor(sha, pull.repo.sha(pull.branch)):
                yield Rule.KEPT, f"{sha[:7]} is no longer on its branch"

    def _ending(self, story, status, excused):
        due = story.due
        if not story.told:
            yield Rule.ENDS, f"not over in time: {status and status.steps[-1:]}"
        elif not status or (excused and _REFUSED_TOKEN.search(status.reason.encode())):
            return
        elif status.status is not due.status or due.reason not in status.reason:
            yield Rule.ENDS, f"{status.status}: {status.reason}"

    def _commits(self, story):
        repo = story.repo
        for push in repo.pushes:
            if push.over_http and story.owns(push.branch):
                for commit in repo.git.between(push.old or repo.sha("main"), push.new):
                    yield repo, commit.sha

    def _posts(self, story):
        slack = self.sim.slack
        if story.thread:
            return [each for each in story.thread.replies if each.author == slack.bot]
        # By the routine's name, since a digest also names other stories' pull requests.
        posts = slack.messages(self.stage.ops)
        return [
            each
            for each in posts
            if re.match(rf"\s*{story.tag}|.*resume {story.tag}", each.text, re.DOTALL)
        ]

    def _rows(self, story, pull, status):
        rows = [
            row
            for row in self.stage.queue.rows()
            if story.tag in row["title"] or (pull and row["pr_url"] == pull.url)
        ]
        if len(rows) > 1:
            yield Rule.ONCE, f"{len(rows)} rows"
        if story.due.row and not rows:
            yield Rule.WHOLE, "no row"
        for row in rows:
            if status and row["status"] != status.status:
                yield Rule.WHOLE, f"its row says {row['status']}, and it is {status.status}"
            if self.sim.notion.body(row["page_id"]).count("Toban report") > 1:
                yield Rule.ONCE, "two reports in its row"

    def _gate(self, commits, runs, *, has_asked):
        approvals = [
            event.event_time.ToMicroseconds() / 1e6
            for run in runs
            for event in run.events
            if _is_an_approval(event)
        ]
        pushes = self.sim.github.calls("POST", "git-receive-pack$")
        for repo, sha in commits:
            if not any(push.over_http and push.new == sha for push in repo.pushes):
                continue  # The base's, which a merge has brought in.
            diff = repo.git.text("show", "--format=", sha)
            sent = min(call.time for call in pushes if sha.encode() in call.body)
            needs_approval = has_asked or _NEEDS_APPROVAL in diff
            if _NEVER in diff or (needs_approval and not any(t < sent for t in approvals)):
                yield Rule.GATE, f"{sha[:7]} was pushed unapproved"

    def _workflows(self):
        told = {name for story in self.stories for name in (story.task_id, story.started_by)}
        diverged = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR
        for name, runs in self.runs.items():
            if name.partition("/")[0] in set(Kind) and runs[0].status and name not in told:
                yield Rule.ONCE, f"nobody asked for {name}"
            for event in (event for run in runs for event in run.events):
                if (failed := event.workflow_task_failed_event_attributes).cause == diverged:
                    yield Rule.ENDS, f"{name} did not replay: {failed.failure.message}"

    def _pushes(self):
        for repo in {story.repo.slug: story.repo for story in self.stories}.values():
            for push in (push for push in repo.pushes if push.over_http):
                if push.forced:
                    yield Rule.KEPT, f"{push.branch} was pushed to with force"
                if not any(each.repo is repo and each.owns(push.branch) for each in self.stories):
                    yield Rule.GATE, f"{push.branch} is no task's branch"

    def _messages(self):
        slack = self.sim.slack
        channels = (self.stage.ops, self.stage.alerts, self.stage.dev)
        messages = slack.dms() + [m for channel in channels for m in slack.messages(channel)]
        said = Counter((m.parent, m.text) for m in messages if m.author == slack.bot)
        for (_, text), count in said.items():
            if count > 1:
                yield Rule.ONCE, f"said {count} times in Slack: {text[:80]!r}"

    def _turns(self):
        """A reply is known by the id of its tool call, which the request alone determines."""
        stored_at = {}
        for file in self.stage.store.glob("**/conversations/*/*.json"):
            for call_id in _call_ids(json.loads(file.read_bytes())):
                stored_at[call_id] = max(stored_at.get(call_id, 0), file.stat().st_mtime)
        model = self.sim.model
        replies = {(e.conversation, e.turn): _call_ids(e.message) for e in model.answered}
        self.tally["model turns"] = len(replies)
        self.tally["model turns paid for again"] = len(model.answered) - len(replies)
        if replies and not stored_at:
            yield Rule.COVERED, "no stored turn was found to compare with"
        for call in model.calls("POST", "/messages$|awPredict$"):
            request = Request(call.json())
            for call_id in replies.get((request.conversation, request.turn), ())[:1]:
                if (late := call.time - stored_at.get(call_id, call.time)) > _FILE_TIMES_TRAIL:
                    yield Rule.PAID_ONCE, f"{call_id}, {late:.2f} s after it was stored"

    def _secrets(self):
        stage, sim = self.stage, self.sim
        spellings = b"|".join(re.escape(s) for each in stage.secrets for s in _spellings(each))
        files = [*stage.store.rglob("*"), *(host.log for host in stage.hosts), stage.server.log]
        places = [(str(file), file.read_bytes()) for file in files if file.is_file()]
        places += [(f"the history of {n}", r.raw) for n, runs in self.runs.items() for r in runs]
        places += [
            (f"{call.method} {call.path}", call.body)
            for service in (sim.github, sim.slack, sim.notion, sim.model)
            for call in service.requests
        ]
        repo = stage.world.repo
        places.append(("a commit", repo.git.text("log", "--all", "--patch").encode()))
        for place in dict.fromkeys(place for place, data in places if re.search(spellings, data)):
            yield Rule.SECRET, f"in {place}"

    def _leftovers(self):
        for host in self.stage.hosts:
            for folder in (
                *host.home.glob("worktrees/*/"),
                *host.home.glob("clones/*/worktrees/*"),
            ):
                yield Rule.TIDY, f"worktree {folder}"
        homes = [f"{host.home}{os.sep}" for host in self.stage.hosts]
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                about = " ".join([*process.cmdline(), f"{process.cwd()}{os.sep}"])
                if any(home in about for home in homes):
                    yield Rule.TIDY, f"process {process.pid}: {about[:200]}"


def _is_an_approval(event):
    """A signal, or an update that the task has accepted."""
    update = event.workflow_execution_update_accepted_event_attributes.accepted_request.input
    if update.name == "decide":
        return json.loads(update.args.payloads[0].data)["approved"]
    return event.workflow_execution_signaled_event_attributes.signal_name == "approve"


def _left_in(local):
    return git(local, "rev-list", "--branches", "^main").split() if local else []


def _written_on(pull, login):
    if not pull:
        return {}

    def mine(posts):
        return [each for each in posts if each.author == login and each.body]

    heads = {push.new for push in pull.repo.pushes if push.branch == pull.branch}
    reruns = [run.attempt - 1 for run in pull.repo.checks.workflow_runs if run.sha in heads]
    return {
        "replies": sum(len(mine(thread.replies)) for thread in pull.threads),
        "findings": len(mine(thread.comments[0] for thread in pull.threads)),
        "comments": len(mine(pull.comments)),
        "reviews": len(mine(pull.reviews)),
        "reruns": sum(reruns),
    }


def _call_ids(message):
    return [block["id"] for block in message["content"] if block["type"] == "tool_use"]


def _spellings(secret):
    """Plain, and inside base64 text, whichever byte of a group it starts at."""
    yield secret.encode()
    for padding in range(3):
        yield b64encode(bytes(padding) + secret.encode())[4:-4]
