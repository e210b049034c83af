"""Each code's reason and next step in Japanese."""

from domain.feedback.items import Outcome
from domain.tasks.reason import Code

_NOTHING = "対応は不要です。"
_RETRY = "原因を解消してから `{retry}` を実行してください。"
_AGAIN = "やり直すには `{retry}` を実行してください。"
_RAISE = "上限を引き上げて、`{retry}` を実行してください。"
_BY_ITSELF = "自動で再開します。"

TALLY = (
    "{outcome} {outcome_count} 件",
    {
        Outcome.FIXED: "修正",
        Outcome.ANSWERED: "回答",
        Outcome.DECLINED: "見送り",
        Outcome.FOR_OWNER: "要判断",
        Outcome.NOTHING_ASKED: "対応不要",
    },
)
CATALOGUE = {
    Code.DONE: ("{detail}", _NOTHING),
    Code.ANSWERED: ("{outcomes}", _NOTHING),
    Code.NO_FEEDBACK: ("未対応の指摘はありません", _NOTHING),
    Code.FEEDBACK_IGNORED: (
        "{name} の指摘だけが残っています（書き込み権限を確認できず、allow_feedback_from "
        "にもありません）",
        "対応するには allow_feedback_from に追加してください。",
    ),
    Code.PUSHED: ("変更をプッシュしました", _NOTHING),
    Code.NOTHING_TO_CHANGE: ("変更は不要でした: {detail}", _NOTHING),
    Code.DRY_RUN: (
        "試行のみ: リスク {name} の変更で、何も書き込んでいません",
        "実行するには --dry-run を外してください。",
    ),
    Code.DRY_RUN_NO_CHANGE: ("試行のみ: 変更はなく、何も書き込んでいません", _NOTHING),
    Code.OPENED: ("{name} を作成しました", "{name} をレビューしてマージしてください。"),
    Code.BRANCH_LEFT: (
        "ブランチ {name} を作成しました",
        "{name} をレビューしてマージしてください。",
    ),
    Code.CI_GREEN: ("CI はもう失敗していません", _NOTHING),
    Code.CI_FIXED: ("{name} を修正しました", _NOTHING),
    Code.REVIEWED: ("レビューしました: {detail}", _NOTHING),
    Code.TRIAGED: ("重大度 {name}: {detail}", _NOTHING),
    Code.ALERT_RECOVERED: ("アラートは復旧しました", _NOTHING),
    Code.LOOP_EXPIRED: (
        "実行前にループの期限が切れました",
        "続けるには `toban loop` をもう一度実行してください。",
    ),
    Code.AWAITS_MERGE: (
        "{name} のマージまたは破棄を待っています",
        "{name} をマージするか破棄してください。",
    ),
    Code.UNCHANGED: ("変化はありません", _NOTHING),
    Code.NOTHING_TO_REPORT: ("報告することはありません", _NOTHING),
    Code.REPORTED: ("報告しました", _NOTHING),
    Code.NO_NEW_LINES: ("新しい行はありません", _NOTHING),
    Code.FIRST_LOOK: ("初回の確認です。以後の行を報告します", _NOTHING),
    Code.FAILED: ("{detail}", _RETRY),
    Code.CANCELLED: ("キャンセルされました", _AGAIN),
    Code.CALLED_OFF: ("キャンセルされました: {detail}", _AGAIN),
    Code.STEP_CANCELLED: ("処理の一部がキャンセルされました", _AGAIN),
    Code.WORKFLOW_ENDED: ("Temporal でワークフローが終了しました（{name}）", _AGAIN),
    Code.INCOMPLETE_REQUEST: (
        "タスクに {name} の指定がありません",
        "指定して、もう一度開始してください。",
    ),
    Code.HIGH_RISK: (
        "高リスクです: {detail}",
        "ご自身で対応するか、`{retry} --allow-high-risk` を実行して差分を承認してください。",
    ),
    Code.SECRET_ADDED: (
        "機密情報らしきものが変更に含まれています: {detail}",
        "この差分はプッシュしていません。問題なければ、ご自身で適用してください。",
    ),
    Code.REJECTED: (
        "{name} が却下しました",
        "この差分はプッシュしていません。やり直すには `{retry}` を実行してください。",
    ),
    Code.APPROVAL_EXPIRED: ("{name} 以内に承認されませんでした", _AGAIN),
    Code.HANDED_BACK: (
        "エージェントがタスクを差し戻しました: {detail}",
        "指示を詳しくして、再実行してください。",
    ),
    Code.REPORT_UNUSABLE: ("エージェントの報告を利用できませんでした: {detail}", _AGAIN),
    Code.MODEL_REFUSED: (
        "モデルが依頼を拒否しました",
        "ご自身で対応するか、依頼を言い換えてください。",
    ),
    Code.MODEL_FAILED: ("モデルから利用できる報告がありませんでした: {detail}", _AGAIN),
    Code.CAP_REACHED: ("タスクが上限 {name} に達しました", _RAISE),
    Code.PULL_REQUEST_CAP_REACHED: ("{detail} が上限 {name} に達しました", _RAISE),
    Code.CALL_OVER_DAY_CAP: ("1 回の呼び出しで 1 日の上限 {name} を超える可能性があります", _RAISE),
    Code.COMMENT_CAP_REACHED: (
        "返信すると {name} のコメント上限 {count} 件を超えます（budget.pr_comments）",
        "ご自身で返信するか、上限を引き上げてください。",
    ),
    Code.REVIEW_CAPPED: (
        "{name} がコメント上限 {count} 件に達しました（budget.pr_comments）: {detail}",
        "レビュー全体はレポートにあります。残りを投稿するには上限を引き上げてください。",
    ),
    Code.CHECKS_FAILED: ("{count} 回試してもチェックが失敗します。{detail}", _RETRY),
    Code.AUTOFIX_UNDID: ("lint の自動修正で変更がすべて元に戻りました", _RETRY),
    Code.REVIEW_BLOCKS: (
        "レビューの指摘が残っています: {detail}",
        "残りの指摘はレポートにあります。",
    ),
    Code.REVIEW_INCOMPLETE: ("レビューを完了できませんでした: {detail}", _RETRY),
    Code.LOOP_STOPPED: ("修正ループが停止しました: {detail}", "残りの指摘はレポートにあります。"),
    Code.ALREADY_OPEN: (
        "以前の実行で作成した {name} がまだオープンです",
        "やり直すにはクローズしてください。CI を直すには `toban watch {name}` を実行してください。",
    ),
    Code.CLOSED: (
        "{name} はクローズされています",
        "これ以上はプッシュしていません。レビューを読むには `toban review {name}` "
        "を実行してください。",
    ),
    Code.MERGED: (
        "{name} はマージ済みです",
        "これ以上はプッシュしていません。レビューを読むには `toban review {name}` "
        "を実行してください。",
    ),
    Code.FORK_GONE: (
        "{name} のフォークが見つかりません",
        "これ以上はプッシュしていません。プルリクエストを作り直してください。",
    ),
    Code.FROM_DEFAULT_BRANCH: (
        "{name} はデフォルトブランチから作成されており、Toban はそこへプッシュしません",
        "これ以上はプッシュしていません。別のブランチから作成してください。",
    ),
    Code.NO_PUSH_ACCESS: (
        "トークンに {name} へのプッシュ権限がありません",
        "これ以上はプッシュしていません。権限を付与して `{retry}` を実行してください。",
    ),
    Code.BRANCH_KEPT_MOVING: (
        "作業中に {name} が更新され続けました",
        "更新が落ち着いてから `{retry}` を実行してください。",
    ),
    Code.HEAD_MOVED: (
        "CI の失敗後に {name} が更新されました",
        "最新コミットの CI 結果を確認してください。",
    ),
    Code.BASE_IS_RED: (
        "コードの修正では解決できません: {detail} でも失敗しています（{name}）",
        "ベースブランチが直ったら、このブランチを更新してください。",
    ),
    Code.CI_NOT_RUN: (
        "コードの修正では解決できません: CI が最後まで実行されていません（{name}）",
        "再実行するか、実行を承認してください。",
    ),
    Code.CI_NOT_FIXED: (
        "CI が失敗しましたが（{name}）、エージェントは何も変更しませんでした: {detail}",
        "CI のログを確認してください。",
    ),
    Code.CI_STAYS_RED: (
        "変更はプッシュ済みですが、CI は失敗したままです: {name}",
        "CI のログを確認してください。",
    ),
    Code.CI_RED_AS_BASE: (
        "変更はプッシュ済みですが、ベースブランチと同様に CI が失敗しています: {name}",
        "ベースブランチが直ったら、このブランチを更新してください。",
    ),
    Code.CI_UNFINISHED: (
        "変更はプッシュ済みですが、CI が通りませんでした: {name}",
        "プルリクエストのチェックを確認してください。",
    ),
    Code.CI_RED_AFTER_OTHERS: (
        "変更はプッシュ済みですが、その後のプッシュで CI が通りませんでした: {name}",
        "プルリクエストのチェックを確認してください。",
    ),
    Code.CI_ABSENT: (
        "変更はプッシュ済みですが、CI が見つかりません: {name}",
        "CI がないリポジトリでは、設定に `ci = false` を指定してください。",
    ),
    Code.CI_CONFLICT: (
        "変更はプッシュ済みですが、競合のため CI を実行できません: {name}",
        "`toban update {pull_request}` でベースブランチとの競合を解消してください。",
    ),
    Code.SET_ON_BOARD: (
        "ボードで {name} に変更されました",
        "実行するには行を pending に戻してください。",
    ),
    Code.BAD_ROW: ("行の内容に問題があります: {detail}", "行を修正して pending に戻してください。"),
    Code.DUPLICATE: (
        "未完了のタスク {name} と重複しています",
        "`toban show {name}` で確認してください。",
    ),
    Code.SECOND_ROW: ("行が重複しています", _NOTHING),
    Code.NO_WORKFLOW: (
        "実行中のままでしたが、ワークフローがありません",
        "実行するには行を pending に戻してください。",
    ),
    Code.ALREADY_TRIED: ("この指摘には以前のタスクが対応しました: {cause}", _AGAIN),
    Code.SCOPE_CHANGED: (
        "ボードでスコープ {name} に変更されました",
        "そのスコープのインストールが実行します。",
    ),
    Code.RISK_RAISED: ("ボードでリスクが {name} に引き上げられたため、やり直します", _BY_ITSELF),
    Code.QUEUED: ("順番を待っています", _BY_ITSELF),
    Code.PAUSED: ("新しい作業は一時停止中です", "`toban resume` を実行してください。"),
    Code.BEHIND_OPEN_TASK: ("同名のタスクの終了を待っています", _BY_ITSELF),
    Code.OTHER_SCOPE: (
        "スコープは {name} で、このインストールは {detail} です",
        "そのスコープのインストールが実行します。",
    ),
    Code.NOT_ALLOWED: (
        "{name} は許可リストにありません",
        "queue.allow に {name} を追加してください。",
    ),
    Code.AWAITING_APPROVAL: (
        "承認を待っています",
        "`{show}` で差分を確認し、`{approve} --digest {name}` を実行してください。",
    ),
    Code.AWAITING_CI: ("CI を待っています", _BY_ITSELF),
    Code.DAY_CAP_REACHED: (
        "本日の上限 {name} に達しました。作業は待機し、{detail} に自動で再開します。",
        _BY_ITSELF,
    ),
    Code.FOR_OWNER: ("判断が必要な点があります", "次の指摘について判断をお願いします: {detail}"),
    Code.FINDINGS_TO_DECIDE: (
        "判断が必要な指摘があります",
        "判断が必要な指摘はレポートにあります。",
    ),
    Code.MORE_FEEDBACK: (
        "未対応の指摘が残っています",
        "残り {count} 件は未対応です: `toban fix {name}`",
    ),
    Code.TAKE_PATCH: (
        "修正はパッチとして保存しました",
        "修正を取り込むには、リポジトリのルートで `{show} --patch | git apply` "
        "を実行してください。",
    ),
    Code.FALSE_ALARMS: ("見送られた指摘があります", "誤検知リストへの追加案がレポートにあります。"),
    Code.ACT_ON_ALERT: ("アラートへの対応が必要です", "{detail}"),
    Code.ROUTINE_PAUSED: (
        "定期実行を一時停止しました",
        "定期実行 {name} は {count} 回続けて失敗したため、一時停止しました。原因を解消してから "
        "`toban schedule resume {name}` を実行してください。",
    ),
    Code.ALREADY_PUSHED: ("一部はプッシュ済みです", "プッシュ済み: {name}"),
    Code.PATCH_KEPT: ("変更は保存されています", "変更は保存されています: `{show} --patch`"),
    Code.OTHERS_BRANCH: ("このブランチは {name} のものです", "パッチを作成者に渡してください。"),
    Code.ALERT_FLOOD: (
        "{name} 件のアラートが未完了のため、{count} 件をこの 1 件にまとめました",
        "アラートのチャンネルを確認してください。",
    ),
    Code.QUEUE_FULL: (
        "キューに未完了のタスクが {count} 件あり、残りはバックログで待機しています",
        "`toban status` で確認し、承認またはキャンセルしてください。",
    ),
    Code.NEEDS_UPDATE: (
        "{name} は {detail} と競合しているか、遅れています",
        "`toban update {name}` または `toban fix --all {name}` を実行してください。",
    ),
    Code.NEEDS_CI_FIX: (
        "{name} の CI が失敗しています",
        "CI が失敗しています（{detail}）。`toban fix --all {name}` で修正できます。",
    ),
    Code.UNHEARD: (
        "指示が届く前にタスクが終了しました",
        "次の指示は届いていません: {detail} 反映するには `{retry} --continue` を実行してください。",
    ),
    Code.STRAY_EDITS: (
        "タスクの作業ツリーが編集されました",
        "待機中に作業ツリーで行われた編集はプッシュしていません。レポートに保存しています: "
        "`{show}`",
    ),
    Code.CI_AWAITS_APPROVAL: (
        "{name} の CI がメンテナーの承認を待っています",
        "GitHub で実行を承認してください: {name}",
    ),
    Code.FEEDBACK_EDITED: (
        "コメントの編集が続いています",
        "最新の内容は未対応です: `toban fix {name}`",
    ),
    Code.TRUST_SUSPENDED: (
        "{name} の信頼を停止しました: {detail}",
        "{name} は再び承認が必要です。再度信頼するには `toban trust --allow` を実行してください。",
    ),
    Code.UP_TO_DATE: ("ブランチは {name} の内容をすべて含んでいます", _NOTHING),
    Code.UPDATED: ("{name} をブランチにマージしました", _NOTHING),
    Code.SIDES_DISAGREE: (
        "双方の意図が食い違っています: {detail}",
        '`{tell} "…"` でどちらを優先するか指示するか、`{checkout}` でご自身で解消してください。',
    ),
    Code.CANNOT_REGENERATE: (
        "生成ファイル {name} が競合しています",
        "リポジトリ設定の `regenerate` に生成コマンドを指定して、`{retry}` を実行してください。",
    ),
    Code.TAKEN_OVER: ("ご自身の変更（{name}）がプッシュされました", _NOTHING),
    Code.NEEDS_FILTER: (
        "{name} は git フィルター {detail} で保存されるファイルで、Toban はこれを実行しません",
        "`{checkout}` で取り込み、ご自身で変更してください。",
    ),
    Code.FILES_DELETED: (
        "タスクの保存ファイルが削除されたか（{name}）、ワーカー間でストアが共有されていません",
        _AGAIN,
    ),
}
