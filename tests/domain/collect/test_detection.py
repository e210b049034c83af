import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from domain.collect.detection import Detector, Identity
from domain.collect.event import read_event
from domain.collect.message import Message
from domain.settings.slack import RuleSettings, SlackSettings
from simulator.slack import bots
from simulator.slack.markup import as_stored
from simulator.slack.workspace import Person

URL = "https://github.com/Acme/Shop/pull/7"
OTHER_URL = "https://github.com/acme/shop/pull/8"
ME, MIKA = Person("U1ME", "me"), Person("U2MIKA", "mika")
TEAM = "<!subteam^S1TEAM|@backend>"
IDENTITY = Identity(owner=ME.id, groups=("S1TEAM", "backend"), toban="U3TOBAN")
REVIEW, MAYBE, FEEDBACK = "review", "review_if_requested", "feedback"


def message(content, *, by=None, reply=False, shortcodes=True, **fields):
    content = {"text": content} if isinstance(content, str) else content
    sender = {"user": by.id} if by else {"user": "U9BOT", "bot_id": "B1", "username": "Pager"}
    place = {"ts": "2.0", "thread_ts": "1.0"} if reply else {"ts": "1.0"}
    return Message.parse(as_stored(content, shortcodes=shortcodes) | sender | place | fields)


def hints(sent, parent=None, **rule):
    rules = (RuleSettings(**rule),) if rule else ()
    return Detector("C1", IDENTITY, rules).hints(sent, parent)


def asks(sent, parent=None, **rule):
    found = hints(sent, parent, **rule)
    assert {str(hint.pull_request) for hint in found} <= {"acme/shop#7"}
    return [hint.ask for hint in found]


def alert(content, **rule):
    [hint] = hints(message(content), **rule)
    return hint.alert


@pytest.mark.parametrize("shortcodes", [True, False])
@pytest.mark.parametrize("language", ["ja", "en"])
def test_review_notify_is_read_in_both_languages(language, shortcodes):
    bot = bots.ReviewNotify(language)
    parents = [
        (bot.request(URL, "T", MIKA, ME.mention), [REVIEW]),
        (bot.request(URL, "T", None, TEAM), [REVIEW]),
        (bot.request(URL, "T", MIKA, "@Backend"), [REVIEW]),
        (bot.request(URL, f"Revert {OTHER_URL}", MIKA, TEAM), [REVIEW]),
        (bot.request(URL, "T", ME), []),
        (bot.request(URL, "T", MIKA, "<!subteam^S2|@design>"), []),
        (bot.request(URL, f"💬 Thank {ME.mention}\n[FIRING:1] x".replace("\n", " "), MIKA), []),
        (bot.off_hours_request(URL, "T", ME), []),
        (bot.label_removed(URL, "T"), []),
    ]
    replies = [
        (bot.assigned(ME), [REVIEW]),
        (bot.assigned(MIKA), []),
        (bot.morning_call(ME), [REVIEW]),
        (bot.reminder(ME), [REVIEW]),
        (bot.reminder(MIKA), []),
        (bot.reviewer_changed(MIKA, ME), [REVIEW]),
        (bot.reviewer_changed(ME, MIKA), []),
        (bot.re_review("mika", ME), [REVIEW]),
        (bot.re_review(ME.mention, MIKA), [MAYBE]),
        (bot.re_review_deferred("mika"), [MAYBE]),
        (bot.commented("mika"), [FEEDBACK]),
        (bot.changes_requested("mika"), [FEEDBACK]),
        (bot.approved("mika"), []),
        (bot.merged(), []),
        (bot.closed(), []),
    ]
    parent = message(bot.request(URL, "T", MIKA))
    withdrawn = message(bot.label_removed(URL, "T"), shortcodes=shortcodes)

    for content, expected in parents:
        assert asks(message(content, shortcodes=shortcodes)) == expected, content
    for content, expected in replies:
        assert asks(message(content, reply=True, shortcodes=shortcodes), parent) == expected, (
            content
        )
    assert asks(message(bot.assigned(ME), reply=True), withdrawn) == []


@pytest.mark.parametrize(
    ("event", "reviewers", "expected"),
    [
        ("opened", (MIKA, ME), [REVIEW, FEEDBACK]),
        ("review_requested", (ME,), [REVIEW, FEEDBACK]),
        ("opened", (MIKA,), [MAYBE, FEEDBACK]),
        ("review_requested", (), [MAYBE, FEEDBACK]),
        ("commented", (), [FEEDBACK]),
        ("changes_requested", (), [FEEDBACK]),
        ("approved", (), [FEEDBACK]),
        ("merged", (), [FEEDBACK]),
    ],
)
def test_a_message_with_empty_text_and_its_link_in_an_attachment_is_read(
    event, reviewers, expected
):
    content = bots.github_app(URL, "A <b> title", "mika", event, reviewers)
    content["attachments"][0]["text"] = f"Follows {OTHER_URL}\n[FIRING:1] Errors"

    assert asks(message(content)) == expected


@pytest.mark.parametrize(
    ("text", "by", "expected"),
    [
        (f"{ME.mention} please look at {URL}.", MIKA, [REVIEW, FEEDBACK]),
        (f"<@{ME.id}|me> <{URL}/files#diff-1|this>", MIKA, [REVIEW, FEEDBACK]),
        (f"{TEAM}レビューお願いします{URL}です", MIKA, [REVIEW, FEEDBACK]),
        (f"{TEAM} {URL}", ME, [FEEDBACK]),
        (f"<!here> {URL}", MIKA, [FEEDBACK]),
        (f"<@{ME.id}0> {URL} ask x@backend", MIKA, [FEEDBACK]),
        (f"{ME.mention} lunch? https://github.com/acme/shop/issues/7", MIKA, []),
        ("[FIRING:1] my patience", MIKA, []),
    ],
)
def test_a_person_asks_with_a_mention_and_a_link(text, by, expected):
    assert asks(message(text, by=by)) == expected


def test_rich_text_is_read_where_there_is_no_text():
    parts = [{"type": "user", "user_id": ME.id}, {"type": "link", "url": URL}, {"type": "date"}]
    section = {"type": "rich_text_section", "elements": parts}
    blocks = [{"type": "rich_text", "elements": [section]}]

    assert asks(message({"blocks": blocks}, by=MIKA)) == [REVIEW, FEEDBACK]


@pytest.mark.parametrize(
    ("text", "reaction", "expected"),
    [
        ("💬 see my notes", None, [FEEDBACK]),
        ("Left some notes", "speech_balloon", [FEEDBACK]),
        ("Left some notes", "eyes", []),
        (f"Thanks, {ME.mention}", None, []),
    ],
)
def test_a_speech_balloon_in_a_reply_or_on_it_is_feedback(text, reaction, expected):
    reply = message(text, by=MIKA, reply=True, reactions=[{"name": reaction}])

    assert asks(reply, message(f"Mine: {URL}", by=ME)) == expected
    assert asks(reply, message("Lunch?", by=ME)) == []


def test_a_reply_that_links_another_pull_request_is_feedback_on_both_and_asks_to_review_one():
    reply = message(f"💬 {ME.mention} do it as in {OTHER_URL}", by=MIKA, reply=True)

    found = hints(reply, message(f"Mine: {URL}", by=ME))

    asked = [(hint.ask, hint.pull_request.number) for hint in found]
    assert asked == [(REVIEW, 8), (FEEDBACK, 8), (FEEDBACK, 7)]


def test_tobans_own_messages_hint_at_nothing():
    assert hints(message(bots.alertmanager("Errors"), user=IDENTITY.toban)) == []
    assert hints(message(f"💬 {URL}", user=IDENTITY.toban)) == []


@pytest.mark.parametrize("tool", [bots.datadog, bots.alertmanager, bots.cloudwatch])
def test_an_alert_its_repeat_and_its_recovery_share_a_fingerprint(tool):
    first = alert(tool("Errors > 5.2% on web-1 at 10:32", "p99 <high>"))
    repeat = alert(tool("Errors > 17% on web-1 at 11:05:09"))
    recovery = alert(tool("Errors > 0.1% on web-1 at 12:00", recovered=True))

    assert first.fingerprint == repeat.fingerprint == recovery.fingerprint
    assert (first.recovery, recovery.recovery) == (False, True)
    assert first.name.startswith("Errors > 5.2% on web-1")
    assert "p99 <high>" in first.text
    assert alert(tool("Errors > 5.2% on web-2 at 10:32")).fingerprint != first.fingerprint
    assert alert(tool("決済エラー")).fingerprint != alert(tool("在庫エラー")).fingerprint


@pytest.mark.parametrize(
    ("firing", "over"),
    [
        ("[FIRING:3] Disk full", "[RESOLVED] Disk full"),
        ("[P1] [Triggered on {host:a}] Disk", "[P1] [Recovered on {host:a}] Disk"),
        ("Re-Triggered: Disk", "Recovered: Disk"),
        ("Warn: Disk", "Recovered: Disk"),
    ],
)
def test_a_state_is_no_part_of_a_fingerprint(firing, over):
    assert alert(firing).fingerprint == alert(over).fingerprint
    assert alert(over).recovery


def test_a_sentry_issue_is_an_alert():
    found = alert(bots.sentry("KeyError: 'sku'", "in checkout"))

    assert (found.name, found.recovery) == ("KeyError: 'sku'", False)
    assert "https://example.sentry.io/issues/1/" in found.text


@pytest.mark.parametrize(
    "rule",
    [
        {"pattern": r"DOWN: (?P<name>\S+)", "recovery": r"UP: (?P<name>\S+)"},
        {"pattern": "^DOWN", "recovery": "^UP"},
    ],
)
def test_a_rule_adds_an_alert_source(rule):
    rule |= {"sender": "@pager", "repository": "Acme/Api"}
    down, up = alert("DOWN: api.acme.test", **rule), alert("UP: api.acme.test", **rule)

    assert (down.name, down.repository, down.recovery) == ("api.acme.test", "acme/api", False)
    assert (up.fingerprint, up.recovery) == (down.fingerprint, True)
    assert hints(message("Deployed", by=MIKA), **rule) == []
    assert hints(message("DOWN: api", by=MIKA), **rule) == []


@pytest.mark.parametrize(
    ("text", "rule", "expected"),
    [
        (f"Turn: {ME.mention} {URL}", {"kind": "pr_review"}, [REVIEW]),
        (f"Turn: {MIKA.mention} {URL}", {"kind": "pr_review"}, []),
        (f"Turn: {URL}", {"kind": "pr_review", "needs_mention": False}, [REVIEW]),
        (f"Turn: {URL}", {"kind": "review_fix"}, [FEEDBACK]),
        ("[FIRING:1] Turn: Watchdog", {"kind": "ignore"}, []),
        (f"Deployed for {ME.mention} {URL}", {"kind": "pr_review"}, [FEEDBACK]),
    ],
)
def test_a_rule_adds_a_bot_or_silences_one(text, rule, expected):
    assert asks(message(text), pattern="Turn:", **rule) == expected


_KEYS = [
    "text",
    "blocks",
    "attachments",
    "fields",
    "elements",
    "type",
    "title",
    "reactions",
    "name",
]
_JUNK = st.recursive(
    st.none() | st.integers() | st.sampled_from([URL, "\ud800", "rich_text_section", "link", "💬"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner),
    max_leaves=10,
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from([*_KEYS, "bot_profile", "user", "subtype"]), _JUNK))
def test_a_message_of_any_shape_can_be_read_and_stored(junk):
    parsed = Message.parse(junk | {"ts": "1.0", "bot_id": "B1"})

    assert Message.model_validate_json(parsed.model_dump_json()) == parsed
    assert all(hint.ask == FEEDBACK for hint in hints(parsed))


def test_only_events_that_may_be_work_wake_a_workflow():
    slack = SlackSettings(owner=ME.id, channels={"C0123456": {}})
    talk = {"type": "message", "channel": "C0123456", "ts": "1.0", "text": "Lunch?"}
    request = talk | {"text": f"{ME.mention} <{URL}>"}
    edit = talk | {"ts": "5.0", "subtype": "message_changed", "message": request}
    reaction = {"type": "reaction_added", "reaction": "speech_balloon", "item": talk}
    idle = [talk, request | {"channel": "C7654321"}, reaction | {"reaction": "eyes"}, {}]

    assert [read_event(event, slack).ts for event in (request, edit, reaction)] == ["1.0"] * 3
    assert [read_event(event, slack) for event in idle] == [None] * 4


def test_ids_and_names_are_taken_as_people_paste_them():
    pasted = ["#Reviews ", "<#C0123456|alerts>", "https://acme.slack.com/archives/C0765432"]
    slack = SlackSettings(owner=" <@u012ab> ", channels=dict.fromkeys(pasted, {}))  # noqa: RUF024

    assert list(slack.channels) == ["reviews", "C0123456", "C0765432"]
    assert (slack.may_approve("U012AB"), slack.may_approve("U2")) == (True, False)
    assert not SlackSettings(owner="U012AB", approvers=["U034CD"]).may_approve("U012AB")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"owner": "@ursula"}, "not a member ID"),
        ({"channels": {"reviews": {}}}, "needs owner"),
        ({"rules": {"all": {}}}, "needs a sender or a pattern"),
    ],
)
def test_settings_that_cannot_work_name_the_cause(table, cause):
    with pytest.raises(ValidationError, match=cause):
        SlackSettings(**table)
