"""The rule for an instance: from its incoming edges, through `when` and `input`, to its work and its outgoing edges."""

from foxflow.engine.scheduler import budgets, edges, fanouts, lookups, loops, races, worktrees
from foxflow.engine.scheduler.commands import READY, LookUpResult, Next, Prepare, Publish, Timer, look_again
from foxflow.engine.scheduler.state import Instance, Layer, NodeState
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome, Verdict

_REPEATING = {Layer.ITEMS: fanouts.advance, Layer.ROUNDS: loops.advance}


def advance(instance: Instance, now: float) -> Next:
    if losers := races.losers(instance):
        return losers
    if instance.ended:
        return (Publish(instance, edges.published),) if instance.in_transit else ()
    if not (instance.halt or instance.ending) and (overrun := budgets.overrun(instance)):
        return [instance.event(EventType.NODE_STOPPING, error=overrun)]
    if instance.attempt:
        return ()
    if instance.ending:
        return worktrees.advance_ending(instance, instance.ending)
    if lookups.is_due(instance):
        return (LookUpResult(instance, lookups.conclude),)
    if instance.layer is not Layer.WORK and instance.state is not NodeState.IDLE and not instance.lacks_worktree:
        return _REPEATING[instance.layer](instance)
    return _approach(instance, now)


def _approach(instance: Instance, now: float) -> Next:
    if instance.halt:
        return [instance.event(EventType.NODE_CANCELED, error=instance.halt)]
    if instance.joined is None:
        return ()
    if not instance.joined.delivered:
        return [_passed_over(instance, instance.joined)]
    if not instance.prepared:
        return (Prepare(instance, _prepared),)
    if instance.not_before is not None and now < instance.not_before:
        return (Timer(instance, look_again, instance.not_before),)
    return READY


def start(instance: Instance) -> Event:
    if instance.lacks_worktree:
        return instance.event(EventType.WORKTREE_OPENING)
    event = instance.event(EventType.NODE_STARTED)
    event.attempt = instance.tries + 1 if instance.layer is Layer.WORK else None
    return event


def _passed_over(instance: Instance, joined: Verdict) -> Event:
    if joined.error:
        return instance.event(EventType.NODE_ERRORED, error=joined.error)
    reason = f"{joined.crash!r} failed" if joined.crash else "no incoming edge delivered"
    return instance.event(EventType.NODE_SKIPPED, reason=reason)


def _prepared(instance: Instance, outcome: Outcome) -> list[Event]:
    if outcome.error:
        return [instance.event(EventType.NODE_ERRORED, error=outcome.error)]
    verdict: Verdict = outcome.value
    if not verdict.delivered:
        return [instance.event(EventType.NODE_SKIPPED, reason="`when` is false")]
    return [instance.event(EventType.NODE_PREPARED, verdict.value)]
