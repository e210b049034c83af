"""Bringing the routines' schedules into line with the settings."""

from pathlib import Path
from typing import Literal

from domain.routines.routine import Origin, parse_name
from domain.settings.routines import ScheduleSettings
from domain.value import BadInput
from starter.routines import schedules
from starter.routines.plan import plan, with_settings
from starter.routines.schedules import Scheduled
from starter.session import Session
from starter.settings.reference import dotted

Outcome = Literal["created", "updated", "unchanged", "removed"]


async def apply_routines(session: Session, settings_file: Path) -> dict[str, Outcome]:
    """One table that is wrong keeps no other from being applied, and leaves its schedule as it is."""
    wanted = _by_name(session.settings.schedules, settings_file)
    existing = {each.routine.name: each for each in await schedules.read_all(session)}
    outcomes: dict[str, Outcome] = {}
    for name, each in existing.items():
        from_file = each.routine.origin is Origin.SETTINGS
        if each.state == "expired" or (from_file and name not in wanted):
            await each.remove()
            outcomes[name] = "removed"
        elif not from_file:
            request = with_settings(each.request, session.settings)
            if request != each.request:
                await schedules.save(session, request, each.routine)
            outcomes[name] = "unchanged" if request == each.request else "updated"
    problems = []
    for name, written in wanted.items():
        current = None if outcomes.get(name) == "removed" else existing.get(name)
        try:
            outcomes[name] = await _apply(session, name, written, current, settings_file.parent)
        except BadInput as error:
            problems.append(f"{dotted(('schedules', name))}: {error}")
    if problems:
        raise BadInput(f"Toban is up, except for this in {settings_file}: {'; '.join(problems)}")
    return dict(sorted(outcomes.items()))


def _by_name(tables: dict[str, ScheduleSettings], file: Path) -> dict[str, ScheduleSettings]:
    named = {parse_name(written): table for written, table in tables.items()}
    if len(named) < len(tables):
        raise BadInput(f"{file}: two tables of schedules differ only in letter case; rename one")
    return named


async def _apply(
    session: Session, name: str, written: ScheduleSettings, current: Scheduled | None, here: Path
) -> Outcome:
    if current and current.routine.origin is not Origin.SETTINGS:
        raise BadInput(f"a command added that name first; run `toban schedule delete {name}`")
    request, routine = plan(name, written, session.settings, origin=Origin.SETTINGS, here=here)
    if not current:
        await schedules.create(session, request, routine)
        return "created"
    if request == current.request:
        return "unchanged"
    await schedules.save(session, request, routine)
    return "updated"
