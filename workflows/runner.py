"""The SDK's workflow runner, with three corrections."""

from collections.abc import Callable
from functools import partial

from temporalio.bridge.proto.workflow_activation import WorkflowActivation
from temporalio.bridge.proto.workflow_completion import WorkflowActivationCompletion
from temporalio.converter import PayloadConverter
from temporalio.worker import WorkflowInstance, WorkflowInstanceDetails
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from workflows.lifecycle import TaskWorkflow
from workflows.limits import Limits
from workflows.queue.queue import Queue

_TAKE_UPDATES = (Limits, Queue, TaskWorkflow)
_RECORDED_JOBS = ("signal_workflow", "resolve_", "fire_timer")
_READING_JOBS = ("query_workflow", "remove_from_cache")
_MARK = PayloadConverter.default.to_payload(True)

_Activate = Callable[[WorkflowActivation], WorkflowActivationCompletion]


class Runner(SandboxedWorkflowRunner):
    def create_instance(self, det: WorkflowInstanceDetails) -> WorkflowInstance:
        instance = super().create_instance(det)
        # The SDK enters the sandbox several times a payload, for a context that we never use.
        vars(instance)["get_serialization_context"] = lambda _command: None
        if issubclass(det.defn.cls, _TAKE_UPDATES):
            vars(instance)["activate"] = partial(_never_without_a_command, instance.activate)
        vars(instance)["activate"] = _WholeTasksOnly(instance.activate)
        return instance


class _WholeTasksOnly:
    """Has a workflow replayed before it goes on from half a workflow task.

    A query can come with events whose workflow task has not started. The SDK runs the workflow on
    those, keeps its commands, and later adds the commands for the rest of the task. A replay takes
    the task in one piece and makes other commands, so the workflow would be stuck for good.
    """

    def __init__(self, activate: _Activate) -> None:
        self._activate = activate
        self._time = self._length = 0
        self._had_no_task = self._ran_ahead = False

    def __call__(self, activation: WorkflowActivation) -> WorkflowActivationCompletion:
        if all(job.WhichOneof("variant") in _READING_JOBS for job in activation.jobs):
            # Not before the query, or a server whose clock was set back would fail every attempt.
            self._ran_ahead = self._had_no_task
            return self._activate(activation)
        if self._ran_ahead:
            # Temporal tries the workflow task again at once, and the SDK then starts afresh.
            failed = WorkflowActivationCompletion(run_id=activation.run_id)
            failed.failed.failure.message = "A query ran this workflow ahead, so it is replayed"
            return failed
        # Only the start of a workflow task moves the workflow's clock.
        time, length = activation.timestamp.ToNanoseconds(), activation.history_length
        self._had_no_task = time == self._time and length > self._length
        self._time, self._length = time, length
        return self._activate(activation)


def _never_without_a_command(
    activate: _Activate,
    activation: WorkflowActivation,
) -> WorkflowActivationCompletion:
    """A workflow task that would leave no event leaves a memo.

    A worker that has just started joins such a task with an update that follows it, but a later
    replay keeps the two apart. The workflow is then stuck for good (temporalio/sdk-rust#1146).
    """
    completion = activate(activation)
    jobs = (job.WhichOneof("variant") or "" for job in activation.jobs)
    if completion.HasField("successful") and any(job.startswith(_RECORDED_JOBS) for job in jobs):
        commands = completion.successful.commands
        # A refused update is in no history, so a replay must decide the same without it.
        if all(each.HasField("update_response") for each in commands):
            commands.add().modify_workflow_properties.upserted_memo.fields["awake"].CopyFrom(_MARK)
    return completion
