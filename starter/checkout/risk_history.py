"""How the gate would have judged a repository's last commits."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection

from activities.git.changes import assess_diff, read_changes
from activities.git.runner import Git
from domain.risk.diff import examine
from domain.risk.level import Assessment, ChangeClass, Risk, in_order
from domain.risk.trust import to_be_trusted
from domain.settings.repository import RepoSettings
from domain.value import BadInput, Value

_USUALLY = 100
_CAUSES_SHOWN = 10


class Survey(Value):
    commits: int
    levels: dict[str, float]
    classes: dict[str, float]
    """The share of the commits in which each occurs."""
    unasked: dict[str, float]
    high_words: dict[str, int]
    high_paths: dict[str, int]

    def __str__(self) -> str:
        shares = {"Levels": self.levels, "Classes": self.classes, "Pushed unasked": self.unasked}
        counts = {
            "Words behind most highs": self.high_words,
            "Paths behind most highs": self.high_paths,
        }
        lines = [f"The last {self.commits} commits, by the rules alone:"]
        for heading, rows in shares.items():
            lines += [
                "",
                heading,
                *(
                    f"  {share:>4.0%}  {name.replace('_trust', ' trust')}"
                    for name, share in rows.items()
                ),
            ]
        for heading, tally in counts.items():
            lines += (
                ["", heading, *(f"  {count:>4}  {name}" for name, count in tally.items())]
                if tally
                else []
            )
        return "\n".join(lines)


def judge_history(git: Git, repo: RepoSettings, written: str) -> Survey:
    count = unicodedata.normalize("NFKC", written) or str(_USUALLY)
    if not (count.isdecimal() and 0 < int(count) < 10**6):
        raise BadInput(f"--history takes a number of commits, not {written!r}")
    judged, words, paths = [], Counter[str](), Counter[str]()
    for line in git.text(
        "rev-list", "--no-merges", "--parents", f"--max-count={int(count)}", "HEAD"
    ).splitlines():
        commit, _, parent = line.partition(" ")
        # Without a parent it is the first commit, or the edge of a shallow clone.
        if parent and (changes := read_changes(git, parent, commit)):
            judged.append(assess_diff(git, parent, commit, repo, changes))
            if judged[-1].risk is Risk.HIGH:
                found = examine(changes, repo)
                paths.update(found.high.keys())
                words.update(found.high_words)
    if not judged:
        raise BadInput(
            "there is no commit with a parent to judge; if the clone is shallow, run `git fetch --deepen 100`"
        )

    def share(holds: Callable[[Assessment], object]) -> float:
        return round(sum(bool(holds(each)) for each in judged) / len(judged), 3)

    def unasked(trusted: Collection[ChangeClass]) -> float:
        return share(
            lambda a: (
                a.risk is Risk.LOW or (to_be_trusted(a) and set(to_be_trusted(a)) <= set(trusted))
            )
        )

    shown = set(ChangeClass) - {ChangeClass.LOGIC, ChangeClass.GUARDED}
    levels, classes = Counter(a.risk for a in judged), Counter(c for a in judged for c in a.classes)
    return Survey(
        commits=len(judged),
        levels={level: round(levels[level] / len(judged), 3) for level in Risk},
        classes={name: round(classes[name] / len(judged), 3) for name in in_order(classes)},
        unasked={"your_trust": unasked(repo.trust), "all_shown_trusted": unasked(shown)},
        high_words=dict(words.most_common(_CAUSES_SHOWN)),
        high_paths=dict(paths.most_common(_CAUSES_SHOWN)),
    )
