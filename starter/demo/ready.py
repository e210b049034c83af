"""One pull request, from review comments through a conflict, red CI and its owner's word, to ready."""

from typing import Any

from activities.watch.book import WatchBook, WatchEntry
from activities.watch.schedule import apply_watches, look_now
from domain.github.repository import PullRequestRef
from domain.tasks.task import Kind, Status
from domain.watch.journal import WatchEvent
from simulator import Simulator
from simulator.github import PullRequest
from simulator.model import call
from starter import output
from starter.demo.stage import DemoStage, edit, eventually, report

REF = PullRequestRef(slug="acme/handbook", number=1)
CHECK = "python3 -m compileall -q ."
OWNERS_WORD = "Give the 3 a name."
_PAGE = "# Welcome\n\nYou get a {} on your first day.\n"
# CI also wants a changelog entry, which the local check does not know.
_CI = "! test -e permit.py || grep -i permit CHANGELOG.md || { echo 'error: no changelog entry'; false; }"


class ReadyScene:
    settings = (
        f'[watch]\nevery = "1s"\nupdate = true\n\n[repos."{REF.slug}"]\nchecks.build = "{CHECK}"'
    )

    def arrange(self, sim: Simulator) -> None:
        files = {"welcome.md": _PAGE.format("laptop"), "CHANGELOG.md": "# Changes\n"}
        repo = sim.github.create_repo(REF.slug, files, ci=_CI)
        sim.github.add_user("mika")
        repo.add_collaborator("mika", "write")
        change = {
            "welcome.md": _PAGE.format("laptop and a parking permit"),
            "permit.py": "def days_to_wait(requests):\n    return requests // 3\n",
        }
        self.pull: PullRequest = repo.open_pull("permits", change, title="Hand out parking permits")
        self.pull.comment_on_line("mika", "permit.py", 2, "Four requests take two days. Round up.")
        newer = {"welcome.md": _PAGE.format("new laptop")}
        repo.commit("main", newer, author="mika", message="Say that laptops are new")
        _script(sim)

    def reviewer_approves(self) -> None:
        self.pull.threads[0].resolve("mika")
        self.pull.review("mika", "APPROVE")

    async def play(self, stage: DemoStage) -> None:
        session = stage.session
        book = WatchBook(session.store, session.settings)
        output.progress(
            f"\n{REF} has a review comment, a conflict and red CI.\n$ toban watch {REF}"
        )
        await book.enter(REF, WatchEntry.NAMED)
        await apply_watches(session.client, session.settings, session.store)
        await look_now(session.client, session.settings.scope)
        await _show(book, WatchEvent.UPDATE_STARTED)
        update = await stage.watch(f"{Kind.BRANCH_UPDATE}/{REF.slug}/{REF.number}", f"{REF} ")
        if update.status is Status.COMPLETED:
            await _show(book, WatchEvent.FEEDBACK)
            fix = await stage.watch(
                f"{Kind.REVIEW_FIX}/{REF.slug}/{REF.number}", f"{REF} ", OWNERS_WORD
            )
            if fix.status is Status.COMPLETED:
                self.reviewer_approves()
                output.progress(f"{REF} mika approves.")
                await _show(book, WatchEvent.READY)
        await book.clear()
        await apply_watches(session.client, session.settings, session.store)


async def _show(book: WatchBook, event: WatchEvent) -> None:
    async def notices() -> list[Any]:
        return [each for each in (await book.journal(REF)).notices if each.event is event]

    output.progress(f"{REF} {(await eventually(notices))[0].text()}")


def _script(sim: Simulator) -> None:
    sim.model.on(
        "<conflicts>",
        str(REF),
        replies=[
            call(
                "write",
                file_path="welcome.md",
                content=_PAGE.format("new laptop and a parking permit"),
            ),
            report("Merge main, keeping the new laptop and the permit", gave_up=False),
            edit("CHANGELOG.md", "# Changes\n", "# Changes\n\n- Hand out parking permits.\n"),
        ],
        then=report("Note the permits in the changelog", gave_up=False),
    )
    answers = [{"id": "F1", "outcome": "fixed", "reply": "It rounds up now."}]
    fixed = report("Round the wait up", answers=answers)
    named = "PER_DAY = 3\n\n\ndef days_to_wait(requests):\n    return -(-requests // PER_DAY)\n"
    sim.model.on(
        "<feedback>",
        str(REF),
        replies=[
            edit("permit.py", "requests // 3", "-(-requests // 3)"),
            fixed,
            call("write", file_path="permit.py", content=named),
        ],
        then=fixed,
    )
