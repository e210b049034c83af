"""What the log patrol says."""

from collections.abc import Sequence

from domain.routines.log_patterns import Group
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.text.excerpt import clip
from domain.text.markdown import fenced
from domain.words import Language

_LONGEST_EXAMPLE = 600


def describe_logs(
    groups: Sequence[Group], unread_bytes: int, language: Language, *, most: int
) -> str:

    def counted(what: Code, some: Sequence[Group]) -> str:
        return say(what, language, entries=sum(group.count for group in some), patterns=len(some))

    examples = "\n\n".join(
        f"{group.count:,}× {group.file}\n{clip(group.example, _LONGEST_EXAMPLE)}"
        for group in groups[:most]
    )
    paragraphs = [counted(Code.LOGS_HEADING, groups)]
    if examples:
        paragraphs.append(fenced(examples))
    if groups[most:]:
        paragraphs.append(counted(Code.LOGS_REST, groups[most:]))
    if unread_bytes:
        paragraphs.append(
            say(Code.LOGS_UNREAD, language, megabytes=max(1, round(unread_bytes / 2**20)))
        )
    return "\n\n".join(paragraphs)
