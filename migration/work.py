"""How far a task's conversations and files had come, read from its activities."""

from collections.abc import Callable
from typing import Any

from activities.contracts.agent import Turn, Turned
from activities.contracts.worktrees import Applied
from domain.feedback.items import FeedbackItem, OpenFeedback, Reply
from domain.tasks.carried import LastTurn, Work, question_of
from domain.tasks.reason import Code
from domain.worktree.checks import CheckOutcome, CheckRun
from domain.worktree.workspace import Files
from migration.history import Event

_OWN_AGENTS = ("editor", "triage", "routine")
_BESIDE_THE_WORK = ("remove_worktree", "read_stray_edits", "find_unrun_code")


def turn_in(event: Event) -> Turn | None:
    match event.name:
        case "take_turn":
            return Turn.model_validate(event.inputs[0])
        case "run_claude_code":
            return Turn.model_validate(event.inputs[0]["turn"])
    return None


def begins_a_round(event: Event) -> bool:
    """The first formats also began one for each group of requests. A round that is read again has ids."""
    is_first_reading = event.name == "read_feedback" and event.inputs[0].get("ids") is None
    return event.finished and (is_first_reading or event.name == "select_feedback")


class WorkReader:
    """Takes the activities in order. `work` is what an earlier migration carried over."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self._opened = self._files = work.opened
        self._reading, self._is_sorted = work.feedback, work.is_sorted
        self._editor: str | None = None
        self._yet_to_go_on = set(work.turns)

    def way_back(self) -> Callable[[], None]:
        """Calling the result forgets the editor's work from now on, as the task itself can."""
        then, state = self.work, (self._opened, self._files, self._reading, self._editor)

        def go_back() -> None:
            self._opened, self._files, self._reading, self._editor = state
            now = self.work
            turns = {key: turn for key, turn in now.turns.items() if turn.name != "editor"}
            for key, turn in then.turns.items():
                if turn.name == "editor":
                    turns[key] = turn.but(is_behind=turn.is_behind or turn != now.turns.get(key))
            self.work = then.but(used=now.used, sent=now.sent, turns=turns)

        return go_back

    def read(self, event: Event, *, is_approved: bool) -> None:
        given = event.inputs[0] if event.inputs else None
        if event.name == "ensure_pushed" and is_approved:
            replies = event.inputs[0].get("replies", ())
            self._set(replies=tuple(Reply.model_validate(r | {"read": True}) for r in replies))
        if isinstance(given, dict) and (files := _files_in(event, given)):
            self._files = files
        if turn := turn_in(event):
            self._note_turn(turn, event.result)
        elif begins_a_round(event):
            self._reading, self._editor = _feedback(event.result), None
            others = {key: turn for key, turn in self.work.turns.items() if turn.question}
            posted = (*self.work.posted, *(self.work.sent if self.work.feedback else ()))
            self.work = Work(used=self.work.used, turns=others, posted=posted)
            self._is_sorted = "done" not in event.inputs[0]
        elif event.name == "read_feedback" and event.finished:
            self._reading = _feedback(event.result)
        elif event.name == "ensure_replies":
            self._note_replies(event)
        elif event.name == "prepare_worktree":
            self._opened = self._files
            self._note_files(has_begun=self._reading is None)
        elif self._files:
            self._note_gate(event, self._files)

    def _note_replies(self, event: Event) -> None:
        unposted = event.result or ()
        replies = (*self.work.sent, *map(Reply.model_validate, event.inputs[0]["replies"]))
        by_key = {each.item.key: each for each in replies if each.item.place not in unposted}
        self._set(sent=tuple(by_key.values()))

    def _note_gate(self, event: Event, files: Files) -> None:
        if event.name == "run_check" and event.finished:
            run = CheckRun.model_validate(event.result["run"])
            self._set(checks=(*(c for c in self.work.checks if c.name != run.name), run))
            if event.inputs[0].get("is_last") and run.outcome is not CheckOutcome.FAILED:
                self._set(checked=files.digest)
        elif event.name == "inspect_change":
            self._set(checked=files.digest)
        elif event.name == "ensure_pushed":
            self._set(cleared=files.digest)
        elif event.name == "keep_proposal" and _is_after_a_takeover(event):
            self._set(taken_over=self.work.taken_over or files.commit)
        elif event.name != "run_tools":
            return
        self._note_files()
        if event.name == "ensure_pushed" and event.finished and event.result["landed"]:
            self._files = Files(commit=event.result["commit"], rules_commit=files.rules_commit)

    def _note_turn(self, turn: Turn, result: Any) -> None:
        key, length = turn.position.transcript, turn.position.length
        before = self.work.turns.get(key)
        if before and key in self._yet_to_go_on:
            # After an earlier migration, this turn brought its files back to a new worktree.
            self._yet_to_go_on.remove(key)
            if before.files:
                self._editor, self._files = key, before.files
            if before.paid:
                return
        last = LastTurn(
            transcript=key, length=length, message=turn.message, paid=False, question=None
        )
        is_fixer = turn.role and turn.role.report_schema.get("title") == "FixerReport"
        if before:
            last = last.model_copy(update={"question": before.question})
        elif is_fixer or last.name not in _OWN_AGENTS:
            last = last.model_copy(update={"question": question_of(turn.message)})
        if result:
            turned = Turned.model_validate(result.get("turned", result))
            stored = {"length": turned.position.length - 1, "message": (), "paid": True}
            last = last.model_copy(update=stored)
            if not (before and before.paid and before.length == length):
                spent = {"seconds": turned.seconds, "dollars": turned.cost}
                self._set(used=self.work.used.plus(turns=turned.turns, **spent))
        self._set(turns=self.work.turns | {key: last})
        if last.name == "editor":
            self._editor = key
            self._set(checks=(), checked=None, cleared=None)
            self._note_files()

    def _note_files(self, *, has_begun: bool = True) -> None:
        if has_begun:
            self._set(opened=self._opened, feedback=self._reading, is_sorted=self._is_sorted)
        if key := self._editor:
            turn = self.work.turns[key].model_copy(update={"files": self._files})
            self._set(turns=self.work.turns | {key: turn})

    def _set(self, **fields: object) -> None:
        self.work = self.work.model_copy(update=fields)


def _is_after_a_takeover(event: Event) -> bool:
    why = event.inputs[0].get("request", {}).get("why", ())
    return any(each["code"] == Code.REPLIES_FOR_OTHER_DIFF for each in why)


def _files_in(event: Event, given: dict[str, Any]) -> Files | None:
    """As they were after this activity."""
    workspace = given.get("workspace") or given
    if "rules_commit" not in workspace or event.name in _BESIDE_THE_WORK:
        return None
    if event.finished and event.name in ("run_tools", "run_claude_code"):
        workspace = workspace | {"checkpoint": event.result["checkpoint"]}
    files = Files.model_validate(workspace)
    if event.finished and event.name == "apply_suggestions":
        items = map(FeedbackItem.model_validate, given["items"])
        return Applied.model_validate(event.result).to(files, items)
    return files


def _feedback(stored: dict[str, Any]) -> OpenFeedback:
    """Format v1 kept the words of all items together."""
    whole = {"words": stored.get("words"), "section": stored.get("text")}
    items = [whole | item for item in stored["items"]]
    return OpenFeedback.model_validate(stored | {"items": items})
