"""Times as GitHub writes and reads them: ISO 8601, in whole seconds."""

from datetime import UTC, datetime

from simulator.github.errors import Refusal


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        problem = f'"{text}" is not a recognized date/time format.'
        raise Refusal(422, "Validation Failed", {"code": "invalid", "message": problem}) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
