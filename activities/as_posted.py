"""Texts as GitHub gets them. The screens use the same functions as the step that posts."""

from activities.secrets import redact
from domain.feedback.items import Reply
from domain.feedback.reply_text import LONGEST_BODY, words_to_post
from domain.github.pull_request import NewPullRequest
from domain.text.excerpt import clip, one_line
from domain.text.markdown import inert

_LONGEST_TITLE = 256


def without_secrets(reply: Reply) -> Reply:
    return reply.but(text=redact(reply.text))


def reply_as_posted(reply: Reply) -> str:
    return words_to_post(without_secrets(reply), LONGEST_BODY)


def title_and_body(new: NewPullRequest) -> dict[str, str]:
    return {
        "title": clip(one_line(redact(new.title)), _LONGEST_TITLE) or new.head,
        "body": inert(redact(new.body), LONGEST_BODY - len(new.footer)) + new.footer,
    }
