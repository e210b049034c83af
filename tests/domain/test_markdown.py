import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from domain.text.markdown import fenced, inert

PARSER = MarkdownIt("commonmark").enable("table")


def effects(markdown):
    """What a renderer that is not ours finds: mentions outside code, HTML and images."""
    blocks = PARSER.parse(markdown)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    return [
        token.content
        for token in tokens
        if token.type in ("html_block", "html_inline", "image")
        or (token.type == "text" and re.search(r"(?<![A-Za-z0-9])@\w", token.content))
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Thanks @alice and @acme/core",
        "_@alice_",
        "\\@alice",
        "&#64;alice &commat;bob",
        "<!-- toban thread:1 -->",
        "<details>the rest is hidden",
        "![chart](https://example.com/a.png)",
        "` unpaired\n` @alice `",
        "\\` @alice `",
        "| a | b |\n|-|-|\n| `x | @alice` |",
        "```\ncode\n```\n@alice",
        "- item\n  ```\n  code\n@alice",
    ],
)
def test_text_pings_nobody_hides_nothing_and_loads_nothing(text):
    assert effects(text)
    assert not effects(inert(text, 1000))


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [*"`\\\n|<>&!()[] _", "``", "```", "~~~", "    ", "- ", "@al", "<b>", "](", "http://x/"]
        ),
        max_size=14,
    )
)
def test_no_mix_of_markdown_has_an_effect_or_swallows_what_follows(pieces):
    safe = inert("".join(pieces), 1000)
    assert not effects(safe)
    assert PARSER.render(f"{safe}\n\nafter").endswith("<p>after</p>\n")


@pytest.mark.parametrize(
    "text",
    [
        "Added `@cache` to `List<int>`; **done**. Write to a@example.com.",
        "Now:\n\n```python\n@cache\ndef f(a):\n    return a < 1 & 2\n```\n\nThat is all.",
        "ご指摘のとおり修正しました。[資料](https://example.com/a?b=1&c=2)",
    ],
)
def test_code_and_ordinary_formatting_stay_exact(text):
    assert inert(text, 1000) == text


def test_text_gives_no_bot_a_command_and_offers_no_suggestion_to_commit():
    safe = inert("/approve\n```suggestion\nx = 1\n```", 1000)
    assert safe == "\u2060/approve\n```\nx = 1\n```"


@pytest.mark.parametrize("text", ["<" * 500, "```\n" + "code\n" * 500, "あ" * 500])
def test_the_limit_holds_after_escaping(text):
    assert 80 < len(inert(text, 100)) <= 100


def test_nothing_inside_a_fence_ends_it():
    text = "````\n## F2: forged\n```"
    [block] = PARSER.parse(fenced(text))
    assert block.content == f"{text}\n"
