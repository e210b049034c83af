"""A task's status in words."""

import shlex

from domain.tasks.catalogue import advise, say
from domain.tasks.reason import Code, Reason
from domain.tasks.task import TaskStatus
from domain.words import Language

_VERBS = ("show", "approve", "retry", "tell", "checkout")


def command_for(verb: str, status: TaskStatus, options: str = "") -> str:
    return f"toban {verb} {shlex.quote(status.id)} {options}".strip()


def next_step_of(status: TaskStatus, language: Language = "en") -> str:
    commands = {verb: command_for(verb, status) for verb in _VERBS}
    if status.routine:  # A retry would repeat it as it was, without what its owner fixes in it.
        commands["retry"] = f"toban schedule run {status.routine}"
    commands["pull_request"] = status.pr_url or "PR"
    return " ".join(advise(each, commands, language) for each in status.todo)


def explained(status: TaskStatus, why: Reason | None, *todo: Reason) -> TaskStatus:
    """With its English, for those who read the status as it is."""
    status = status.model_copy(update={"why": why, "todo": todo, "next_step": ""})
    reason = say(why) if why and why.code is not Code.AWAITING_APPROVAL else ""
    return status.model_copy(update={"reason": reason, "next_step": next_step_of(status)})


def facts(status: TaskStatus) -> dict[str, str]:
    """What is worth showing, under its label."""
    approval = status.approval
    shown = {
        "Title": status.title,
        "Status": status.status if status.status.ended else f"{status.status} ({status.phase})",
        "Pull request": status.pr_url,
        "Branch": status.branch,
        "Risk": status.risk,
        "Classes": approval and ", ".join(approval.classes),
        "Trusted": ", ".join(status.trusted),
        "Commits": " ".join(commit[:10] for commit in status.commits),
        "Cost": f"${status.cost:.4f}",
        "Reason": status.reason or (approval and "; ".join(approval.reasons)),
        "Digest": approval and approval.digest,
        "Expires": approval and f"{approval.expires_at:%Y-%m-%d %H:%M} UTC",
        "Next": status.next_step,
    }
    return {label: " ".join(text.split()) for label, text in shown.items() if text}


def describe_for_ui(status: TaskStatus) -> str:
    """An indented block: Temporal's UI renders Markdown, and other people wrote some of this."""
    lines = facts(status) | (
        {"Now": " ".join(status.steps[-1].note.split())} if status.steps else {}
    )
    return "\n".join(f"    {label + ':':<14}{text[:600]}" for label, text in lines.items())
