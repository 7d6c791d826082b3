"""The rule for an attempt: its work, its deadline, its push, and what its outcome means for the node."""

from foxflow.engine.scheduler import answers, budgets, retries, worktrees
from foxflow.engine.scheduler.commands import (
    Collect,
    Command,
    Execute,
    Expand,
    Interrupt,
    Listen,
    Next,
    StopAfterPush,
    Timer,
    look_again,
    too_many,
)
from foxflow.engine.scheduler.scopes import failure_of
from foxflow.engine.scheduler.state import Attempt, Instance, Scope
from foxflow.model.durations import format_duration
from foxflow.model.errors import failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome
from foxflow.model.waits import Wait, WaitForAnswer, WaitForEvent, WaitForPush, WaitForTime


def advance(attempt: Attempt, now: float) -> Next:
    if attempt.ended:
        return ()
    if attempt.task != "work":
        return worktrees.advance_attempt(attempt)
    instance = attempt.instance
    if instance.push and not instance.ended and (attempt.lane != "process" or not _needed_next(instance)):
        return [instance.event(EventType.NODE_COMPLETED, instance.push.value, lingers=attempt.lane == "process")]
    if instance.answer:
        return [answers.conclusion(instance, instance.answer)]
    if instance.inner:
        return _follow_subflow(attempt, instance.inner)
    if attempt.halt and attempt.lane != "process":
        return conclude(attempt, Outcome(error=attempt.halt))
    if attempt.halt:
        return (Execute(attempt, conclude), Interrupt(attempt, None))
    return _under_way(attempt, now)


def _under_way(attempt: Attempt, now: float) -> Next:
    instance = attempt.instance
    if attempt.pushed_at is not None:
        leave_by = attempt.pushed_at + instance.scope.run.plan.config.limits.exit_grace
        return (
            Execute(attempt, conclude),
            Timer(attempt, look_again, leave_by) if now < leave_by else StopAfterPush(attempt, None),
        )
    if instance.step.subflow is not None:
        return (Expand(attempt, _open_subflow, instance), *_deadline(attempt))
    context = _alarm(attempt) if attempt.waiting else (Execute(attempt, conclude),)
    return (*context, *_deadline(attempt))


def conclude(attempt: Attempt, outcome: Outcome) -> list[Event]:
    """Work that succeeded is kept, even if it had been told to stop."""
    instance, facts = attempt.instance, outcome.facts or {}
    if instance.ended:
        return [attempt.event(EventType.ATTEMPT_SETTLED, **facts)]
    if isinstance(wait := outcome.value, Wait):
        return [_waiting(attempt, wait)]
    if instance.push and (outcome.error is None or not instance.step.traits.verifies):
        return [instance.event(EventType.NODE_COMPLETED, instance.push.value, **facts)]
    if outcome.error is None:
        return [instance.event(EventType.NODE_COMPLETED, outcome.value, **facts)]
    error = outcome.error
    if attempt.halt:
        error = attempt.halt | {"details": error["details"] | attempt.halt["details"]}
    if instance.halt:
        return [instance.event(EventType.NODE_CANCELED, error=error, **facts)]
    if attempt.excused and not instance.step.policy.once:
        return [instance.event(EventType.NODE_RETRYING, error=error, delay=0, excused=True, **facts)]
    if (delay := retries.delay(attempt, error)) is not None:
        return [instance.event(EventType.NODE_RETRYING, error=error, delay=delay, **facts)]
    return [instance.event(EventType.NODE_ERRORED, error=error, **facts)]


def _waiting(attempt: Attempt, wait: Wait) -> Event:
    match wait:
        case WaitForTime(seconds):
            return attempt.event(EventType.NODE_WAITING, on="time", seconds=seconds)
        case WaitForAnswer(question):
            return attempt.event(EventType.NODE_WAITING, question, on="answer", seconds=None)
        case WaitForPush(prompt):
            return attempt.event(EventType.NODE_WAITING, {"prompt": prompt}, on="push", seconds=None)
        case WaitForEvent(name):
            return attempt.event(EventType.NODE_WAITING, {"event": name}, on="event", seconds=None)


def _needed_next(instance: Instance) -> bool:
    """Whether the agent's files, conversation or cost are, in which case its push counts only once it has exited."""
    traits = instance.step.traits
    return traits.verifies or traits.is_continued or instance.within is not None or budgets.is_counted(instance)


def _open_subflow(attempt: Attempt, outcome: Outcome) -> list[Event]:
    instance, run = attempt.instance, attempt.instance.scope.run
    assert instance.step.subflow is not None
    if error := outcome.error or too_many(run, len(run.plan.subflows[instance.step.subflow].steps)):
        return conclude(attempt, Outcome(error=error))
    return [instance.event(EventType.NODE_EXPANDED, outcome.value)]


def _follow_subflow(attempt: Attempt, scope: Scope) -> Next:
    if scope.unsettled:
        return () if attempt.halt else _deadline(attempt)
    if error := failure_of(scope):
        return conclude(attempt, Outcome(error=error))
    return (Collect(attempt, conclude, scope),)


def _alarm(attempt: Attempt) -> tuple[Command, ...]:
    if attempt.instance.step.traits.listens:
        return (Listen(attempt, conclude),)
    return () if attempt.wakes_at is None else (Timer(attempt, _woke, attempt.wakes_at),)


def _woke(attempt: Attempt, outcome: Outcome) -> list[Event]:
    return conclude(attempt, Outcome(attempt.instance.data))


def _deadline(attempt: Attempt) -> tuple[Command, ...]:
    timeout = attempt.instance.step.traits.timeout
    if timeout is None or attempt.inquiry or attempt.is_queued:
        return ()
    return (Timer(attempt, _timed_out, (attempt.taken_at or attempt.started_at) + attempt.waited + timeout),)


def _timed_out(attempt: Attempt, outcome: Outcome) -> list[Event]:
    timeout = format_duration(attempt.instance.step.traits.timeout or 0)
    error = failure("ETIMEOUT", f"no result within {timeout}; the node's `timeout` sets this limit")
    return [attempt.event(EventType.ATTEMPT_STOPPING, error=error)]
