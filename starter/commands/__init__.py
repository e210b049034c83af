"""The commands, a module per group. The table imports none of them, so help is quick."""

from importlib import import_module
from typing import NamedTuple

import typer


class Row(NamedTuple):
    target: str
    """`module:attribute` in this package: a function, sync or async, or a Typer app."""
    summary: str


COMMANDS = {
    "demo": Row("demo:demo", "Watch the whole pipeline on simulated services."),
    "init": Row("init:init", "Write the settings, with this repository's checks."),
    "doctor": Row("doctor:doctor", "Check the set-up and say how to mend it."),
    "up": Row("service:up", "Start the server and a worker in the background."),
    "down": Row("service:down", "Stop the background worker and the server."),
    "worker": Row("service:worker", "Run a worker in the foreground."),
    "fix": Row("start:fix", "Answer a pull request's review feedback."),
    "run": Row("start:run", "Carry out an instruction on a new branch."),
    "review": Row("review:review", "Review a branch, a pull request or files with the panel."),
    "watch": Row("watch:watch", "Keep pull requests green and answered."),
    "list": Row("look:list_tasks", "List tasks."),
    "show": Row("look:show", "Show a task's steps, cost, diff and transcript."),
    "approve": Row("steer:approve", "Approve the diff that a task waits with."),
    "reject": Row("steer:reject", "Reject the diff that a task waits with."),
    "cancel": Row("steer:cancel", "Cancel a task."),
    "retry": Row("steer:retry", "Run an ended task again."),
    "pause": Row("queue:pause", "Start no new work."),
    "resume": Row("queue:resume", "Start new work again."),
    "collect": Row("collect:collect", "Look for new work in Slack or on GitHub."),
    "execute": Row("queue:execute", "Start the queue's pending tasks."),
    "reconcile": Row("queue:reconcile", "Compare the board, Temporal and GitHub."),
    "schedule": Row("schedule:app", "Manage routines that run on a schedule."),
    "loop": Row("schedule:loop", "Repeat a prompt for a few days."),
    "automate": Row("automate:automate", "Check candidate tasks, and run those allowed."),
    "eval": Row("evaluate:evaluate", "Score the review panel on labelled pull requests."),
    "risk": Row("risk:risk", "Judge the risk of a change in this repository."),
    "guard": Row("guard:guard", "Say whether the agent may run a shell command."),
    "ci": Row("ci:ci", "Give CI's verdict on a pull request."),
}


def load(name: str) -> typer.Typer:
    """Import one command, and return an app that holds it alone."""
    row = COMMANDS[name]
    module, _, attribute = row.target.partition(":")
    target = getattr(import_module(f"{__name__}.{module}"), attribute)
    app = typer.Typer(rich_markup_mode=None)
    if isinstance(target, typer.Typer):
        app.add_typer(target, name=name)
    else:
        app.command(name, help=target.__doc__ or row.summary)(target)
    return app
