"""Whether a reviewer's first request holds the lines that a later fix changed, and at what cost.

`python -m benchmarks.context CLONE...`. `data/context.json` holds the pairs, and gains a new clone's.
"""

import argparse
import asyncio
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from activities.git.runner import TIMELESS, Git, GitError
from benchmarks.pairs import find_pairs, needed_lines
from benchmarks.reviews import input_cost
from benchmarks.rig import open_rig
from simulator.model.request import count_tokens
from tests.support.environment import build_environment
from tests.support.panel import FOCUS, REVIEWER, found, review_request

DATA = Path(__file__).with_name("data") / "context.json"
_EACH = 20


def borrowed(rig, git):
    """A simulated repository that reads the clone's objects."""
    repo = rig.create_repo()
    (repo.git.path / "objects/info/alternates").write_text(f"{git.git_dir / 'objects'}\n")
    return repo


def point(repo, **branches):
    for name, commit in branches.items():
        repo.git.text("update-ref", f"refs/heads/{name}", commit)
    repo.notice_push("owner")


async def toban_requests(git, pairs, source=None):
    """By commit: the logic reviewer's first request, the review's cost, and that of the next push's."""
    results = {}
    async with open_rig() as rig:
        repo = borrowed(rig, git)
        rig.configure(budget={"day_dollars": 1000})
        rig.model.on(REVIEWER, then=found())
        if source:
            rig.spawn_worker(PYTHONPATH=str(source))
        for commit, fix in pairs.items():
            point(repo, **{f"base{commit}": f"{commit}^", f"head{commit}": commit})
            subject = git.text("log", "-1", "--format=%s", commit)
            pull = repo.open_pull(
                f"head{commit}", base=f"base{commit}", title=subject, author="mika"
            )
            first = await _review(rig, pull, source)
            later = None
            if not source and (fixed := _with_fix(Git(repo.git.path), commit, fix)):
                point(repo, **{f"head{commit}": fixed})
                later = input_cost(await _review(rig, pull, source))
            logic = next(
                (each.request.text for each in first if FOCUS["code"] in each.request.text), ""
            )
            results[commit] = (logic, input_cost(first), later)
    return results


async def _review(rig, pull, source):
    before = len(rig.model.answered)
    rig.model.cache.age(2 * 3600)
    await (
        await rig.start(pull, **review_request(**({} if source else {"profile": "auto"})))
    ).result()
    return rig.model.answered[before:]


def _with_fix(git, commit, fix):
    index = {"GIT_INDEX_FILE": str(git.git_dir / "scratch-index")}
    git.run("read-tree", commit, env=index)
    try:
        git.run("apply", "--cached", stdin=git.run("diff", "--binary", f"{fix}^", fix), env=index)
    except GitError:
        return None
    return git.text(
        "commit-tree", "-p", commit, "-m", "Fix", git.text("write-tree", env=index), env=TIMELESS
    )


def pr_agent_requests(python, clone, commits):
    with tempfile.TemporaryDirectory() as scratch:
        copy, result = Path(scratch, "clone"), Path(scratch, "result.json")
        subprocess.run(["git", "clone", "--quiet", "--shared", clone, copy], check=True)
        script = Path(__file__).with_name("pr_agent_requests.py")
        environment = build_environment(Path(scratch), LITELLM_LOCAL_MODEL_COST_MAP="True")
        subprocess.run(
            [python, "-I", script, copy, result, *commits],
            env=environment,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        return json.loads(result.read_text())


def _whole_files(git, commit):
    paths = git.text("diff", "--name-only", "--diff-filter=d", f"{commit}^", commit).splitlines()
    return "\n".join(git.text("show", f"{commit}:{path}") for path in paths)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument(
        "--earlier", type=Path, help="The source of an earlier Toban, as a baseline."
    )
    parser.add_argument("--pr-agent", help="The Python of an environment that has PR-Agent.")
    options = parser.parse_args()
    data, rows, costs, pushes = (
        json.loads(DATA.read_text()),
        defaultdict(list),
        defaultdict(list),
        [],
    )
    for clone in options.clones:
        git = Git(clone.resolve() / ".git")
        pairs = data[clone.name] = data.get(clone.name) or find_pairs(git, _EACH)
        DATA.write_text(json.dumps(data, indent=1) + "\n")
        runs = {"Toban": asyncio.run(toban_requests(git, pairs))}
        if options.earlier:
            runs["Earlier Toban"] = asyncio.run(toban_requests(git, pairs, options.earlier))
        if options.pr_agent:
            theirs = pr_agent_requests(options.pr_agent, clone, pairs)
            runs["PR-Agent"] = {c: (text, count_tokens(text), None) for c, text in theirs.items()}
        for commit, fix in pairs.items():
            lines, heads = needed_lines(git, commit, fix)
            diff = git.text("diff", f"{commit}^", commit)
            sent = {name: run[commit][0] if commit in run else "" for name, run in runs.items()}
            sent |= {"Plain diff": diff, "Whole files": _whole_files(git, commit)}
            is_outside = not all(line in diff for line in lines)
            for name, text in sent.items():
                rows[name].append(
                    (all(x in text for x in (*lines, *heads)), is_outside, count_tokens(text))
                )
            for name, run in runs.items():
                costs[name] += [run[commit][1]] if commit in run else []
            _, first, later = runs["Toban"][commit]
            pushes += [later / first] if later is not None and first else []
    _print(rows, costs, pushes)


def _print(rows, costs, pushes):
    print(
        "| Sent by | All pairs | Outside the diff | Median tokens | Median input cost of the review |"
    )
    print("|---" * 5 + "|")
    for name, results in rows.items():
        outside = [held for held, is_outside, _ in results if is_outside]
        shares = (
            f"{sum(x) / len(x):.0%} of {len(x)}" for x in ([r[0] for r in results], outside or [0])
        )
        cost = f"{median(costs[name]):,.0f}" if name in costs else ""
        print(f"| {name} | {' | '.join(shares)} | {median(r[2] for r in results):,.0f} | {cost} |")
    if "Earlier Toban" in rows:
        added = median(
            new[2] - old[2] for new, old in zip(rows["Toban"], rows["Earlier Toban"], strict=True)
        )
        print(f"\nMedian tokens added: {added:,.0f}.")
    print(
        f"After the fix's push, a review costs {median(pushes or [0]):.2f} of the first ({len(pushes)} pairs)."
    )


if __name__ == "__main__":
    main()
