"""A watch's notices in words."""

from domain.watch.journal import Notice, WatchEvent

_ENGLISH = {
    WatchEvent.FIX_STARTED: "CI is red ({}). A ci_fix task has started.",
    WatchEvent.FEEDBACK: "New feedback ({} open) goes to a review_fix task.",
    WatchEvent.RERUN: "The failure of {} looks flaky, so it runs once more.",
    WatchEvent.GREEN: "CI is green again at {}.",
    WatchEvent.CLOSED: "It is {}, so the watch has ended.",
    WatchEvent.CONFLICT: "It conflicts with {}. Resolve that, or run `toban update`.",
    WatchEvent.UPDATE_STARTED: "It needs the commits of {}. A branch_update task has started.",
    WatchEvent.READY: "It is ready to merge at {}: approved, green, with no conflict and no open thread.",
    WatchEvent.BASE_IS_RED: (
        "CI is red ({}), as on the base branch. Once that is corrected, update this branch."
    ),
    WatchEvent.NOT_RUN: "CI did not run to its end ({}). Run it again, or approve it.",
    WatchEvent.GAVE_UP: "CI is red ({}), and Toban has no try left. A push of yours starts it anew.",
    WatchEvent.UNREADABLE: "It cannot be read: {}",
}
# Only what goes to Slack.
_JAPANESE = {
    WatchEvent.CONFLICT: "{} とコンフリクトしています。解消するか、`toban update` を実行してください。",
    WatchEvent.READY: "マージできます（{}）。承認済みで CI も通り、競合や未解決のスレッドはありません。",
    WatchEvent.BASE_IS_RED: (
        "CI が失敗しています（{}）。ベースブランチでも失敗しているため、"
        "そちらが直ったらこのブランチを更新してください。"
    ),
    WatchEvent.NOT_RUN: "CI が最後まで実行されていません（{}）。再実行するか、実行を承認してください。",
    WatchEvent.GAVE_UP: (
        "CI が失敗しています（{}）。自動修正の上限に達しました。プッシュすると再開します。"
    ),
    WatchEvent.UNREADABLE: "読み取れません: {}",
}


def describe(notice: Notice, language: str = "en") -> str:
    templates = _ENGLISH | _JAPANESE if language == "ja" else _ENGLISH
    return templates[notice.event].format(" ".join(notice.detail.split()))
