"""The gate's rules on commits that answer a review: `python -m benchmarks.gate CLONE...`.

`data/gate.json` holds the commit ids and the labels. A clone that it lacks is sampled and added.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

from activities.git.changes import assess_diff
from activities.git.runner import Git
from domain.risk.trust import to_be_trusted
from domain.settings.repository import RepoSettings
from domain.tasks.catalogue import say

DATA = Path(__file__).with_name("data") / "gate.json"
_AN_ANSWER = (
    "address.* (review|comment|feedback)|(review|pr) (comment|feedback|suggestion|fix|change)"
    "|code review|(per|after|from) review|apply suggestion"
)
_EACH = 50


def sample(git):
    """The newest, by their subjects alone."""
    subjects = git.text("log", "--no-merges", "--format=%H %s").splitlines()
    return [line[:12] for line in subjects if re.search(_AN_ANSWER, line, re.IGNORECASE)][:_EACH]


def judged(git, commit):
    ids = git.text("rev-parse", f"{commit}^", commit).split()
    return assess_diff(git, *ids, RepoSettings())


def main():
    data = json.loads(DATA.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    clones, total, sensitive = parser.parse_args().clones, Counter(), Counter()
    print("| Clone | Commits | Low | Medium | High | Unasked with all shown classes trusted |")
    print("|---" * 6 + "|")
    for clone in clones:
        git, own = Git(clone.resolve() / ".git"), data.setdefault(clone.name, {})
        count = Counter()
        if "answers" not in own:
            own["answers"] = sample(git)
        for commit in own["answers"]:
            found = judged(git, commit)
            needed = to_be_trusted(found)
            unasked = found.risk == "low" or bool(needed and "logic" not in needed)
            count.update(
                {
                    found.risk: 1,
                    "all": 1,
                    "unasked": unasked,
                    "false": found.risk == "high" and commit in own.get("not_sensitive", ()),
                }
            )
            print(
                clone.name,
                commit,
                found.risk,
                *found.classes,
                "|",
                *map(say, found.reasons[:2]),
                file=sys.stderr,
            )
        for commit in own.get("sensitive", ()):
            found = judged(git, commit)
            sensitive[
                how := "high"
                if found.risk == "high"
                else "guarded"
                if "guarded" in found.classes
                else "missed"
            ] += 1
            print(clone.name, commit, "sensitive:", how, file=sys.stderr)
        total += count
        _row(clone.name, count)
    _row("All", total)
    print(
        f"\nFalse highs: {total['false']} of {total['high']}. Sensitive commits: {dict(sensitive)}."
    )
    DATA.write_text(json.dumps(data, indent=1) + "\n")


def _row(name, count):
    shares = (
        f"{count[key] / (count['all'] or 1):.0%}" for key in ("low", "medium", "high", "unasked")
    )
    print(f"| {name} | {count['all']} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
