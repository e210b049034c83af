"""What the log patrol says."""

from collections.abc import Sequence

from domain.routines.log_patterns import Group
from domain.slack.wording import Language
from domain.text.excerpt import clip
from domain.text.markdown import fenced

_WORDS = {
    "en": {
        "heading": "**New log entries: {entries:,}. Patterns: {patterns:,}.**",
        "rest": "Not shown: {entries:,} more in {patterns:,} other patterns.",
        "unread": "The logs grew too fast to read them whole: {megabytes:,.0f} MB wait for the next run.",
    },
    "ja": {
        "heading": "**新しいログ {entries:,} 件、{patterns:,} パターン**",
        "rest": "ほか {patterns:,} パターン、{entries:,} 件は省略しました。",
        "unread": "ログの増加が多いため、残り {megabytes:,.0f} MB は次回に読みます。",
    },
}
_LONGEST_EXAMPLE = 600


def describe_logs(
    groups: Sequence[Group], unread_bytes: int, language: Language, *, most: int
) -> str:
    words = _WORDS[language]

    def counted(key: str, some: Sequence[Group]) -> str:
        return words[key].format(entries=sum(group.count for group in some), patterns=len(some))

    examples = "\n\n".join(
        f"{group.count:,}× {group.file}\n{clip(group.example, _LONGEST_EXAMPLE)}"
        for group in groups[:most]
    )
    paragraphs = [counted("heading", groups)]
    if examples:
        paragraphs.append(fenced(examples))
    if groups[most:]:
        paragraphs.append(counted("rest", groups[most:]))
    if unread_bytes:
        paragraphs.append(words["unread"].format(megabytes=max(1, unread_bytes / 2**20)))
    return "\n\n".join(paragraphs)
