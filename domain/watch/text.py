"""A watch's notices in words."""

from domain.watch.journal import Event, Notice

_ENGLISH = {
    Event.FIX_STARTED: "CI is red ({}). A ci_fix task has started.",
    Event.FEEDBACK: "New feedback ({} open) goes to a review_fix task.",
    Event.RERUN: "The failure of {} looks flaky, so it runs once more.",
    Event.GREEN: "CI is green again at {}.",
    Event.CLOSED: "It is {}, so the watch has ended.",
    Event.CONFLICT: "It conflicts with {}. Resolve that, or run `toban update`.",
    Event.UPDATE_STARTED: "It needs the commits of {}. A branch_update task has started.",
    Event.READY: "It is ready to merge at {}: approved, green, with no conflict and no open thread.",
    Event.BASE_IS_RED: (
        "CI is red ({}), as on the base branch. Once that is mended, update this branch."
    ),
    Event.NOT_RUN: "CI did not run to its end ({}). Run it again, or approve it.",
    Event.GAVE_UP: "CI is red ({}), and Toban has no try left. A push of yours starts it anew.",
    Event.UNREADABLE: "It cannot be read: {}",
}
# Only what goes to Slack.
_JAPANESE = {
    Event.CONFLICT: "{} とコンフリクトしています。解消するか、`toban update` を実行してください。",
    Event.READY: "マージできます（{}）。承認済みで CI も通り、競合や未解決のスレッドはありません。",
    Event.BASE_IS_RED: (
        "CI が失敗しています（{}）。ベースブランチでも失敗しているため、"
        "そちらが直ったらこのブランチを更新してください。"
    ),
    Event.NOT_RUN: "CI が最後まで実行されていません（{}）。再実行するか、実行を承認してください。",
    Event.GAVE_UP: (
        "CI が失敗しています（{}）。自動修正の上限に達しました。プッシュすると再開します。"
    ),
    Event.UNREADABLE: "読み取れません: {}",
}


def describe(notice: Notice, language: str = "en") -> str:
    templates = _ENGLISH | _JAPANESE if language == "ja" else _ENGLISH
    return templates[notice.event].format(" ".join(notice.detail.split()))
