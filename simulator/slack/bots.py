"""Messages in the shapes that other apps post, for `Slack.post`."""

from dataclasses import dataclass
from typing import Literal

from simulator.slack.workspace import Json, Person


def _section(text: str) -> Json:
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@dataclass(frozen=True)
class ReviewNotify:
    """slack-review-notify. A parent has blocks and no text; its replies carry no URL."""

    language: Literal["ja", "en"] = "ja"

    def request(self, url: str, title: str, author: Person | None = None, to: str = "") -> Json:
        """`to` is the channel's default mention: a user, a group, free text or nothing."""
        if author:
            who = author.mention
            line = self._in(f"{who} からのレビュー依頼があります", f"Review request from {who}")
        else:
            line = self._in("*レビュー対象のPRがあります！*", "*There is a PR to review!*")
        return self._parent(f"{to} {line}".strip(), url, title)

    def off_hours_request(self, url: str, title: str, author: Person) -> Json:
        line = self._in(
            f"{author.mention} からのレビュー依頼が登録されました",
            f"Review request from {author.mention} has been registered",
        )
        return self._parent(line, url, title)

    def label_removed(self, url: str, title: str) -> Json:
        """What the parent is edited into."""
        over = self._in(
            "*レビュー完了*: ラベルが外れました", "*Review Complete*: the label was removed"
        )
        return {"blocks": [_section(f"✅ *{title}*\n🔗 <{url}>\n\n{over}")]}

    def done(self, reviewer: Person) -> str:
        """Somebody pressed the parent's button."""
        return f"✅ {reviewer.mention} " + self._in(
            "さんがレビューを完了しました！", "has completed the review!"
        )

    def assigned(self, reviewer: Person) -> Json:
        line = self._in("レビュワーが割り当てられました", "Reviewer auto-assigned")
        return {"blocks": [_section(f"{line}: {reviewer.mention}")]}

    def morning_call(self, reviewer: Person | None, to: str = "") -> Json:
        text = self._in("🌅 *おはようございます！*", "🌅 *Good morning!*") + f" {to}"
        if reviewer:
            text += f"\n\n🎯 *{self._in('レビュワー', 'Reviewer')}*: {reviewer.mention}"
        return {"blocks": [_section(text)]}

    def reminder(self, reviewer: Person) -> Json:
        line = self._in("レビューしてくれたら嬉しいです", "Would love a review")
        return {"blocks": [_section(f"{reviewer.mention} {line}")]}

    def reviewer_changed(self, old: Person, new: Person) -> str:
        line = self._in("レビュワーを変更しました", "Reviewer changed")
        return f"{line}: {old.mention} → {new.mention}"

    def commented(self, login: str) -> str:
        return f"💬 {login}" + self._in(
            "さんがレビューコメントを残しました", " left a review comment"
        )

    def changes_requested(self, login: str) -> str:
        return f"🔄 {login}" + self._in("さんが変更を要求しました", " requested changes")

    def re_review(self, sender: str, reviewer: Person) -> str:
        return self._in(
            f"🔄 {sender} さんが {reviewer.mention} に再レビューを依頼しました",
            f"🔄 {sender} requested a re-review from {reviewer.mention}",
        )

    def re_review_deferred(self, sender: str) -> str:
        return f"🔄 {sender} " + self._in(
            "が再レビューをリクエストしました", "requested a re-review."
        )

    def approved(self, login: str) -> str:
        return f"✅ {login}" + self._in("さんがレビューを承認しました", " approved the review")

    def merged(self) -> str:
        return self._in("🎉 PRがマージされました", "🎉 PR has been merged")

    def closed(self) -> str:
        return self._in("🔒 PRがクローズされました", "🔒 PR has been closed")

    def _parent(self, line: str, url: str, title: str) -> Json:
        text = f"{line}\n\n*{self._in('PRタイトル', 'PR Title')}*: {title}\n*URL*: <{url}>"
        label = {"type": "plain_text", "text": self._in("レビュー完了", "Review done")}
        button = {"type": "button", "action_id": "review_done", "text": label}
        return {"blocks": [_section(text), {"type": "actions", "elements": [button]}]}

    def _in(self, japanese: str, english: str) -> str:
        return japanese if self.language == "ja" else english


def github_app(
    url: str, title: str, login: str, event: str = "opened", reviewers: tuple[Person, ...] = ()
) -> Json:
    """GitHub's own app: no text, and the link in an attachment.

    `event` is opened, review_requested, commented, changes_requested, approved or merged.
    """
    site, owner, repository, _, number = url.rsplit("/", 4)
    who = f"<{site}/{login}|{login}>"
    pretext = {
        "opened": f"Pull request opened by {who}",
        "review_requested": f"Review requested by {who}",
        "commented": f"<{url}#issuecomment-1|Comment> on pull request by {who}",
        "changes_requested": f"{who} requested changes",
        "approved": f"{who} approved these changes",
        "merged": f"Pull request merged by {who}",
    }[event]
    attachment: Json = {
        "fallback": f"[{owner}/{repository}] {pretext.replace(who, login)}",
        "pretext": pretext,
        "title": f"<{url}|#{number} {_escaped(title)}>",
        "footer": f"<{site}/{owner}/{repository}|{owner}/{repository}>",
        "color": "36a64f",
    }
    if reviewers:
        names = ", ".join(reviewer.mention for reviewer in reviewers)
        attachment["fields"] = [{"title": "Reviewers", "value": names, "short": True}]
    return {"attachments": [attachment]}


def datadog(monitor: str, detail: str = "", *, recovered: bool = False) -> Json:
    title = f"{'Recovered' if recovered else 'Triggered'}: {monitor}"
    return _alert(title, "https://app.datadoghq.com/monitors/1", detail, recovered)


def alertmanager(name: str, detail: str = "", *, firing: int = 1, recovered: bool = False) -> Json:
    """Prometheus Alertmanager's default template, which Grafana's follows."""
    title = f"[{'RESOLVED' if recovered else f'FIRING:{firing}'}] {name}"
    return _alert(title, "https://alertmanager.example/#/alerts", detail, recovered)


def cloudwatch(alarm: str, detail: str = "", *, recovered: bool = False) -> Json:
    title = f"{'✅' if recovered else '🚨'} CloudWatch Alarm | {alarm} | ap-northeast-1"
    link = "https://console.aws.amazon.com/cloudwatch/home"
    state = f"*Alarm State*\n{'OK' if recovered else 'ALARM'}"
    texts = [f"*<{link}|{_escaped(title)}>*", _escaped(detail), state]
    return {"attachments": [{"fallback": title, "blocks": [_section(t) for t in texts if t]}]}


def sentry(error: str, detail: str = "", *, project: str = "api") -> Json:
    link = f":red_circle: <https://example.sentry.io/issues/1/|*{_escaped(error)}*>"
    blocks = [_section(link), *([_section(f"```{_escaped(detail)}```")] if detail else [])]
    return {"text": f"[{project}] {_escaped(error)}", "blocks": blocks}


def sentry_metric(
    rule: str, state: str = "Critical", site: str = "https://example.sentry.io"
) -> Json:
    """`state` is Critical, Warning or Resolved."""
    link = (
        f"{site}/organizations/example/alerts/rules/details/7/?alert=12&referrer=metric_alert_slack"
    )
    detail = {"color": "#E03E2F", "blocks": [_section("120 events in the last 10 minutes")]}
    return {"text": f"<{link}|*{state}: {_escaped(rule)}*>", "attachments": [detail]}


def _alert(title: str, link: str, detail: str, recovered: bool) -> Json:
    return {
        "attachments": [
            {
                "fallback": _escaped(title),
                "title": _escaped(title),
                "title_link": link,
                "text": _escaped(detail),
                "color": "2eb886" if recovered else "a30200",
            }
        ]
    }
