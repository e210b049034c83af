"""Why a task ends or waits. Logic reads the code, and people read what a catalogue makes of it."""

from enum import StrEnum, auto

from pydantic import Field

from domain.feedback.items import Outcome
from domain.value import Value


class Code(StrEnum):
    """The values are in JSON and in histories, so they never change."""

    # Completed.
    DONE = auto()
    ANSWERED = auto()
    NO_FEEDBACK = auto()
    FEEDBACK_IGNORED = auto()
    PUSHED = auto()
    NOTHING_TO_CHANGE = auto()
    DRY_RUN = auto()
    DRY_RUN_NO_CHANGE = auto()
    OPENED = auto()
    BRANCH_LEFT = auto()
    CI_GREEN = auto()
    CI_FIXED = auto()
    REVIEWED = auto()
    TRIAGED = auto()
    ALERT_RECOVERED = auto()
    LOOP_EXPIRED = auto()
    AWAITS_MERGE = auto()
    UNCHANGED = auto()
    NOTHING_TO_REPORT = auto()
    REPORTED = auto()
    NO_NEW_LINES = auto()
    FIRST_LOOK = auto()

    # Skipped.
    FAILED = auto()
    CANCELLED = auto()
    CALLED_OFF = auto()
    STEP_CANCELLED = auto()
    WORKFLOW_ENDED = auto()
    INCOMPLETE_REQUEST = auto()
    HIGH_RISK = auto()
    SECRET_ADDED = auto()
    REJECTED = auto()
    APPROVAL_EXPIRED = auto()
    HANDED_BACK = auto()
    REPORT_UNUSABLE = auto()
    MODEL_REFUSED = auto()
    MODEL_FAILED = auto()
    CAP_REACHED = auto()
    PULL_REQUEST_CAP_REACHED = auto()
    CALL_OVER_DAY_CAP = auto()
    COMMENT_CAP_REACHED = auto()
    REVIEW_CAPPED = auto()
    CHECKS_FAILED = auto()
    AUTOFIX_UNDID = auto()
    REVIEW_BLOCKS = auto()
    REVIEW_INCOMPLETE = auto()
    LOOP_STOPPED = auto()
    ALREADY_OPEN = auto()
    CLOSED = auto()
    MERGED = auto()
    FORK_GONE = auto()
    FROM_DEFAULT_BRANCH = auto()
    NO_PUSH_ACCESS = auto()
    BRANCH_KEPT_MOVING = auto()
    HEAD_MOVED = auto()
    BASE_IS_RED = auto()
    CI_NOT_RUN = auto()
    CI_NOT_FIXED = auto()
    CI_STAYS_RED = auto()
    CI_RED_AS_BASE = auto()
    CI_UNFINISHED = auto()
    CI_RED_AFTER_OTHERS = auto()
    CI_ABSENT = auto()
    CI_CONFLICT = auto()
    SET_ON_BOARD = auto()
    BAD_ROW = auto()
    DUPLICATE = auto()
    SECOND_ROW = auto()
    NO_WORKFLOW = auto()
    ALREADY_TRIED = auto()
    SCOPE_CHANGED = auto()
    RISK_RAISED = auto()

    # Waits.
    QUEUED = auto()
    PAUSED = auto()
    BEHIND_OPEN_TASK = auto()
    OTHER_SCOPE = auto()
    NOT_ALLOWED = auto()
    AWAITING_APPROVAL = auto()
    AWAITING_CI = auto()
    DAY_CAP_REACHED = auto()

    # What an ended task leaves to its owner.
    FOR_OWNER = auto()
    FINDINGS_TO_DECIDE = auto()
    MORE_FEEDBACK = auto()
    TAKE_PATCH = auto()
    FALSE_ALARMS = auto()
    ACT_ON_ALERT = auto()
    ROUTINE_PAUSED = auto()
    ALREADY_PUSHED = auto()
    PATCH_KEPT = auto()
    OTHERS_BRANCH = auto()
    ALERT_FLOOD = auto()
    QUEUE_FULL = auto()
    NEEDS_UPDATE = auto()
    NEEDS_CI_FIX = auto()
    UNHEARD = auto()
    STRAY_EDITS = auto()
    CI_AWAITS_APPROVAL = auto()
    FEEDBACK_EDITED = auto()
    TRUST_SUSPENDED = auto()

    # Updating a branch, and taking over.
    UP_TO_DATE = auto()
    UPDATED = auto()
    SIDES_DISAGREE = auto()
    CANNOT_REGENERATE = auto()
    TAKEN_OVER = auto()
    NEEDS_FILTER = auto()
    FILES_DELETED = auto()


class Reason(Value):
    code: Code
    name: str = ""
    """What it is about: a pull request, a branch, checks, a setting."""
    detail: str = ""
    """What a service, a check or the model said. It is never translated."""
    count: int = 0
    outcomes: dict[Outcome, int] = Field(default_factory=dict)
    cause: "Reason | None" = None
    then: str = ""
    """What came of posting a review, which happens however the task ends."""
    as_stored: bool = False
    """From format v1, which kept only the sentence. That is in `detail`."""
