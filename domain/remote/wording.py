"""All that Toban itself says in Slack, in each of its languages."""

from enum import Enum
from typing import Literal

Language = Literal["en", "ja"]


class Words(Enum):
    """English, then Japanese."""

    TEXT_CUT = (
        "The text is cut here: {count} more messages' worth is left out.",
        "長いため、ここで省略しました（残りはメッセージ {count} 件分です）。",
    )
    UNDELIVERED = (
        "This could not be posted to {place}: {cause}",
        "{place} に投稿できなかったため、こちらに送ります: {cause}",
    )

    def say(self, language: Language, **values: object) -> str:
        english, japanese = self.value
        return str(japanese if language == "ja" else english).format(**values)
