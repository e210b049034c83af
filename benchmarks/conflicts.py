"""Real merge commits, done again by `toban update`: `python -m benchmarks.conflicts CLONE...`.

The scripted agent gives up at once. What counts is whether it was needed, and what it was sent.
"""

import argparse
import asyncio
import re
import sys
from collections import Counter
from pathlib import Path

from activities.git.runner import Git
from benchmarks.context import borrowed, point
from benchmarks.rig import open_rig
from domain.tasks.task import Kind
from simulator.model import call

_EACH = 8
_HUNK = re.compile(r"^<{7} .*?^>{7} ", re.MULTILINE | re.DOTALL)


def conflicted_merges(git):
    """The newest first, each with its parents and, by path, the lines of its conflicted hunks."""
    for line in git.text(
        "rev-list", "--merges", "--parents", "--max-parents=2", "HEAD"
    ).splitlines():
        merge, ours, theirs = line.split()
        if not git.succeeds("merge-base", ours, theirs):
            continue
        listed = git.run(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs, also_fine=1
        )
        tree, *paths = listed.decode().split("\n")[:-1]
        texts = {
            p: git.run("show", f"{tree}:{p}", also_fine=128).decode(errors="replace") for p in paths
        }
        if paths:
            hunks = {
                path: "\n".join(_HUNK.findall(text)).splitlines() for path, text in texts.items()
            }
            yield merge, ours, theirs, hunks


async def redo(git, tally):
    async with open_rig() as rig:
        repo = borrowed(rig, git)
        # Making a lock file is the project's own command, which is not on trial here.
        made = dict.fromkeys(("*.lock", "*-lock.json", "*-lock.yaml", "go.sum"), "true")
        rig.configure_repo(ci=False, regenerate=made, setup_network=False)
        rig.script(call("report", summary="Not tried.", commit_message="", gave_up=True))
        for _, (merge, ours, theirs, hunks) in zip(
            range(_EACH), conflicted_merges(git), strict=False
        ):
            point(repo, **{f"base{merge}": theirs, f"head{merge}": ours})
            pull = repo.open_pull(f"head{merge}", base=f"base{merge}")
            before = len(rig.editor_requests())
            status = await (await rig.start(pull, kind=Kind.BRANCH_UPDATE, dry_run=True)).result()
            sent = "".join(each.text for each in rig.editor_requests()[before : before + 1])
            by_code = re.search(r"Toban makes these afterwards: (.*)", sent)
            due = [
                x for p, lines in hunks.items() if not (by_code and p in by_code[1]) for x in lines
            ]
            is_whole = all(x.strip() in sent for x in due if not x.startswith(("<" * 7, ">" * 7)))
            outcome = (
                ("held every hunk" if is_whole else "MISSED A HUNK")
                if sent
                else f"no model: {status.code}"
            )
            print(merge[:12], outcome, *hunks, file=sys.stderr)
            tally[outcome] += 1


if __name__ == "__main__":
    outcomes = Counter()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    for clone in parser.parse_args().clones:
        asyncio.run(redo(Git(clone.resolve() / ".git"), outcomes))
    print(dict(outcomes))
