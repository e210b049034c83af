"""Reading CI: check runs, commit statuses, workflow runs and the branch's rules."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

from temporalio import activity

from activities.contracts.ci import Ci, CiQuery
from activities.github.client import GitHubClient, Json, Query
from activities.github.errors import Refused, ignore_refusal
from activities.secrets import redact
from activities.store import Store
from domain.ci import CiLook, CiSigns, Verdict
from domain.ci.blame import Blame, Diagnosis, beyond_the_base, blame, failed_checks, last_run
from domain.ci.facts import CiCheckRun, CiFacts, CommitStatus, RequiredCheck, WorkflowRun
from domain.ci.verdict import Check, judge, shows_ci
from domain.github.repository import PullRequestRef
from domain.stored import Stored
from domain.text.excerpt import clip, excerpt, plain_log

_LOG_BYTES = 8 * 2**20
# For a moment after a push to a fork, the base repository does not know the commit.
_UNKNOWN_COMMIT = 422
_LOGS_READ = 8
_BASE_COMMITS = 3
_RECENT = 3
_FAILURES_NAMED = 50
_ALL_EXCERPTS = 24_000
_ONE_EXCERPT = 8_000
_UNREAD = "No more could be read:"
_ALSO_ON_BASE = "This check fails on the base branch too. Only these failures are new here:"
_OUT_OF_TIME = "exceeded the maximum execution time"

FirstT = TypeVar("FirstT")
SecondT = TypeVar("SecondT")


@dataclass
class CiActivities(Ci):
    client: GitHubClient
    store: Store

    @activity.defn
    async def look_at_ci(self, query: CiQuery) -> CiLook:
        glance = None
        if query.glance:
            slug = query.pull_request.slug
            glance = await read_check_runs(self.client, slug, query.sha, query.ignored)
            if (look := judge(glance)).verdict is Verdict.PENDING:
                return look
        return judge(await self._facts(query, glance))

    @activity.defn
    async def find_ci(self, query: CiQuery) -> CiSigns:
        ref = query.pull_request
        listed = await self.client.get_all(f"/repos/{ref.slug}/pulls/{ref.number}/commits")
        earlier = [commit["sha"] for commit in listed if commit["sha"] != query.sha][-_RECENT:]
        # A token that may not read CI leaves only the owner's word that there is none.
        with suppress(Refused):
            if await _any_shows_ci(self.client, ref.slug, [*earlier, query.sha], query.ignored):
                return CiSigns.ON_THIS_PULL_REQUEST
            signs = await read_ci_signs(self.client, ref.slug, query.ignored, ref.number)
            if signs is CiSigns.ELSEWHERE or not earlier:
                return signs
        return CiSigns.NONE

    @activity.defn
    async def read_ci_failures(self, query: CiQuery) -> Stored | None:
        slug = query.pull_request.slug
        failed = failed_checks(await self._with_timeouts(slug, await self._facts(query)))
        excerpts = await self._excerpts(slug, failed)
        return await self._keep_log(query, list(zip(failed, excerpts, strict=True)))

    @activity.defn
    async def diagnose_ci(self, query: CiQuery) -> Diagnosis:
        slug = query.pull_request.slug
        pull = await self.client.get(f"/repos/{slug}/pulls/{query.pull_request.number}")
        facts = await read_commit_facts(self.client, slug, query.sha, query.ignored)
        facts = await self._with_timeouts(slug, facts)
        failed = failed_checks(facts)
        base = await self._base_history(slug, pull["base"]["ref"], failed)
        failures, own = [], []
        for check, text in zip(failed, await self._excerpts(slug, failed), strict=True):
            new = await self._new_failures(slug, check, base) if text else ""
            failures.append(found := blame(check, new or text, facts, () if new else base))
            if found.blame is not Blame.BASE:
                own.append((check, f"{text}\n\n{_ALSO_ON_BASE}\n{new}" if new else text))
        return Diagnosis(
            failures=tuple(failures[:_FAILURES_NAMED]), log=await self._keep_log(query, own)
        )

    async def _new_failures(self, slug: str, check: Check, base: list[CiFacts]) -> str:
        """Empty unless the check fails on the base too, and the two logs show more failures here."""
        there = last_run(check.name, base)
        if not there or there.state is not Verdict.FAILED:
            return ""
        said = [await self._what_it_said(slug, each) for each in (check, there)]
        if not all(log.strip() and _UNREAD not in log for log in said):
            return ""
        new = await asyncio.to_thread(lambda: beyond_the_base(*map(plain_log, said)))
        return _digest("\n".join(new), _ONE_EXCERPT // 4) if new else ""

    async def _base_history(self, slug: str, base: str, failed: list[Check]) -> list[CiFacts]:
        """Newest first, and only as far back as it takes: CI may still run on the tip."""
        history: list[CiFacts] = []
        query: Query = {"sha": base, "per_page": _BASE_COMMITS}
        for commit in await self.client.get(f"/repos/{slug}/commits", query) if failed else ():
            facts = await read_commit_facts(self.client, slug, commit["sha"])
            history.append(await self._with_timeouts(slug, facts))
            if all(last_run(check.name, history) for check in failed):
                break
        return history

    async def _with_timeouts(self, slug: str, facts: CiFacts) -> CiFacts:
        """Actions calls a job that ran out of time `cancelled`. Only an annotation tells."""
        jobs = [check.source for check in failed_checks(facts) if check.detail == "cancelled"]
        late = set[int]()
        for job in jobs[:_FAILURES_NAMED]:
            if isinstance(job, CiCheckRun) and job.is_actions_job:
                with suppress(Refused):
                    if any(_OUT_OF_TIME in note for note in await self._annotations(slug, job)):
                        late.add(job.id)
        check_runs = tuple(
            run.model_copy(update={"conclusion": "timed_out"}) if run.id in late else run
            for run in facts.check_runs
        )
        return facts.model_copy(update={"check_runs": check_runs})

    async def _annotations(self, slug: str, run: CiCheckRun) -> list[str]:
        path = f"/repos/{slug}/check-runs/{run.id}/annotations"
        return list(map(_annotation, await self.client.get(path, {"per_page": 100})))

    async def _excerpts(self, slug: str, failed: list[Check]) -> list[str]:
        """One for each check. Beyond the first few they are empty."""
        excerpts = []
        for check in failed[:_LOGS_READ]:
            limit = min(_ONE_EXCERPT, _ALL_EXCERPTS // len(failed[:_LOGS_READ]))
            said = await self._what_it_said(slug, check)
            excerpts.append(await asyncio.to_thread(_digest, said, limit))
        return excerpts + [""] * len(failed[_LOGS_READ:])

    async def _keep_log(self, query: CiQuery, said: list[tuple[Check, str]]) -> Stored | None:
        if not said:
            return None
        sections = [f"{_heading(check)}\n{text}".rstrip() for check, text in said[:_FAILURES_NAMED]]
        if len(said) > _FAILURES_NAMED:
            sections.append(f"{len(said) - _FAILURES_NAMED} more checks did not pass.")
        return await self.store.keep(query.store_prefix, "\n\n".join(sections))

    async def _facts(self, query: CiQuery, glance: CiFacts | None = None) -> CiFacts:
        return await read_ci_facts(
            self.client, query.pull_request, query.sha, query.required, query.ignored, glance
        )

    async def _what_it_said(self, slug: str, check: Check) -> str:
        source = check.source
        if isinstance(source, CommitStatus):
            return source.description
        if not isinstance(source, CiCheckRun):
            return "The workflow run ended this way although no job did. Its file may be invalid."
        said = [source.output]
        try:
            if source.is_actions_job:
                path = f"/repos/{slug}/actions/jobs/{source.id}/logs"
                said.append(await self.client.download_end(path, _LOG_BYTES))
            else:
                said += await self._annotations(slug, source)
        except Refused as refusal:
            said.append(f"{_UNREAD} {refusal.message}")
        return "\n".join(said)


async def read_ci_signs(
    client: GitHubClient, slug: str, ignored: tuple[str, ...] = (), besides: int | None = None
) -> CiSigns:
    """From the newest pull requests, `besides` one, and the newest commits of the default branch."""
    pulls, commits = await _both(
        client.get(f"/repos/{slug}/pulls", {"state": "all", "per_page": _RECENT + 1}),
        client.get(f"/repos/{slug}/commits", {"per_page": _RECENT}),
    )
    heads = [pull["head"] for pull in pulls if pull["number"] != besides]
    if await _any_shows_ci(client, slug, (each["sha"] for each in (*heads, *commits)), ignored):
        return CiSigns.ELSEWHERE
    return CiSigns.NONE if heads else CiSigns.NO_PULL_REQUEST_YET


async def _any_shows_ci(
    client: GitHubClient, slug: str, shas: Iterable[str], ignored: tuple[str, ...]
) -> bool:
    for sha in dict.fromkeys(shas):
        # Statuses first: a token that is refused the check runs may still read these.
        statuses = tuple(map(_status, await _reports(client, slug, sha, "status", "statuses")))
        if shows_ci(CiFacts(sha=sha, head_sha=sha, statuses=statuses, ignored=ignored)):
            return True
        glance = await read_check_runs(client, slug, sha, ignored)
        if glance.check_runs and shows_ci(
            await read_commit_facts(client, slug, sha, ignored, glance)
        ):
            return True
    return False


async def read_ci_facts(
    client: GitHubClient,
    ref: PullRequestRef,
    sha: str | None = None,
    required: tuple[str, ...] = (),
    ignored: tuple[str, ...] = (),
    glance: CiFacts | None = None,
) -> CiFacts:
    """Everything about one commit, by default the pull request's head."""
    repo = f"/repos/{ref.slug}"
    pull: Json = {} if sha else await client.get(f"{repo}/pulls/{ref.number}")

    async def read_rules() -> list[RequiredCheck]:
        pull.update(pull or await client.get(f"{repo}/pulls/{ref.number}"))
        return await _required_checks(client, repo, pull["base"]["ref"])

    facts, by_rules = await _both(
        read_commit_facts(client, ref.slug, sha or pull["head"]["sha"], ignored, glance),
        read_rules(),
    )
    needed = (*by_rules, *(RequiredCheck(name=name) for name in required))
    return in_pull_request(facts, pull).model_copy(update={"required": needed})


def in_pull_request(facts: CiFacts, pull: Json) -> CiFacts:
    return facts.model_copy(
        update={
            "head_sha": pull["head"]["sha"],
            "mergeable": pull.get("mergeable"),
            "closed": pull["state"] != "open",
        }
    )


async def read_commit_facts(
    client: GitHubClient,
    slug: str,
    sha: str,
    ignored: tuple[str, ...] = (),
    glance: CiFacts | None = None,
) -> CiFacts:
    """What has reported on a commit, whatever branch or pull request it is in.

    `glance` has the check runs, if they were read just now.
    """
    path = f"/repos/{slug}/actions/runs"

    async def read_runs() -> CiFacts:
        facts = glance or await read_check_runs(client, slug, sha, ignored)
        # After the check runs, so that the run behind each of them is known.
        with ignore_refusal(404):  # an Enterprise Server without Actions
            runs = await client.get_all(path, {"head_sha": sha}, under="workflow_runs")
            return facts.model_copy(update={"workflow_runs": tuple(map(_workflow_run, runs))})
        return facts

    # The combined state is `pending` when there is no status at all, so only the list is used.
    facts, statuses = await _both(read_runs(), _reports(client, slug, sha, "status", "statuses"))
    return facts.model_copy(update={"statuses": tuple(map(_status, statuses))})


async def read_check_runs(
    client: GitHubClient, slug: str, sha: str, ignored: tuple[str, ...]
) -> CiFacts:
    """One call, which can show that CI is not over, but never that it has passed."""
    runs = await _reports(client, slug, sha, "check-runs", "check_runs")
    return CiFacts(sha=sha, head_sha=sha, check_runs=tuple(map(_check_run, runs)), ignored=ignored)


async def _reports(client: GitHubClient, slug: str, sha: str, kind: str, under: str) -> list[Json]:
    with ignore_refusal(_UNKNOWN_COMMIT):
        return await client.get_all(f"/repos/{slug}/commits/{sha}/{kind}", under=under)
    return []


async def _both(first: Awaitable[FirstT], second: Awaitable[SecondT]) -> tuple[FirstT, SecondT]:
    """Side by side. If both fail, the first gives the cause, whichever was quicker.

    Check runs go first: where a token is refused them, no added permission would help.
    """
    one, other = await asyncio.gather(first, second, return_exceptions=True)
    if isinstance(one, BaseException):
        raise one
    if isinstance(other, BaseException):
        raise other
    return one, other


async def _required_checks(client: GitHubClient, repo: str, base: str) -> list[RequiredCheck]:
    branch = quote(base)
    required: list[RequiredCheck] = []
    with ignore_refusal(404):  # the base of a closed pull request may be gone
        required += _required_classically(await client.get(f"{repo}/branches/{branch}"))
    with ignore_refusal(403, 404):  # a plan or a server without rulesets
        required += _required_by_rulesets(await client.get_all(f"{repo}/rules/branches/{branch}"))
    return required


def _required_classically(branch: Json) -> Iterator[RequiredCheck]:
    rule = (branch.get("protection") or {}).get("required_status_checks") or {}
    if rule.get("enforcement_level") == "off":
        return
    apps = {check["context"]: check.get("app_id") for check in rule.get("checks", ())}
    for name in dict.fromkeys([*rule.get("contexts", ()), *apps]):
        yield RequiredCheck(name=name, app_id=None if apps.get(name) == -1 else apps.get(name))


def _required_by_rulesets(rules: list[Json]) -> Iterator[RequiredCheck]:
    for rule in rules:
        if rule["type"] == "required_status_checks":
            for check in rule["parameters"]["required_status_checks"]:
                yield RequiredCheck(name=check["context"], app_id=check.get("integration_id"))


def _check_run(run: Json) -> CiCheckRun:
    app, output = run.get("app") or {}, run.get("output") or {}
    return CiCheckRun(
        id=run["id"],
        name=redact(run["name"]),
        status=run["status"],
        conclusion=run.get("conclusion"),
        suite_id=(run.get("check_suite") or {}).get("id"),
        app_id=app.get("id"),
        is_actions_job=app.get("slug") == "github-actions",
        completed_at=run.get("completed_at"),
        url=run.get("html_url") or "",
        output="\n".join(filter(None, map(output.get, ("title", "summary", "text")))),
    )


def _status(status: Json) -> CommitStatus:
    return CommitStatus(
        context=redact(status["context"]),
        state=status["state"],
        description=status.get("description") or "",
        url=redact(status.get("target_url") or ""),
    )


def _workflow_run(run: Json) -> WorkflowRun:
    return WorkflowRun(
        id=run["id"],
        workflow_id=run["workflow_id"],
        name=redact(run.get("name") or run["path"]),
        event=run["event"],
        status=run["status"] or "queued",
        conclusion=run.get("conclusion"),
        suite_id=run.get("check_suite_id"),
        attempt=run.get("run_attempt", 1),
        started_at=run.get("run_started_at"),
        url=run.get("html_url") or "",
    )


def _annotation(note: Json) -> str:
    return f"{note['path']}:{note['start_line']}: {note['annotation_level']}: {note['message']}"


def _heading(check: Check) -> str:
    return clip(f"## {check.name} ({check.detail})\n{check.url}".strip(), 500)


def _digest(said: str, limit: int) -> str:
    # In this order, neither a colour code nor a cut can split a secret before it is found.
    return excerpt(redact(plain_log(said)), limit) or "It gave no details."
