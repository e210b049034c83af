"""An approval request as a Slack message: the decision, its buttons and, in the end, the outcome."""

from collections.abc import Sequence
from enum import StrEnum

from domain.slack.blocks import Json, code_block, literal, rich_texts
from domain.slack.notices import code, reason_text, summary
from domain.slack.wording import Language, Words
from domain.tasks.decision_view import DecisionView
from domain.tasks.task import ApprovalRequest, Decision, TaskStatus
from domain.tasks.task_text import command_for
from domain.text.excerpt import clip
from domain.text.markdown import fenced
from domain.value import Value

APPROVE_ACTION, REJECT_ACTION = "toban_approve", "toban_reject"
CHANGES_ACTION, CHANGES_BOX = "toban_changes", "toban_changes_text"
REPLY_BOX, DROP_MENU = "toban_reply_", "toban_drop"
"""The first is followed by the id of the request that it answers."""
_MOST_REPLY_BOXES = 10
_MOST_OPTIONS, _OPTION_LENGTH = 100, 75  # Slack's limits
_DIFF_LENGTH = 6000
_SECTIONS_LENGTH = 5000
_BOX: Json = {"type": "plain_text_input", "multiline": True}


class CardEnding(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    SENT_BACK = "sent_back"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    ENDED = "ended"
    WITHDRAWN = "withdrawn"


class CardOutcome(Value):
    ending: CardEnding
    decision: Decision = Decision()


class ButtonValue(Value):
    """What a button carries."""

    card: str
    """The id of the card's workflow, which names the task, its run and the request's number."""
    digest: str


class Click(Value):
    approved: bool
    decision: Decision


class Card(Value):
    id: str
    status: TaskStatus
    request: ApprovalRequest
    language: Language
    buttons: bool = True
    outcome: CardOutcome | None = None

    @property
    def reminder(self) -> str:
        return Words.REMINDER.say(self.language, expires=self._expires)

    def blocks(
        self,
        diff: str | None,
        sections: Sequence[tuple[str, str]] = (),
        view: DecisionView | None = None,
    ) -> list[Json]:
        """Of the view, only ids and places are shown. Its texts come as `diff` and `sections`."""
        is_clean_merge = self.status.unpushed and not self.status.patch
        needs_diff = self.request.subject == "diff" and not is_clean_merge
        shown, caveat = self._fit(diff) if needs_diff or diff else ("", "")
        said, cut = self._fit_sections(sections)
        caveat = "\n".join(filter(None, (caveat, cut)))
        blocks = rich_texts(self._head()) + rich_texts(said)
        blocks += [code_block(shown)] if shown.strip() else []
        blocks += rich_texts(caveat)
        if self.outcome:
            return blocks + rich_texts(self._ending(self.outcome))
        if self.buttons:
            blocks += (self._edits(view) if view else []) + self._controls(confirm=bool(caveat))
        return blocks + rich_texts(self._commands())

    @property
    def _expires(self) -> str:
        return f"{self.request.expires_at:%Y-%m-%d %H:%M} UTC"

    def _head(self) -> str:
        facts = {
            Words.REASON: reason_text("; ".join(self.request.reasons)),
            Words.CLASSES: literal(", ".join(self.request.classes)),
            Words.COST: f"${self.status.cost:.2f}",
            Words.DIGEST: code(self.request.digest),
            Words.EXPIRES: "" if self.outcome else self._expires,
        }
        headline = Words.SETTLED if self.outcome else Words.APPROVAL
        return summary(headline, self.status, facts, self.language)

    def _fit(self, diff: str | None) -> tuple[str, str]:
        """The whole lines that fit, and a warning unless that is all of them."""
        command = code(command_for("show", self.status))
        if diff is None:
            return "", Words.DIFF_MISSING.say(self.language, command=command)
        diff = diff.replace("\r\n", "\n").removesuffix("\n")
        if len(diff) <= _DIFF_LENGTH:
            return diff, ""
        lines = diff[: _DIFF_LENGTH + 1].split("\n")[:-1]
        return "\n".join(lines), Words.DIFF_CUT.say(
            self.language, shown=len(lines), total=diff.count("\n") + 1, command=command
        )

    def _fit_sections(self, sections: Sequence[tuple[str, str]]) -> tuple[str, str]:
        parts, room = list[str](), _SECTIONS_LENGTH
        for label, text in sections:
            if (room := room - len(label) - len(text)) < 0:
                command = code(command_for("show", self.status))
                return "\n\n".join(parts), Words.REST_CUT.say(self.language, command=command)
            parts.append(f"**{literal(label)}**\n{fenced(text)}")
        return "\n\n".join(parts), ""

    def _commands(self) -> str:
        digest = f"--digest {self.request.digest}"
        return Words.BY_COMMAND.say(
            self.language,
            approve=code(command_for("approve", self.status, digest)),
            reject=code(command_for("reject", self.status, f'{digest} -m "…"')),
        )

    def _ending(self, outcome: CardOutcome) -> str:
        said = Words[outcome.ending.name].say(self.language)
        if name := literal(clip(outcome.decision.by, 100)):
            said = Words.BY.say(self.language, outcome=said, name=name)
        return f"# {said}\n{literal(clip(outcome.decision.comment, 500))}"

    def _edits(self, view: DecisionView) -> list[Json]:
        """What Approve takes along."""
        inputs = [
            _input(f"{REPLY_BOX}{each.id}", Words.OWN_REPLY.say(self.language, name=each.id), _BOX)
            for each in view.exchanges[:_MOST_REPLY_BOXES]
        ]
        options = [
            {"value": each.id, "text": _plain(f"{each.id} {each.place}"[:_OPTION_LENGTH])}
            for each in view.findings[:_MOST_OPTIONS]
        ]
        if options:
            menu = {"type": "multi_static_select", "options": options}
            inputs.append(_input(DROP_MENU, Words.FINDINGS_TO_DROP.say(self.language), menu))
        return inputs

    def _controls(self, *, confirm: bool) -> list[Json]:
        def plain(words: Words) -> Json:
            return _plain(words.say(self.language))

        ticket = ButtonValue(card=self.id, digest=self.request.digest).model_dump_json()
        approve: Json = {"action_id": APPROVE_ACTION, "text": plain(Words.APPROVE)}
        reject: Json = {"action_id": REJECT_ACTION, "text": plain(Words.REJECT)}
        if confirm:
            approve["confirm"] = {
                "title": plain(Words.APPROVE),
                "text": plain(Words.CONFIRM),
                "confirm": plain(Words.APPROVE),
                "deny": plain(Words.BACK),
            }
        elements = [
            {"type": "button", "value": ticket, "style": style, **button}
            for button, style in ((approve, "primary"), (reject, "danger"))
        ]
        if self.request.subject == "review":
            return [{"type": "actions", "elements": elements}]
        changes = {"action_id": CHANGES_ACTION, "text": plain(Words.ASK_FOR_CHANGES)}
        elements.insert(1, {"type": "button", "value": ticket, **changes})
        box = _input(CHANGES_BOX, Words.WHAT_TO_CHANGE.say(self.language), _BOX)
        return [box, {"type": "actions", "elements": elements}]


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text}


def _input(name: str, label: str, element: Json) -> Json:
    block = {"type": "input", "block_id": name, "optional": True, "label": _plain(label)}
    return block | {"element": element | {"action_id": name}}


def card_prefix(scope: str) -> str:
    """How the ids of one installation's cards begin."""
    return f"slack_approval/{scope}/"
