"""Tasks give their reasons and next steps in English. These are the same phrases in Japanese.

What a service or the model wrote stays as it came, and so does a phrase that is not listed.
"""

import re

from domain.remote.wording import Language

_COMMAND = r"(`[^`]+`)"
_PHRASES = {
    r"^cancelled$": "キャンセルされました",
    r"^a step was cancelled$": "処理の一部がキャンセルされました",
    r"^its workflow ended as (.+) in Temporal": r"Temporal でワークフローが終了しました（\1）",
    r"^it was in progress with no workflow; set it to pending to run it": (
        "実行中のままでしたが、ワークフローがありません。実行するには pending に戻してください"
    ),
    r"^a duplicate of the open task (\S+)": r"未完了のタスク \1 と重複しています",
    r"^high risk: ": "高リスクです: ",
    r"^rejected$": "却下されました",
    r"^rejected by (.+)": r"\1 が却下しました",
    r"^nobody approved the change within (\S+)": r"\1 以内に承認されませんでした",
    r"^the change adds what looks like a secret: ": "機密情報らしきものが変更に含まれています: ",
    r"^the agent handed the task back: ": "エージェントがタスクを差し戻しました: ",
    r"^the agent's report stayed unusable: ": "エージェントの報告を利用できませんでした: ",
    r"^the model refused the request": "モデルが依頼を拒否しました",
    r"^the model gave no usable report": "モデルから利用できる報告がありませんでした",
    r"^the task reached its cap of (.+)": r"タスクが上限 \1 に達しました",
    r"^the task names no repository": "タスクにリポジトリの指定がありません",
    r"^the task names no pull request": "タスクにプルリクエストの指定がありません",
    r"^the change is pushed, but CI stays red: ": "変更はプッシュ済みですが、CI は失敗したままです: ",
    r"^the change is pushed, but CI did not pass: ": "変更はプッシュ済みですが、CI が通りませんでした: ",
    r"^CI failed \((.+)\), and the agent changed nothing: ": (
        r"CI が失敗しましたが（\1）、エージェントは何も変更しませんでした: "
    ),
    r"^(\S+) kept moving while Toban worked": r"作業中に \1 が更新され続けました",
    r"^the lint autofix undid the agent's whole change": "lint の自動修正で変更がすべて元に戻りました",
    r"^answering would pass the cap of (\d+) comments on (\S+)": (
        r"返信すると \2 のコメント上限 \1 件を超えます"
    ),
    r"^opened (\S+)$": r"\1 を作成しました",
    r"^left the branch (\S+)$": r"ブランチ \1 を作成しました",
    r"^it was asked for at this level": "依頼時にこのリスクが指定されました",
    r"^the risk is unknown: ": "リスクを判定できませんでした: ",
    r": (?:the code|a name) changes on line (\d+)": r": \1 行目のコードが変わります",
    r": code is added at the end": ": 末尾にコードが追加されます",
    r": code is removed at the end": ": 末尾のコードが削除されます",
    r": is a new file": ": 新しいファイルです",
    r": is renamed from ": ": 変更前のファイル名は ",
    r"\bthe change is big: (\d+) lines in (\d+) files?": r"変更が大きめです: \2 ファイル、\1 行",
    r"\bthe request speaks of ": "依頼に次の内容が含まれます: ",
    r": its path speaks of ": ": パスが次の内容に関わります: ",
    r"^unverified: ": "未検証です: ",
    r"^(\S+#\d+) is closed$": r"\1 はクローズされています",
    r"^(\S+#\d+) is merged$": r"\1 はマージ済みです",
    r"^the fork behind (\S+) is gone": r"\1 のフォークが見つかりません",
    r"^the token may not push to (\S+)": r"トークンに \1 へのプッシュ権限がありません",
    r"^no edit here can help: ": "コードの修正では解決できません: ",
    r"^(\S+) has moved on since CI failed": r"CI の失敗後に \1 が更新されました",
    r"^the loop stopped: ": "修正ループが停止しました: ",
    r"^the fixes are a patch": "修正はパッチとして保存しました",
    r"^critical: ": "重大度 緊急: ",
    r"^high: ": "重大度 高: ",
    r"^unknown: ": "重大度 不明: ",
    r"(^|, )(\d+) fixed(?=,|$)": r"\1修正 \2 件",
    r"(^|, )(\d+) answered(?=,|$)": r"\1回答 \2 件",
    r"(^|, )(\d+) declined(?=,|$)": r"\1見送り \2 件",
    r"(^|, )(\d+) for owner(?=,|$)": r"\1要判断 \2 件",
    r"(^|, )(\d+) nothing asked(?=,|$)": r"\1対応不要 \2 件",
    rf"To start again, run {_COMMAND}\.": r"やり直すには \1 を実行してください。",
    rf"Once that is mended, run {_COMMAND}\.": r"原因を解消してから \1 を実行してください。",
    rf"The change is kept: {_COMMAND}\.": r"変更は保存されています: \1",
    rf"Do it yourself, or run {_COMMAND} and approve the diff\.": (
        r"ご自身で対応するか、\1 を実行して差分を承認してください。"
    ),
    r"Nothing was pushed\.": "何もプッシュしていません。",
    r"Nothing more was pushed\.": "これ以上はプッシュしていません。",
    r"If it is no secret, apply the change yourself\.": "問題なければ、ご自身で適用してください。",
    r"Raise the cap, and retry the task\.": "上限を引き上げて、再実行してください。",
    r"Answer the rest yourself, or raise the cap\.": "ご自身で返信するか、上限を引き上げてください。",
    r"Run it with a fuller instruction\.": "指示を詳しくして、再実行してください。",
    r"Retry the task when it is quiet\.": "更新が落ち着いてから、再実行してください。",
    r"Look at CI's log\.": "CI のログを確認してください。",
    r"Look at the pull request's checks\.": "プルリクエストのチェックを確認してください。",
    r"See how CI goes on the new head\.": "最新コミットの CI 結果を確認してください。",
    r"The report lists what remains\.": "残りの指摘はレポートにあります。",
    rf"If the repository has no CI, set {_COMMAND} in its settings\.": (
        r"CI がないリポジトリでは、設定に \1 を指定してください。"
    ),
    r"Resolve the conflict with the base branch, then retry the task\.": (
        "ベースブランチとの競合を解消して、再実行してください。"
    ),
    rf"To take the fixes, run {_COMMAND} at the repository's root\.": (
        r"修正を取り込むには、リポジトリのルートで \1 を実行してください。"
    ),
    r"^Review and merge (\S+)\.$": r"\1 をレビューしてマージしてください。",
    r"^These are yours to decide: ": "次の指摘について判断をお願いします: ",
    r"(\d+) more did not fit into one task: ": r"残り \1 件は未対応です: ",
}


def translated(text: str, language: Language) -> str:
    if language == "ja":
        for english, japanese in _PHRASES.items():
            text = re.sub(english, japanese, text)
    return text
