"""Monitoring tools' alerts, and what an alert shares with its repeats and its recovery."""

import hashlib
import re
import unicodedata

from domain.collect.message import Message, plain
from domain.settings.slack import RuleSettings
from domain.text.excerpt import clip
from domain.value import Value

_LONGEST_NAME = 200
_LONGEST_TEXT = 3000
_STATES = r"(?:Re-)?(?:Triggered|Warn|No data)|(?P<over>Recovered)"
_DATADOG = rf"^(?:\[P\d\] )?(?:\[?(?:{_STATES})(?P<group> on [^\]]*\]|\]|:)) (?P<name>.+)"
_ALERTMANAGER = (
    r"^\[(?:FIRING(?::\d+)?(?:, RESOLVED:\d+)?|(?P<over>RESOLVED)(?::\d+)?)\] (?P<name>.+)"
)
_CLOUDWATCH = r"^(?:(?P<over>:white_check_mark: )|:\w+: |\W+ )?CloudWatch Alarm \| (?P<name>.+)"
_TITLES = [re.compile(form, re.MULTILINE) for form in (_DATADOG, _ALERTMANAGER, _CLOUDWATCH)]
# A self-hosted Sentry can have any name, and shows by its path.
_SENTRY = re.compile(
    r"<https?://(?P<issue>(?:[\w.-]*sentry[\w.:/-]*|[\w.:/-]+/organizations/[\w-]+)/issues/\d+)"
    r"[^|>]*\|(?P<name>[^>]+)>"
)
_SENTRY_METRIC = re.compile(
    r"<https?://[^|>]*/(?:alerts/rules/details|issues)/\d+[^|>]*\|"
    r"\*?(?:Critical|Warning|(?P<over>Resolved)): (?P<name>[^>]+?)\*?>"
)
# Alertmanager ends a title with the labels that the group's alerts share just now.
_SHARED_LABELS = re.compile(r"(?<=\S)\s+\(.*\)\s*$")
# Whole numbers stay, since they tell web-1 from web-2 and a 404 from a 500.
_VARYING = re.compile(
    r"\d{4}-\d\d-\d\d(?:[t ][\d:.]+z?)?|\b\d\d?:\d\d(?::\d\d)?\b|\b[0-9a-f]{8}[0-9a-f-]{8,}\b"
    r"|\b[\d,.]{1,20} ?(?:%|(?:ms|s|[kmgt]i?b)\b)|(?<![\w.-])\d+\.\d+(?![\w.])"
)


class Alert(Value):
    name: str
    text: str
    fingerprint: str
    recovery: bool
    repository: str | None = None


def known_alert(message: Message, channel: str) -> Alert | None:
    """Datadog, Alertmanager and Grafana, CloudWatch, or Sentry."""
    if not message.by_bot:
        return None
    shown = plain(message.text).replace("*", "")
    if found := next(filter(None, (title.search(shown) for title in _TITLES)), None):
        group = (found.groupdict().get("group") or "").rstrip("]:")
        name = (
            _SHARED_LABELS.sub("", found["name"])
            if found.re.pattern == _ALERTMANAGER
            else found["name"]
        )
        return _alert(message, channel, name + group, recovery=bool(found["over"]))
    if found := _SENTRY_METRIC.search(message.text):
        return _alert(message, channel, plain(found["name"]), recovery=bool(found["over"]))
    if found := _SENTRY.search(message.text):
        over = re.search(r"\bmarked\b.*\bresolved\b|^Resolved\b", shown, re.MULTILINE)
        name = plain(found["name"]).strip("*")
        return _alert(message, channel, name, recovery=bool(over), issue=found["issue"])
    return None


def alert_by_rule(message: Message, channel: str, rule: RuleSettings) -> Alert:
    shown = plain(message.text)
    over = re.search(rule.recovery, shown, re.MULTILINE) if rule.recovery else None
    firing = re.search(rule.pattern, shown, re.MULTILINE) if rule.pattern else None
    name = next(filter(None, (each.groupdict().get("name") for each in (over, firing) if each)), "")
    if not name:
        # What is left of the first line without the words that say which of the two it is.
        first = shown.partition("\n")[0]
        rest = re.sub(rule.recovery or "^", "", re.sub(rule.pattern or "^", "", first))
        name = rest.strip(" :-") or first
    return _alert(message, channel, name, recovery=bool(over)).but(repository=rule.repository)


def _alert(message: Message, channel: str, name: str, *, recovery: bool, issue: str = "") -> Alert:
    name = clip(" ".join(name.split()), _LONGEST_NAME)
    steady = _VARYING.sub(" ", unicodedata.normalize("NFKC", name).casefold())
    words = re.findall(r"\w+", steady)
    # Two channels often get the same alert for two environments.
    digest = hashlib.sha256(" ".join([channel, issue, *words]).encode()).hexdigest()[:8]
    readable = "-".join(re.findall(r"[a-z0-9]+", steady)[:4])[:30].strip("-")
    return Alert(
        name=name,
        text=clip(plain(message.text, addresses=True), _LONGEST_TEXT),
        fingerprint=f"{readable or 'alert'}-{digest}",
        recovery=recovery,
    )
