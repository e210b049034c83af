"""What reviewers and the author do to one pull request on the simulator."""

import random
from dataclasses import dataclass
from itertools import count

from simulator.github import OWNER, Thread
from tests.people.marks import FILE, NEVER_MIND

REVIEWER, APPROVER, COLLEAGUE = "mika", "noor", "sam"


@dataclass(frozen=True)
class Scene:
    """The pull request just after people have acted."""

    clock: int
    """From the counter that numbers comments, so a later comment has a higher id."""
    pushes: int
    head: str
    base: str
    is_open: bool
    requests: dict[int, tuple[str, ...]]
    """The comments that stand, by the id of the first in their place."""
    approved: bool


class People:
    """Each action is a method. One that finds nothing to act on returns False."""

    def __init__(self, github, seed):
        self._seed, self._numbers, self._dice = seed, count(1), random.Random(f"people {seed}")
        self.repo = github.create_repo(f"acme/shop-{seed}", {"README.md": "Shop\n"})
        for login in (REVIEWER, APPROVER, COLLEAGUE):
            self.repo.add_collaborator(login, "write")
        self.repo.protect("[mr]*", ruleset=True, dismisses_stale=True)
        self._lines = [f"line{seed}_{number}" for number in range(1, 13)]
        self._files = {FILE: "\n".join(self._lines) + "\n"}
        self.pull = self.repo.open_pull("feature", self._files)
        self.places = {}
        """Threads and conversation comments, by the id of their first comment."""
        self.scenes = []

    def mark(self, kind):
        return f"{kind}{self._seed}_{next(self._numbers)}"

    def note_scene(self):
        pull = self.pull
        self.scenes.append(
            Scene(
                clock=self.repo.world.next_id(),
                pushes=len(self.repo.pushes),
                head=self.repo.sha(pull.branch),
                base=pull.base,
                is_open=not pull.closed_at,
                requests={
                    first: tuple(post.body for post in self._posts(place))
                    for first, place in self.places.items()
                },
                approved=any(review.state == "APPROVED" for review in pull.reviews),
            )
        )

    def unanswered(self):
        said = "\n".join(post.body for post in self.pull.comments if post.author == OWNER)
        return [
            first
            for first, place in self.places.items()
            if not (
                any(post.author == OWNER for post in place.comments)
                if isinstance(place, Thread)
                else place.url in said
            )
        ]

    def link_of(self, first):
        return self._posts(self.places[first])[-1].url

    @staticmethod
    def _posts(place):
        posts = place.comments if isinstance(place, Thread) else [place]
        return [post for post in posts if post.author != OWNER]

    # The reviewers.

    def _open_thread(self, body, line=1):
        thread = self.pull.comment_on_line(REVIEWER, FILE, line, body)
        self.places[thread.comments[0].id] = thread

    def ask_low(self):
        self._open_thread(f"Add {self.mark('low')}.")

    def ask_mid(self):
        self._open_thread(f"Add {self.mark('mid')}.")

    def ask_high(self):
        self._open_thread(f"Add {self.mark('high')}.")

    def question(self):
        self._open_thread(f"What is {self.mark('ask')}?")

    def suggest(self):
        line = self._lines.pop(0)
        mark = self.mark(self._dice.choice(["low", "mid"]))
        number = self.pull.read(FILE).split().index(line) + 1
        self._open_thread(f"```suggestion\n{line}\n{mark}\n```", number)

    def remark(self):
        comment = self.pull.comment(REVIEWER, f"Add {self.mark('mid')}.")
        self.places[comment.id] = comment

    def _change_one(self, change, *, in_a_thread=False, ends_it=False):
        firsts = [
            first
            for first in self.unanswered()
            if isinstance(self.places[first], Thread) or not in_a_thread
        ]
        if not firsts:
            return False
        first = self._dice.choice(firsts)
        change(self.places.pop(first) if ends_it else self.places[first])
        return True

    def edit(self):
        body = f"Add {self.mark(self._dice.choice(['low', 'mid']))}."
        return self._change_one(lambda place: self._posts(place)[-1].edit(body))

    def follow_up(self):
        body = f"Also add {self.mark('low')}."
        return self._change_one(lambda thread: thread.reply(REVIEWER, body), in_a_thread=True)

    def never_mind(self):
        return self._change_one(lambda thread: thread.reply(REVIEWER, NEVER_MIND), in_a_thread=True)

    def hide(self):
        def fold(place):
            for post in self._posts(place):
                post.minimized = True

        return self._change_one(fold, ends_it=True)

    def resolve(self):
        return self._change_one(lambda it: it.resolve(REVIEWER), in_a_thread=True, ends_it=True)

    def withdraw(self):
        def delete(place):
            for post in self._posts(place):
                post.delete()

        return self._change_one(delete, ends_it=True)

    def approve_pull(self):
        self.pull.review(APPROVER, "APPROVE")

    # The author, who is Toban's owner, and a colleague on the same branch.

    def push(self):
        self._files["other.md"] = self.mark("text")
        self._pass(self.pull.push(OWNER, {"other.md": self._files["other.md"]}))

    def rebase(self):
        """Onto a base that has moved. It keeps what Toban has pushed."""
        base = self.repo.commit(self.pull.base, {"README.md": self.mark("text")})
        self._replace(OWNER, self._files | {FILE: self.pull.read(FILE)}, base)

    def drop_commits(self):
        """A forced push from a checkout that lacks what Toban has pushed."""
        self._replace(COLLEAGUE, self._files, self.pull.base_sha)

    def _replace(self, author, files, onto):
        branch, message = self.pull.branch, self.mark("text")
        self._pass(self.repo.commit(branch, files, author=author, message=message, onto=onto))

    def _pass(self, commit):
        self.repo.checks.add_status(commit, "unit", "success")

    def retarget(self):
        name = self.mark("release")
        tip = self.repo.commit(name, {"README.md": name}, onto=self.pull.base_sha)
        self.pull.base, self.pull.base_sha = name, tip

    def close(self):
        self.pull.close()
