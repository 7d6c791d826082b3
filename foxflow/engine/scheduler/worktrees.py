"""The rules for a `worktree`. Making it and committing it are attempts, before and after the instance's own work."""

from foxflow.engine.scheduler import files
from foxflow.engine.scheduler.commands import (
    CommitWorktree,
    Interrupt,
    Next,
    OpenWorktree,
    Record,
    TakeCheckpoint,
    Want,
)
from foxflow.engine.scheduler.state import Attempt, Instance, Run
from foxflow.model.errors import Failure
from foxflow.model.events import (
    AttemptSettled,
    Event,
    FilesCheckpointed,
    NodeCanceled,
    NodeCompleted,
    NodeEnding,
    NodeErrored,
    NodeResult,
    WorktreeCommitted,
    WorktreeCommitting,
    WorktreeOpened,
)
from foxflow.model.outcome import Ok, Outcome
from foxflow.model.worktree import Files, Worktree, WorktreeCommit


def hold_result(run: Run, event: Event) -> Event:
    """Hold back the end of an instance that has worked in a worktree, until its files are on record."""
    if not isinstance(event, NodeResult):
        return event
    instance = run.instances[event.place.address]
    is_held = (instance.worktree or files.awaits_checkpoint(instance)) and not instance.held_result
    return NodeEnding(event.place, event) if is_held else event


def advance_ending(instance: Instance) -> Next:
    """Record the files, and then end with the held result. That keeps the work, so no pause or stop delays it."""
    if files.awaits_checkpoint(instance):
        return Want(TakeCheckpoint(instance, _checkpointed))
    if instance.worktree and not instance.worktree.committed:
        return Record(WorktreeCommitting(instance.place))
    held = _held_result(instance)  # what came with it was folded when it was held
    if isinstance(held, NodeCompleted):
        return Record(NodeCompleted(instance.place, held.value))
    return Record(type(held)(instance.place, held.error))


def advance_attempt(attempt: Attempt) -> Next:
    """Say what comes next for an attempt that makes or commits a worktree."""
    if attempt.task == "commit":
        return Want(CommitWorktree(attempt, _committed))
    if attempt.stop_reason:
        return Want(OpenWorktree(attempt, _opened), Interrupt(attempt))
    return Want(OpenWorktree(attempt, _opened))


def _held_result(instance: Instance) -> NodeResult:
    assert instance.held_result
    return instance.held_result


def _checkpointed(instance: Instance, outcome: Outcome[Files]) -> list[Event]:
    """A failure here fails nothing: a later node may finish a merge that this one began, and the commit will tell."""
    if isinstance(outcome, Ok):
        return [FilesCheckpointed(instance.place, outcome.value)]
    return [FilesCheckpointed(instance.place, None, outcome.error["message"])]


def _opened(attempt: Attempt, outcome: Outcome[Worktree]) -> list[Event]:
    instance = attempt.instance
    if isinstance(outcome, Ok):
        return [WorktreeOpened(attempt.place, attempt.id, outcome.value)]
    if instance.stop_reason:
        return [NodeCanceled(instance.place, instance.stop_reason)]
    if outcome.error["code"] == "ELOST":
        return [AttemptSettled(attempt.place, attempt.id)]
    return [NodeErrored(instance.place, outcome.error)]


def _committed(attempt: Attempt, outcome: Outcome[WorktreeCommit]) -> list[Event]:
    if isinstance(outcome, Ok):
        return [WorktreeCommitted(attempt.place, attempt.id, outcome.value)]
    if outcome.error["code"] == "ELOST":
        return [AttemptSettled(attempt.place, attempt.id)]
    return [_commit_failed(attempt.instance, outcome.error)]


def _commit_failed(instance: Instance, cause: Failure) -> Event:
    """Fail an instance whose commit failed, since later nodes count on it. Its result or its own error is kept."""
    held = _held_result(instance)
    if isinstance(held, NodeCompleted):
        return NodeErrored(instance.place, cause | {"details": cause["details"] | {"result": held.value}})
    return type(held)(
        instance.place, held.error | {"message": f"{held.error['message']}; and foxflow {cause['message']}"}
    )
