"""`toban trust`."""

import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from activities.trust import TrustBook
from domain.github.repository import Repository
from domain.risk.level import ChangeClass
from domain.risk.trust import ClassRecord, TrustEntry, TrustEvent
from domain.settings import Settings
from domain.settings.repository import trustable
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.value import BadInput
from starter import output
from starter.checkout.find import checkout_here, find_checkout
from starter.options import ConfigOption, JsonOption
from starter.session import open_session
from starter.settings.edit import set_for_repository
from starter.settings.file import load_settings, settings_path

_COUNTS = ("approved", "sent_back", "rejected", "reverted", "unasked")
ClassesOption = list[str] | None


async def trust(
    repo: Annotated[
        str | None,
        typer.Argument(
            metavar="[REPO]", help="owner/name or a path. Default: this checkout, or all."
        ),
    ] = None,
    allow: Annotated[ClassesOption, typer.Option(metavar="CLASS", help="Push it unasked.")] = None,
    revoke: Annotated[
        ClassesOption, typer.Option(metavar="CLASS", help="Ask again, from the next push on.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show how each class of change has fared, and choose those that are pushed unasked."""
    allowed, revoked = _classes(allow), _classes(revoke)
    if both := set(allowed) & set(revoked):
        raise BadInput(f"{both.pop()} cannot be both allowed and revoked")
    async with open_session(config) as session:
        settings, repositories = session.settings, _repositories(repo, session.settings)
        books = [TrustBook(session.store, settings.scope, each) for each in repositories]
        if allowed or revoked:
            if len(books) != 1:
                raise BadInput("name the repository, as in `toban trust owner/name --allow rename`")
            await _change(books[0], settings, settings_path(config), allowed, revoked)
            settings = load_settings(config)
        records = {b.repository.name: await b.records(settings.of(b.repository)) for b in books}
    output.report(
        {"repositories": [{"repository": name, "classes": rows} for name, rows in records.items()]},
        "\n\n".join(_table(*each) for each in records.items())
        or "The settings name no repository; run `toban init` in one.",
        as_json=as_json,
    )


def _classes(written: list[str] | None) -> tuple[ChangeClass, ...]:
    return tuple(trustable(name) for each in written or () for name in each.split(","))


def _repositories(named: str | None, settings: Settings) -> list[Repository]:
    if named and not Path(named).expanduser().is_dir():
        local = [each for each in settings.repositories if each.path and each.name == named]
        return local or [Repository.parse(named)]
    here = find_checkout(Path(named)) if named else checkout_here()
    return [Repository(slug=here.slug, path=str(here.root))] if here else settings.repositories


async def _change(
    book: TrustBook,
    settings: Settings,
    file: Path,
    allowed: tuple[ChangeClass, ...],
    revoked: tuple[ChangeClass, ...],
) -> None:
    """The record has it too, since a worker on another host has another settings file."""
    for event, classes in ((TrustEvent.REVOKED, revoked), (TrustEvent.ALLOWED, allowed)):
        if classes:
            now = datetime.now(UTC)
            await book.note(TrustEntry(id=uuid.uuid4().hex, at=now, event=event, classes=classes))
    trusted = dict.fromkeys((*settings.of(book.repository).trust, *allowed))
    set_for_repository(
        file, book.repository, "trust", [each.value for each in trusted if each not in revoked]
    )


def _table(repository: str, records: list[ClassRecord]) -> str:
    headings = "".join(f"{name.replace('_', ' ').upper():>11}" for name in _COUNTS)
    lines = [repository, f"{'CLASS':<13}{'STATE':<10}{headings}"]
    for row in records:
        counts = "".join(f"{getattr(row, name):>11}" for name in _COUNTS)
        lines.append(f"{row.name:<13}{row.state:<10}{counts}")
    lines += (
        say(Code.LABEL_TRUST_OFFER, "en", name=row.name, repository=repository)
        for row in records
        if row.state == "proposed"
    )
    return "\n".join(lines)
