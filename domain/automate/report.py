"""A run's result in words."""

from domain.automate.state import Candidate, Result, RunOutcome
from domain.text.excerpt import one_line
from domain.text.markdown import escaped, fenced

_HEADLINES = {
    RunOutcome.NO_OP: "No-op: there is nothing to do.",
    RunOutcome.DRY_RUN: "Dry run: nothing was started.",
    RunOutcome.COMPLETED: "Completed.",
    RunOutcome.STOPPED: "Stopped.",
}


def as_text(result: Result) -> str:
    lines = []
    for each in result.candidates:
        lines.append(f"{each.index}. {each.id}  {each.standing}")
        lines += [f"   {label + ':':<9}{text}" for label, text in _facts(each).items()]
        lines += [f"   Go on:   {each.stop.command}"] if each.stop else []
    lines += [*map(one_line, result.notes), one_line(_headline(result))]
    return "\n".join([*lines, *([f"Go on: {result.next_command}"] if result.next_command else [])])


def as_markdown(result: Result) -> str:
    parts = ["# toban automate", escaped(_headline(result))]
    parts += ["Go on with:", fenced(result.next_command, "sh")] if result.next_command else []
    for each in result.candidates:
        facts = {"Standing": each.standing.value} | _facts(each)
        parts.append(f"## {each.index}. {escaped(each.id)}")
        parts.append("\n".join(f"- {label}: {escaped(text)}" for label, text in facts.items()))
        parts += [fenced(each.stop.command, "sh")] if each.stop else []
    parts += ["## Notes", *map(escaped, result.notes)] if result.notes else []
    return "\n\n".join(parts) + "\n"


def _headline(result: Result) -> str:
    if result.stops and not result.candidates:
        return f"Stopped ({result.stops[0].cause}): {result.stops[0].reason}"
    if result.stops:
        dry = " This was a dry run." if result.dry_run else ""
        return f"Stopped at {len(result.stops)} of {len(result.candidates)}.{dry}"
    return _HEADLINES[result.outcome]


def _facts(candidate: Candidate) -> dict[str, str]:
    stop = candidate.stop
    facts = {
        "Title": candidate.title,
        "From": candidate.source,
        "Note": candidate.note,
        "Cause": stop and f"{stop.cause}: {stop.reason}",
        "Cost": f"${candidate.cost:.4f}" if candidate.cost else "",
    }
    return {label: one_line(text) for label, text in facts.items() if text}
