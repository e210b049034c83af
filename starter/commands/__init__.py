"""The commands, a module per group. The table imports none of them, so help is quick."""

from importlib import import_module
from typing import NamedTuple

import typer


class CommandRow(NamedTuple):
    target: str
    """`module:attribute` in this package: a function, sync or async, or a Typer app."""
    summary: str


COMMANDS = {
    "demo": CommandRow("demo:demo", "Watch the whole pipeline on simulated services."),
    "init": CommandRow("init:init", "Write the settings, with this repository's checks."),
    "doctor": CommandRow("doctor:doctor", "Check the set-up and say how to fix it."),
    "up": CommandRow("service:up", "Start the server and a worker in the background."),
    "down": CommandRow("service:down", "Stop the background worker and the server."),
    "worker": CommandRow("service:worker", "Run a worker in the foreground."),
    "fix": CommandRow("start:fix", "Answer a pull request's review feedback."),
    "run": CommandRow("start:run", "Carry out an instruction on a new branch."),
    "review": CommandRow(
        "review:review", "Review a branch, a pull request or files with the panel."
    ),
    "watch": CommandRow("watch:watch", "Keep pull requests green and answered."),
    "list": CommandRow("look:list_tasks", "List tasks."),
    "show": CommandRow("look:show", "Show a task's steps, cost, diff and transcript."),
    "approve": CommandRow("steer:approve", "Approve the diff that a task waits with."),
    "reject": CommandRow("steer:reject", "Reject the diff that a task waits with."),
    "cancel": CommandRow("steer:cancel", "Cancel a task."),
    "retry": CommandRow("steer:retry", "Run an ended task again."),
    "pause": CommandRow("queue:pause", "Start no new work."),
    "resume": CommandRow("queue:resume", "Start new work again."),
    "collect": CommandRow("collect:collect", "Look for new work in Slack or on GitHub."),
    "execute": CommandRow("queue:execute", "Start the queue's pending tasks."),
    "reconcile": CommandRow("queue:reconcile", "Compare the board, Temporal and GitHub."),
    "schedule": CommandRow("schedule:app", "Manage routines that run on a schedule."),
    "loop": CommandRow("schedule:loop", "Repeat a prompt for a few days."),
    "automate": CommandRow("automate:automate", "Check candidate tasks, and run those allowed."),
    "eval": CommandRow("evaluate:evaluate", "Score the review panel on labelled pull requests."),
    "risk": CommandRow("risk:risk", "Judge the risk of a change in this repository."),
    "guard": CommandRow("guard:guard", "Say whether the agent may run a shell command."),
    "ci": CommandRow("ci:ci", "Give CI's verdict on a pull request."),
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
