"""The rule that looks for a result elsewhere before an instance works, and what the fold keeps of the answer."""

from foxflow.engine.scheduler import sessions
from foxflow.engine.scheduler.state import Instance, Layer
from foxflow.model.attempt import Session
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome
from foxflow.model.usage import Usage
from foxflow.model.waits import Answer


def is_due(instance: Instance) -> bool:
    """Once it has its data and its worktree. Only `--set` can stand for all of a node's items or rounds."""
    reuse = instance.scope.run.plan.reuse
    wanted = (reuse.has_sources or instance.step.policy.cache) if instance.layer is Layer.WORK else reuse.given
    if not wanted or instance.recalled or instance.halt or instance.lacks_worktree:
        return False
    return instance.prepared and instance.joined is not None and instance.joined.delivered


def conclude(instance: Instance, outcome: Outcome) -> list[Event]:
    facts = outcome.facts or {}
    kind = (
        EventType.NODE_ERRORED
        if outcome.error
        else EventType.NODE_COMPLETED
        if "source" in facts
        else EventType.NODE_FRESH
    )
    return [instance.event(kind, outcome.value, outcome.error, **facts)]


def take(instance: Instance, event: Event) -> None:
    """The instance ends with a result from elsewhere."""
    facts, run = event.facts, instance.scope.run
    instance.source = facts["source"]
    if "saved" in facts:
        instance.saved = Usage(**facts["saved"])
        run.saved = run.saved.plus(instance.saved)
    if "answer" in facts:
        instance.answer = Answer(**facts["answer"], value=event.value)
    if "session" in facts:
        sessions.leave(instance, None, Session(**facts["session"]))
    if facts["fresh"]:
        freshen(instance)


def is_genuine(instance: Instance) -> bool:
    """Whether neither a mock nor `--set` gave its result, or that of anything inside it."""
    if instance.source:
        return instance.source["by"] not in ("mock", "set")
    return all(map(is_genuine, instance.children))


def freshen(instance: Instance | None) -> None:
    while instance and not instance.fresh:
        instance.fresh, instance = True, instance.above
