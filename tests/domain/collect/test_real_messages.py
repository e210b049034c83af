"""Messages in the shapes that those projects' own templates give them."""

from domain.collect.detection import Detector, Identity
from domain.collect.message import Message
from simulator.slack import bots

URL = "https://github.com/acme/shop/pull/1"
DETECTOR = Detector("C1", Identity(owner="UME", groups=("SREVIEWERS",)))


def message(content, **fields):
    sent = {"text": content} if isinstance(content, str) else content
    return Message.parse({"ts": "2.0", "bot_id": "B1"} | sent | fields)


def asks(content, parent=None, **fields):
    return {
        hint.ask for hint in DETECTOR.hints(message(content, **fields), parent and message(parent))
    }


def alert(content):
    [hint] = DETECTOR.hints(message(content))
    return hint.alert


def test_any_link_to_a_pull_request_is_a_hint():
    assert asks(bots.github_app(URL, "Title", "mika", "commented")) == {"feedback"}
    assert asks(f"whatever {URL}", bot_id=None, user="UKEN") == {"feedback"}


def test_the_morning_call_asks_my_group_and_done_relieves_me():
    notify = bots.ReviewNotify()
    call, parent = notify.morning_call(None, "<!subteam^SREVIEWERS>"), notify.request(URL, "Title")
    assert asks(call, parent, thread_ts="1.0") == {"review"}
    assert asks(call, notify.label_removed(URL, "Title"), thread_ts="1.0") == set()
    assert DETECTOR.relieves_me(message("✅ <@UKEN> has completed the review! Thanks!"))


def test_a_workflow_that_mentions_me_asks_for_a_review():
    assert "review" in asks(f"<@UME> please look at {URL}", workflow_id="Wf1")


def test_sentrys_metric_alerts_and_a_self_hosted_sentry_are_read():
    firing, over = (
        alert(bots.sentry_metric("Slow", s, "https://errors.acme.test"))
        for s in ("Critical", "Resolved")
    )
    assert (firing.fingerprint, firing.recovery, over.recovery) == (over.fingerprint, False, True)
    assert (
        alert("<https://errors.acme.test/organizations/acme/issues/7/?referrer=slack|*Boom*>").name
        == "Boom"
    )


def test_an_alertmanager_group_keeps_its_name_as_its_shared_labels_change():
    one, two, other = (
        alert(bots.alertmanager(t))
        for t in ("Disk prod (web-1 page)", "Disk prod (page)", "Disk dev")
    )
    assert one.fingerprint == two.fingerprint != other.fingerprint
