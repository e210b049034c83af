"""The page's own words, in English and Japanese."""

from domain.slack.wording import Language, Words

_WORDS = {
    "inbox": ("Inbox", "受信箱"),
    "needs_you": ("Needs you", "対応が必要"),
    "nothing_needs_you": ("Nothing needs you.", "対応が必要なものはありません。"),
    "working": ("Working", "作業中"),
    "ended_today": ("Ended today", "今日終了"),
    "none": ("None.", "ありません。"),
    "more": ("More are in `toban list`.", "続きは `toban list` で確認できます。"),
    "pull_requests": ("Your pull requests", "あなたのプルリクエスト"),
    "no_pull_requests": (
        "None seen yet. `toban up` or `toban watch` looks for them.",
        "まだありません。`toban up` か `toban watch` で取得します。",
    ),
    "spent_today": ("Spent today", "今日の費用"),
    "pause": ("Pause", "一時停止"),
    "resume": ("Resume", "再開"),
    "tell": ("Tell", "伝える"),
    "tell_label": ("Tell its agent something", "エージェントに伝える内容"),
    "cancel": ("Cancel task", "タスクを中止"),
    "retry": ("Retry", "再実行"),
    "dismiss": ("Dismiss", "一覧から外す"),
    "sure": ("This ends the task. Go on?", "タスクを終了します。よろしいですか？"),
    "steps": ("Steps", "経過"),
    "report": ("Report", "レポート"),
    "diff": ("Changes", "変更内容"),
    "transcript": ("Transcript", "会話の記録"),
    "temporal": ("Open in Temporal", "Temporal で開く"),
    "on_github": ("Open on GitHub", "GitHub で開く"),
    "rounds": ("All rounds", "すべてのラウンド"),
    "why_asked": ("Why you are asked", "確認をお願いする理由"),
    "drop": ("Do not post this", "この指摘は投稿しない"),
    "earlier_run": ("This is an earlier run of the task.", "これは過去の実行です。"),
    "latest_run": ("Show the latest", "最新を表示"),
    "sent": ("Sent.", "送信しました。"),
    "sending": ("Sending…", "送信中…"),
    "stale": (
        "This is no longer what waits, so nothing was decided.",
        "内容が変わったため、この操作は反映されていません。",
    ),
    "changed": (
        "The diff has changed since you opened it.",
        "開いたあとで差分が変わりました。",
    ),
    "show_new": ("Show what waits now", "現在の内容を表示"),
    "offline": (
        "Toban does not answer, so this page may be out of date.",
        "Toban が応答しないため、表示が古い可能性があります。",
    ),
    "keys": (
        "j and k move, Enter opens, i returns here.",
        "j と k で移動、Enter で開く、i で受信箱へ。",
    ),
    "no_worker": (
        "No worker runs. Your decisions are kept, and take effect when one does.",
        "ワーカーが動いていません。操作は保存され、起動後に反映されます。",
    ),
    "paused": ("New work is paused.", "新しい作業は一時停止中です。"),
    "day_cap_reached": ("Today's cap is used up.", "今日の上限に達しました。"),
    "pending": ("queued", "待機中"),
    "in_progress": ("working", "作業中"),
    "approval_needed": ("approval", "承認待ち"),
    "done": ("completed", "完了"),
    "not_done": ("skipped", "スキップ"),
    "open": ("open", "オープン"),
    "green": ("CI green", "CI 成功"),
    "red": ("CI red", "CI 失敗"),
    "needs_update": ("needs an update", "更新が必要"),
    "has_feedback": ("has feedback", "指摘あり"),
    "ready_to_merge": ("ready to merge", "マージ可能"),
    "trust_lead": (
        "A trusted class is pushed unasked. Change that with `toban trust --allow` or `--revoke`.",
        "信頼した分類は確認なしでプッシュされます。`toban trust --allow` か `--revoke` で変更します。",
    ),
    "class": ("Class", "分類"),
    "state": ("State", "状態"),
    "trusted": ("trusted", "信頼済み"),
    "suspended": ("suspended", "停止中"),
    "revoked": ("revoked", "取り消し済み"),
    "proposed": ("proposed", "信頼を提案"),
    "asks": ("asks you", "確認する"),
    "count_approved": ("Approved", "承認"),
    "count_sent_back": ("Sent back", "差し戻し"),
    "count_rejected": ("Rejected", "却下"),
    "count_reverted": ("Reverted", "リバート"),
    "count_unasked": ("Unasked", "確認なし"),
}


def page_words(language: Language) -> dict[str, str]:
    """With those of Slack's messages, by their names in lower case."""
    index = int(language == "ja")
    shared = {each.name.lower(): each.value[index] for each in Words}
    return shared | {name: both[index] for name, both in _WORDS.items()}
