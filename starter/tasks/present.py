"""Showing a task in the terminal."""

import json
import shutil
import sys
from typing import Any, TextIO

from rich.console import Console
from rich.text import Text

from activities.agent.transcript import Block, Entry
from activities.store import Store
from domain.tasks.task import Step, TaskStatus
from domain.tasks.task_text import facts
from starter import output

_PIPED_WIDTH = 240
_SHORTEST_NOTE = 8
_GAP = "  "
_INTERNAL: dict[str, Any] = {
    **dict.fromkeys(("patch", "report", "result", "steps", "store_prefix"), True),
    **dict.fromkeys(("why", "todo", "unpushed", "unheard"), True),
    "approval": {"proposal"},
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
        "steps": status.steps,
        "diff": status.patch and await store.read_text(status.patch),
        "report": status.report and await store.read_text(status.report),
    }


def summary(status: TaskStatus) -> dict[str, Any]:
    return status.model_dump(mode="json", exclude=_INTERNAL)


async def print_task(status: TaskStatus, store: Store, *, diff: bool) -> None:
    if diff and status.patch:
        print_diff(await store.read_text(status.patch))
        output.say()
    if status.report:
        output.say(f"{await store.read_text(status.report)}\n")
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
        cells = (task.status, task.risk or "", f"${task.cost:.2f}", " ".join(note.split()))
        rows.append((task.id, *cells))
    texts = [[Text(output.defuse(cell)) for cell in row] for row in rows]
    *widths, _ = (max(cell.cell_len for cell in column) for column in zip(*texts, strict=True))
    room = width - sum(widths) - len(_GAP) * len(widths)
    lines = []
    for *fixed, remark in texts:
        for cell, cell_width in zip(fixed, widths, strict=True):
            cell.align("left", cell_width)
        remark.truncate(max(room, _SHORTEST_NOTE), overflow="ellipsis")
        shown = (*fixed, remark) if room >= _SHORTEST_NOTE else fixed
        lines.append(_GAP.join(cell.plain for cell in shown).rstrip())
    return "\n".join(lines)


def step_line(step: Step) -> str:
    return f"{step.at.astimezone():%H:%M:%S}  {step.phase:<17}  {' '.join(step.note.split())}"


def print_diff(patch: str, stream: TextIO | None = None) -> None:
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
        for text in filter(None, map(_block_text, entry.content)):
            output.say(text)
    output.say()


def _block_text(block: Block) -> str:
    if block["type"] == "tool_use":
        return f"> {block['name']} {json.dumps(block['input'], ensure_ascii=False)}"
    return str(block.get("text") or block.get("thinking") or block.get("content") or "")
