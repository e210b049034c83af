"""A task's status in words."""

import shlex

from domain.task import TaskStatus


def command_for(verb: str, status: TaskStatus, options: str = "") -> str:
    return f"toban {verb} {shlex.quote(status.id)} {options}".strip()


def facts(status: TaskStatus) -> dict[str, str]:
    """What is worth showing, under its label."""
    approval = status.approval
    shown = {
        "Title": status.title,
        "Status": status.status if status.status.ended else f"{status.status} ({status.phase})",
        "Pull request": status.pr_url,
        "Branch": status.branch,
        "Risk": status.risk,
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
