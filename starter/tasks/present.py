"""Showing a task in the terminal."""

import json
import shutil
import sys
import textwrap
from typing import Any, TextIO

from rich.cells import cell_len, set_cell_size

from activities.agent.transcript import Block, Entry
from activities.decision_view import read_decision
from activities.store import Store
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.task import Step, TaskStatus
from domain.tasks.task_text import facts
from domain.text.excerpt import one_line
from starter import output

_PIPED_WIDTH = 240
_SHORTEST_NOTE = 8
_GAP = "  "
_INTERNAL: dict[str, Any] = {
    **dict.fromkeys(("patch", "report", "result", "steps", "store_prefix"), True),
    **dict.fromkeys(("why", "todo", "unpushed", "unheard", "pushed_patches"), True),
    "approval": {"proposal", "why"},
}
_OF_A_DECISION: dict[str, Any] = {
    "exchanges": True,
    "findings": True,
    "proposal": {"summary", "commit_message", "description", "checks", "earned_trust"},
}
_DIFF_STYLES = (
    (("diff ", "index ", "--- ", "+++ "), "bold"),
    (("+",), "green"),
    (("-",), "red"),
    (("@@",), "cyan"),
)


async def document(status: TaskStatus, store: Store) -> dict[str, Any]:
    """The JSON of one task: its status, with the diff and the report in full."""
    return summary(status) | {
        "steps": [step.model_dump(mode="json", exclude={"what"}) for step in status.steps],
        "diff": await store.text_if_kept(status.patch),
        "report": await store.text_if_kept(status.report),
        "decision": status.approval
        and (await read_decision(store, status, status.approval)).model_dump(
            mode="json", include=_OF_A_DECISION
        ),
    }


def summary(status: TaskStatus) -> dict[str, Any]:
    return status.model_dump(mode="json", exclude=_INTERNAL)


async def print_task(status: TaskStatus, store: Store, *, diff: bool) -> None:
    patch, report = [await store.text_if_kept(each) for each in (status.patch, status.report)]
    if diff and patch and (not status.approval or status.approval.subject == "diff"):
        print_diff(patch)
        output.say()
    if status.approval:
        for label, text in (await read_decision(store, status, status.approval)).sections("en"):
            output.say(f"{label}:\n{textwrap.indent(text, '    ')}\n")
    elif (status.patch and patch is None) or (status.report and report is None):
        output.say(f"{say(Code.LABEL_FILES_DELETED, 'en')}\n")
    if report:
        output.say(f"{report}\n")
    for label, text in {"Task": status.id, **facts(status)}.items():
        output.say(f"{label + ':':<14}{text}")


def print_table(tasks: list[TaskStatus]) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    output.say(table(tasks, width))


def table(tasks: list[TaskStatus], width: int) -> str:
    """An id is there to be copied, so only the note gives way to the width."""
    rows = [("TASK", "STATUS", "RISK", "COST", "NOTE")]
    for task in tasks:
        note = task.reason or (task.steps[-1].note if task.steps else "")
        rows.append((task.id, task.status, task.risk or "", f"${task.cost:.2f}", one_line(note)))
    texts = [list(map(output.defuse, row)) for row in rows]
    *widths, _ = (max(map(cell_len, column)) for column in zip(*texts, strict=True))
    room = width - sum(widths) - len(_GAP) * len(widths)
    lines = []
    for *fixed, remark in texts:
        shown = list(map(set_cell_size, fixed, widths))
        if room >= _SHORTEST_NOTE:
            fits = cell_len(remark) <= room
            shown.append(remark if fits else f"{set_cell_size(remark, room - 1)}…")
        lines.append(_GAP.join(shown).rstrip())
    return "\n".join(lines)


def step_line(step: Step) -> str:
    return f"{step.at.astimezone():%H:%M:%S}  {step.phase:<17}  {one_line(step.note)}"


def print_diff(patch: str, stream: TextIO | None = None) -> None:
    from rich.console import Console  # Slow to import, and most commands print no diff.
    from rich.text import Text

    coloured = Text()
    for line in output.defuse(patch).removesuffix("\n").split("\n"):
        style = next((style for starts, style in _DIFF_STYLES if line.startswith(starts)), "")
        coloured.append(f"{line}\n", style)
    Console(file=stream or sys.stdout, soft_wrap=True).print(coloured, end="")


def print_conversation(name: str, entries: list[Entry]) -> None:
    output.say(f"=== {name} (${sum(entry.cost for entry in entries):.4f})")
    for entry in entries:
        discarded = f" (discarded: {entry.stop_reason})" if entry.discarded else ""
        output.say(f"\n--- {'Claude' if entry.role == 'assistant' else 'Toban'}{discarded}")
        for text in filter(None, map(block_text, entry.content)):
            output.say(text)
    output.say()


def block_text(block: Block) -> str:
    if block["type"] == "tool_use":
        return f"> {block['name']} {json.dumps(block['input'], ensure_ascii=False)}"
    return str(block.get("text") or block.get("thinking") or block.get("content") or "")
