"""A task's status as Markdown for its owner."""

import re
from collections.abc import Mapping

from domain.excerpt import clip
from domain.remote.blocks import literal
from domain.remote.reasons import translated
from domain.remote.wording import Language, Words
from domain.task import Kind, Status, TaskStatus

_LONGEST_REASON = 1200


def ending_notice(status: TaskStatus, language: Language) -> str | None:
    """None for a task that left nothing to its owner."""
    skipped = status.status is Status.SKIPPED
    if not skipped and not status.next_step:
        return None
    if status.kind is Kind.ALERT_TRIAGE and status.reason == "cancelled":
        return None  # That is how a recovery ends it.
    facts = {
        Words.REASON: reason_text(status.reason, language),
        Words.NEXT_STEP: _keeping_commands(translated(status.next_step, language)),
        Words.COST: f"${status.cost:.2f}",
    }
    return summary(Words.SKIPPED if skipped else Words.COMPLETED, status, facts, language)


def summary(
    headline: Words, status: TaskStatus, facts: Mapping[Words, str], language: Language
) -> str:
    """Which task it is, and then the facts, which are Markdown."""
    lines = {
        Words.TASK: code(status.id),
        Words.PULL_REQUEST: literal(status.pr_url or ""),
        Words.RISK: Words[status.risk.name].say(language) if status.risk else "",
        **facts,
    }
    head = f"**{headline.say(language)}**: {literal(status.title or status.kind)}"
    return "\n".join([head, *(f"**{k.say(language)}**: {v}" for k, v in lines.items() if v)])


def reason_text(reason: str, language: Language) -> str:
    return literal(clip(translated(reason, language), _LONGEST_REASON))


def code(text: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{ticks} {' '.join(text.split())} {ticks}"


def _keeping_commands(text: str) -> str:
    parts = re.split(r"`([^`]+)`", text)
    return " ".join(code(part) if n % 2 else literal(part) for n, part in enumerate(parts)).strip()
