"""All that Toban itself says in Slack and on GitHub, in each of its languages."""

from enum import Enum

from domain.words import Language as Language


class Words(Enum):
    """English, then Japanese."""

    SKIPPED = ("Skipped", "スキップしました")
    COMPLETED = (
        "Completed, with something left for you",
        "完了しました（判断が必要な点があります）",
    )
    APPROVAL = ("Approval needed", "承認をお願いします")
    SETTLED = ("Approval request, closed", "承認依頼（終了）")
    TASK = ("Task", "タスク")
    PULL_REQUEST = ("Pull request", "プルリクエスト")
    RISK = ("Risk", "リスク")
    REASON = ("Reason", "理由")
    NEXT_STEP = ("Next step", "次の対応")
    COST = ("Cost", "費用")
    DIGEST = ("Digest", "ダイジェスト")
    EXPIRES = ("Expires", "期限")
    LOW = ("low", "低")
    MEDIUM = ("medium", "中")
    HIGH = ("high", "高")
    CRITICAL = ("critical", "緊急")
    UNKNOWN = ("unknown", "不明")

    APPROVE = ("Approve", "承認")
    REJECT = ("Reject", "却下")
    CONFIRM = (
        "This message does not show the whole diff. Approve all of it?",
        "このメッセージには差分の全体が表示されていません。全体を承認しますか？",
    )
    ASK_FOR_CHANGES = ("Ask for changes", "修正を依頼")
    WHAT_TO_CHANGE = ("What should change?", "修正してほしい内容")
    OWN_REPLY = ("Your own reply to {name}", "{name} への返信を自分で書く")
    FINDINGS_TO_DROP = ("Findings to leave out", "投稿しない指摘")
    TYPE_FIRST = (
        "Type what should change into the box, and then click again.",
        "修正してほしい内容を入力してから、もう一度押してください。",
    )
    ASKED = ("{author} asked", "{author} さんの指摘")
    REPLY = ("Reply in your name", "あなたの名前で送る返信")
    SUMMARY = ("Summary", "概要")
    COMMIT_MESSAGE = ("Commit message", "コミットメッセージ")
    DESCRIPTION = ("Description", "説明")
    CHECKS = ("Checks", "チェック")
    CLASSES = ("Classes", "分類")
    TRUST = ("Trust", "信頼")
    TRUST_OFFER = (
        "You have approved a run of {name} changes as they were. To have them pushed unasked: "
        "toban trust {repository} --allow {name}",
        "{name} の変更は続けてそのまま承認されています。確認なしでプッシュするには: "
        "toban trust {repository} --allow {name}",
    )
    FILES_DELETED = (
        "This task's stored files were deleted.",
        "このタスクの保存ファイルは削除されています。",
    )
    REST_CUT = (
        "**Not all of it is shown.** Read the rest with {command}",
        "**一部を省略しています**。全体は {command} で確認してください。",
    )
    BACK = ("Go back", "戻る")
    DIFF_CUT = (
        "**The diff is cut:** {shown} of {total} lines are shown. Read all of it with {command}",
        "**差分は途中までです**（全 {total} 行のうち {shown} 行）。全体は {command} で確認できます。",
    )
    DIFF_MISSING = (
        "**The diff cannot be shown here.** Read it with {command}",
        "**差分をここに表示できません**。{command} で確認してください。",
    )
    BY_COMMAND = (
        "In a terminal: {approve} or, to ask for changes, {reject}",
        "ターミナルからは {approve} で承認、{reject} で修正を依頼できます。",
    )
    REMINDER = (
        "Reminder: this change still waits for approval, until {expires}.",
        "リマインド: この変更は承認待ちです。期限は {expires} です。",
    )
    APPROVED = ("Approved", "承認されました")
    REJECTED = ("Rejected", "却下されました")
    SENT_BACK = ("Sent back for changes", "差し戻されました")
    EXPIRED = ("Expired with no answer", "回答がないまま期限が切れました")
    CANCELLED = ("The task was cancelled", "タスクはキャンセルされました")
    ENDED = ("The task has ended", "タスクは終了しています")
    WITHDRAWN = ("You pushed your own version", "別の版がプッシュされたため取り下げました")
    BY = ("{outcome} by {name}", "{outcome}（{name}）")

    NOT_AN_APPROVER = (
        "You are not one of Toban's approvers, so your click changed nothing.",
        "承認者として登録されていないため、この操作は反映されません。",
    )
    ALREADY_DECIDED = (
        "This request is already closed, so your click changed nothing.",
        "この依頼はすでに終了しているため、この操作は反映されません。",
    )
    CLICK_UNCONFIRMED = (
        "Toban could not confirm your click. If the buttons stay, click again.",
        "操作を確認できませんでした。ボタンが残っている場合は、もう一度押してください。",
    )

    UNREAD = (
        "Written by Toban, an automated assistant. No person has read it.",
        "自動アシスタント Toban が書きました。人は内容を確認していません。",
    )

    TRIAGE = ("Alert triage", "アラートの一次調査")
    SEVERITY = ("Severity", "重大度")
    LIKELY_CAUSE = ("Likely cause", "推定原因")
    EVIDENCE = ("Evidence", "根拠")
    NOT_READ = ("Not read", "確認できなかったもの")
    THE_THREAD = ("The alert's thread", "アラートのスレッド")
    THE_REPOSITORY = ("The repository", "リポジトリ")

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
