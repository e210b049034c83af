"""Each code's reason and next step in English."""

from domain.feedback.items import Outcome
from domain.tasks.reason import Code

_NOTHING = "Nothing is left to do."
_RETRY = "Once that is fixed, run `{retry}`."
_AGAIN = "To start again, run `{retry}`."
_RAISE = "Raise the cap, and run `{retry}`."
_BY_ITSELF = "It goes on by itself."

TALLY = ("{outcome_count} {outcome}", {each: each.replace("_", " ") for each in Outcome})
CATALOGUE = {
    Code.DONE: ("{detail}", _NOTHING),
    Code.ANSWERED: ("{outcomes}", _NOTHING),
    Code.NO_FEEDBACK: ("no open feedback", _NOTHING),
    Code.FEEDBACK_IGNORED: (
        "no open feedback, except from {name}: no write access that Toban can see, and not in "
        "allow_feedback_from",
        "To act on it, add them to allow_feedback_from.",
    ),
    Code.PUSHED: ("pushed the change", _NOTHING),
    Code.NOTHING_TO_CHANGE: ("nothing to change: {detail}", _NOTHING),
    Code.DRY_RUN: (
        "dry run: a {name}-risk change, and nothing written",
        "To do it, leave out --dry-run.",
    ),
    Code.DRY_RUN_NO_CHANGE: ("dry run: no change, and nothing written", _NOTHING),
    Code.OPENED: ("opened {name}", "Review and merge {name}."),
    Code.BRANCH_LEFT: ("left the branch {name}", "Review and merge {name}."),
    Code.CI_GREEN: ("CI is not red any more", _NOTHING),
    Code.CI_FIXED: ("fixed {name}", _NOTHING),
    Code.REVIEWED: ("{detail}", _NOTHING),
    Code.TRIAGED: ("{name}: {detail}", _NOTHING),
    Code.ALERT_RECOVERED: ("the alert recovered", _NOTHING),
    Code.LOOP_EXPIRED: (
        "the loop expired before this run could begin",
        "To go on, run `toban loop` again.",
    ),
    Code.AWAITS_MERGE: ("waiting for {name} to be merged or dropped", "Merge or drop {name}."),
    Code.UNCHANGED: ("nothing has changed", _NOTHING),
    Code.NOTHING_TO_REPORT: ("nothing to report", _NOTHING),
    Code.REPORTED: ("reported", _NOTHING),
    Code.NO_NEW_LINES: ("no new lines", _NOTHING),
    Code.FIRST_LOOK: ("first look: lines from now on are reported", _NOTHING),
    Code.FAILED: ("{detail}", _RETRY),
    Code.CANCELLED: ("cancelled", _AGAIN),
    Code.CALLED_OFF: ("cancelled: {detail}", _AGAIN),
    Code.STEP_CANCELLED: ("a step was cancelled", _AGAIN),
    Code.WORKFLOW_ENDED: ("its workflow ended as {name} in Temporal", _AGAIN),
    Code.INCOMPLETE_REQUEST: ("the task names no {name}", "Start it again with one."),
    Code.HIGH_RISK: (
        "high risk: {detail}",
        "Do it yourself, or run `{retry} --allow-high-risk` and approve the diff.",
    ),
    Code.SECRET_ADDED: (
        "the change adds what looks like a secret: {detail}",
        "This diff was not pushed. If it is no secret, apply the change yourself.",
    ),
    Code.REJECTED: (
        "rejected by {name}",
        "This diff was not pushed. To start again, run `{retry}`.",
    ),
    Code.APPROVAL_EXPIRED: ("nobody approved the change within {name}", _AGAIN),
    Code.HANDED_BACK: (
        "the agent handed the task back: {detail}",
        "Run it with a fuller instruction.",
    ),
    Code.REPORT_UNUSABLE: ("the agent's report stayed unusable: {detail}", _AGAIN),
    Code.MODEL_REFUSED: (
        "the model refused the request",
        "Do it yourself, or put it in other words.",
    ),
    Code.MODEL_FAILED: ("{detail}", _AGAIN),
    Code.CAP_REACHED: ("the task reached its cap of {name}", _RAISE),
    Code.PULL_REQUEST_CAP_REACHED: ("{detail} reached its cap of {name}", _RAISE),
    Code.CALL_OVER_DAY_CAP: ("one call could cost more than the daily cap of {name}", _RAISE),
    Code.COMMENT_CAP_REACHED: (
        "answering would pass the cap of {count} comments on {name} (budget.pr_comments)",
        "Answer the rest yourself, or raise the cap.",
    ),
    Code.REVIEW_CAPPED: (
        "{detail}: {name} has reached its cap of {count} comments (budget.pr_comments)",
        "The task's report has the whole review. To post the rest, raise the cap.",
    ),
    Code.CHECKS_FAILED: ("the checks still fail after {count} tries. {detail}", _RETRY),
    Code.AUTOFIX_UNDID: ("the lint autofix undid the agent's whole change", _RETRY),
    Code.REVIEW_BLOCKS: (
        "the review blocks the change: {detail}",
        "The report lists what remains.",
    ),
    Code.REVIEW_INCOMPLETE: ("{detail}", _RETRY),
    Code.LOOP_STOPPED: ("the loop stopped: {detail}", "The report lists what remains."),
    Code.ALREADY_OPEN: (
        "an earlier run opened {name}, which is still open",
        "Close it to start afresh, or have its CI fixed: `toban watch {name}`.",
    ),
    Code.CLOSED: (
        "{name} is closed",
        "Nothing more was pushed. To read a review of it: `toban review {name}`.",
    ),
    Code.MERGED: (
        "{name} is merged",
        "Nothing more was pushed. To read a review of it: `toban review {name}`.",
    ),
    Code.FORK_GONE: (
        "the fork behind {name} is gone",
        "Nothing more was pushed. Open a new pull request.",
    ),
    Code.FROM_DEFAULT_BRANCH: (
        "{name} comes from the default branch, and Toban never pushes to that",
        "Nothing more was pushed. Open it from another branch.",
    ),
    Code.NO_PUSH_ACCESS: (
        "the token may not push to {name}",
        "Nothing more was pushed. Give the token write access, and run `{retry}`.",
    ),
    Code.BRANCH_KEPT_MOVING: (
        "{name} kept moving while Toban worked",
        "When it is quiet, run `{retry}`.",
    ),
    Code.HEAD_MOVED: ("{name} has moved on since CI failed", "See how CI goes on the new head."),
    Code.BASE_IS_RED: (
        "no edit here can help: {detail} is red too ({name})",
        "Once the base branch is fixed, update this branch.",
    ),
    Code.CI_NOT_RUN: (
        "no edit here can help: CI did not run to its end ({name})",
        "Run it again, or approve it.",
    ),
    Code.CI_NOT_FIXED: (
        "CI failed ({name}), and the agent changed nothing: {detail}",
        "Look at CI's log.",
    ),
    Code.CI_STAYS_RED: ("the change is pushed, but CI stays red: {name}", "Look at CI's log."),
    Code.CI_RED_AS_BASE: (
        "the change is pushed, but CI stays red as on the base branch: {name}",
        "Once the base branch is fixed, update this branch.",
    ),
    Code.CI_UNFINISHED: (
        "the change is pushed, but CI did not pass: {name}",
        "Look at the pull request's checks.",
    ),
    Code.CI_RED_AFTER_OTHERS: (
        "the change is pushed, but CI did not pass on what somebody pushed after it: {name}",
        "Look at the pull request's checks.",
    ),
    Code.CI_ABSENT: (
        "the change is pushed, but CI did not pass: {name}",
        "If the repository has no CI, set `ci = false` in its settings.",
    ),
    Code.CI_CONFLICT: (
        "the change is pushed, but CI did not pass: {name}",
        "Resolve the conflict with the base branch: `toban update {pull_request}`.",
    ),
    Code.SET_ON_BOARD: ("set to {name} on the board", "To run it, set the row to pending."),
    Code.BAD_ROW: ("{detail}", "Correct the row, and set it to pending."),
    Code.DUPLICATE: (
        "a duplicate of the open task {name}",
        "Follow that one: `toban show {name}`.",
    ),
    Code.SECOND_ROW: ("a second copy of a row", _NOTHING),
    Code.NO_WORKFLOW: (
        "it was in progress with no workflow; set it to pending to run it",
        "Set the row to pending.",
    ),
    Code.ALREADY_TRIED: ("an earlier task has worked on this feedback: {cause}", _AGAIN),
    Code.SCOPE_CHANGED: (
        "it was given to the scope {name} on the board",
        "That installation runs it.",
    ),
    Code.RISK_RAISED: ("its risk was raised to {name} on the board, so it starts anew", _BY_ITSELF),
    Code.QUEUED: ("waits for its turn", _BY_ITSELF),
    Code.PAUSED: ("new work is paused; run `toban resume`", "Run `toban resume`."),
    Code.BEHIND_OPEN_TASK: ("waits for the open task of the same name to end", _BY_ITSELF),
    Code.OTHER_SCOPE: (
        "its scope is {name}, and this installation's is {detail}",
        "That installation runs it.",
    ),
    Code.NOT_ALLOWED: (
        "{name} is not on the allow list; add it to queue.allow",
        "Add {name} to queue.allow.",
    ),
    Code.AWAITING_APPROVAL: (
        "waits for approval",
        "Read the diff with `{show}`, then run `{approve} --digest {name}`.",
    ),
    Code.AWAITING_CI: ("waits for CI", _BY_ITSELF),
    Code.DAY_CAP_REACHED: (
        "Today's cap of {name} is used up. Work waits, and goes on by itself at {detail}.",
        _BY_ITSELF,
    ),
    Code.FOR_OWNER: ("a decision is left to you", "These are yours to decide: {detail}"),
    Code.FINDINGS_TO_DECIDE: (
        "some findings need a decision",
        "The report lists what is yours to decide.",
    ),
    Code.MORE_FEEDBACK: (
        "some feedback is still open",
        "{count} more did not fit into one task: `toban fix {name}`.",
    ),
    Code.TAKE_PATCH: (
        "the fixes are a patch",
        "To take the fixes, run `{show} --patch | git apply` at the repository's root.",
    ),
    Code.FALSE_ALARMS: (
        "some findings were declined",
        "The report offers declined findings for the list of false alarms.",
    ),
    Code.ACT_ON_ALERT: ("the alert needs a person", "{detail}"),
    Code.ROUTINE_PAUSED: (
        "the routine has paused itself",
        "The routine {name} has paused itself (failed runs in a row: {count}). Once that is "
        "fixed, run `toban schedule resume {name}`.",
    ),
    Code.ALREADY_PUSHED: ("some of it is pushed", "Already pushed: {name}."),
    Code.PATCH_KEPT: ("the change is kept", "The change is kept: `{show} --patch`."),
    Code.OTHERS_BRANCH: ("the branch is {name}'s", "Pass the patch on to them."),
    Code.ALERT_FLOOD: (
        "{count} alerts are folded into this one, since {name} others were open",
        "Read the alerts' channel.",
    ),
    Code.QUEUE_FULL: (
        "the queue holds {count} open tasks, and more work waits in its backlog",
        "Approve or cancel some: `toban status`.",
    ),
    Code.NEEDS_UPDATE: (
        "{name} conflicts with {detail}, or is behind it",
        "Run `toban update {name}`, or `toban fix --all {name}`.",
    ),
    Code.NEEDS_CI_FIX: (
        "CI is red on {name}",
        "CI is red ({detail}): `toban fix --all {name}` fixes that too.",
    ),
    Code.UNHEARD: (
        "something that you said came too late",
        "It ended before it heard this: {detail} To go on with that, run `{retry} --continue`.",
    ),
    Code.STRAY_EDITS: (
        "somebody edited the task's worktree",
        "Edits that were made in its worktree while it waited are not pushed. They are kept in "
        "the report: `{show}`.",
    ),
    Code.CI_AWAITS_APPROVAL: (
        "a CI run on {name} waits for a maintainer's approval",
        "Approve the run on GitHub: {name}.",
    ),
    Code.FEEDBACK_EDITED: (
        "a comment kept being edited",
        "Its newest text is still open: `toban fix {name}`.",
    ),
    Code.TRUST_SUSPENDED: (
        "trust in {name} is suspended: {detail}",
        "Toban asks about {name} again. To trust it anew, run `toban trust --allow` with that "
        "class.",
    ),
    Code.UP_TO_DATE: ("the branch has all of {name} already", _NOTHING),
    Code.UPDATED: ("merged {name} into the branch", _NOTHING),
    Code.SIDES_DISAGREE: (
        "the two sides want different things: {detail}",
        'Say which is to win: `{tell} "…"`. Or resolve it yourself: `{checkout}`.',
    ),
    Code.CANNOT_REGENERATE: (
        "{name} conflicts, and is a generated file that no model should merge",
        "Name the command that makes it under `regenerate` in the repository's settings, and run "
        "`{retry}`.",
    ),
    Code.TAKEN_OVER: ("you pushed your own version ({name})", _NOTHING),
    Code.NEEDS_FILTER: (
        "{name} is stored through the git filter {detail}, which Toban does not run",
        "Make that change yourself: `{checkout}`.",
    ),
    Code.FILES_DELETED: (
        "the task's stored files were deleted ({name}), or its workers do not share one store",
        _AGAIN,
    ),
}
