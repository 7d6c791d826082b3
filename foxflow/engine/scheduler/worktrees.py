"""The rules for a `worktree`. Making it and committing it are attempts, before and after the instance's own work."""

from foxflow.engine.scheduler.commands import Execute, Interrupt, Next
from foxflow.engine.scheduler.state import Attempt, Instance, Run
from foxflow.model.errors import Failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome

_ENDINGS = (EventType.NODE_COMPLETED, EventType.NODE_ERRORED, EventType.NODE_CANCELED)


def deferred(run: Run, event: Event) -> Event:
    """An instance with a worktree ends only once that is committed. Until then its ending is put by."""
    instance = run.instances[event.node] if event.node and event.kind in _ENDINGS else None
    if instance is None or instance.worktree is None or instance.ending:
        return event
    return instance.event(EventType.NODE_ENDING, event.value, event.error, ending=event.kind.value, **event.facts)


def advance_ending(instance: Instance, ending: Event) -> Next:
    """Neither a pause nor a stop holds the commit back, since it is what keeps the work."""
    assert instance.worktree
    if "commit" not in instance.worktree:
        return [instance.event(EventType.WORKTREE_COMMITTING)]
    return [instance.event(EventType(ending.facts["ending"]), ending.value, ending.error)]


def advance_attempt(attempt: Attempt) -> Next:
    if attempt.task == "commit":
        return (Execute(attempt, _committed),)
    return (Execute(attempt, _opened), *([Interrupt(attempt, None)] if attempt.halt else []))


def _opened(attempt: Attempt, outcome: Outcome) -> list[Event]:
    instance = attempt.instance
    if outcome.error is None:
        return [attempt.event(EventType.WORKTREE_OPENED, outcome.value)]
    if instance.halt:
        return [instance.event(EventType.NODE_CANCELED, error=instance.halt)]
    assert instance.step.policy.worktree
    if outcome.error["code"] == "ELOST" and not instance.step.policy.worktree.branch:  # a given name may be taken now
        return [attempt.event(EventType.ATTEMPT_SETTLED)]
    return [instance.event(EventType.NODE_ERRORED, error=outcome.error)]


def _committed(attempt: Attempt, outcome: Outcome) -> list[Event]:
    if outcome.error is None:
        return [attempt.event(EventType.WORKTREE_COMMITTED, outcome.value)]
    if outcome.error["code"] == "ELOST":
        return [attempt.event(EventType.ATTEMPT_SETTLED)]
    return [_uncommitted(attempt.instance, outcome.error)]


def _uncommitted(instance: Instance, fault: Failure) -> Event:
    """Later nodes count on the commit, so it is no success. Neither the result nor an earlier error is lost."""
    ending = instance.ending
    assert ending
    if ending.error is None:
        return instance.event(
            EventType.NODE_ERRORED, error=fault | {"details": fault["details"] | {"result": ending.value}}
        )
    message = f"{ending.error['message']}; and foxflow {fault['message']}"
    return instance.event(EventType(ending.facts["ending"]), error=ending.error | {"message": message})
