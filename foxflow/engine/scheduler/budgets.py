"""The rules for budgets. A run at its limit pauses, and a node past its own fails."""

from foxflow.engine.scheduler.state import Attempt, Instance, Run
from foxflow.model.errors import Failure, failure
from foxflow.model.events import Event, EventType
from foxflow.model.usage import Usage

_OUTCOMES = (EventType.NODE_COMPLETED, EventType.NODE_CANCELED, EventType.NODE_RETRYING)


def charge(attempt: Attempt, event: Event) -> None:
    """The event has all that one turn has used so far."""
    run, turn, usage = attempt.instance.scope.run, event.facts["turn"], Usage(**event.facts["usage"])
    more, attempt.spent[turn] = usage.minus(attempt.spent.get(turn, Usage())), usage
    run.usage = run.usage.plus(more)
    line = (attempt.instance.path, event.facts["agent"], event.facts["model"])
    run.spending[line] = more.plus(run.spending.get(line, Usage()))
    payer: Instance | None = attempt.instance
    while payer:
        payer.usage = more.plus(payer.usage or Usage())
        if payer.step.policy.budget:
            run.touch(payer)
        payer = payer.above


def exhaustion(run: Run) -> Event | None:
    """The pause that takes the place of starting anything."""
    if run.budget and (spent := run.budget.reached(run.usage)):
        reason = f"the run has spent {spent}; `foxflow flow start --budget LIMIT {run.id}` goes on with a higher one"
        return Event(EventType.RUN_PAUSED, facts={"reason": reason})
    return None


def overrun(instance: Instance) -> Failure | None:
    """A node's budget is for all of it: its items, rounds and attempts, and whatever is inside."""
    budget = instance.step.policy.budget
    spent = budget.passed(instance.usage) if budget and instance.usage and not instance.parent else None
    return failure("ELIMIT", f"it has spent {spent}; its `budget` sets this limit") if spent else None


def enforced(run: Run, event: Event) -> Event:
    """However a node past its budget was about to end, it fails. A result that was paid for stays in the error."""
    instance = run.instances[event.node] if event.node and event.kind in _OUTCOMES else None
    if instance is None or instance.ending or (error := overrun(instance)) is None:
        return event
    if event.kind is EventType.NODE_CANCELED and instance.halt and instance.halt["code"] != "ELIMIT":
        return event
    details = {"result": event.value} if event.kind is EventType.NODE_COMPLETED else {}
    return instance.event(EventType.NODE_ERRORED, error=error | {"details": details})


def is_counted(instance: Instance | None) -> bool:
    """Whether any budget has to know what it spent before the run goes on."""
    if instance is None:
        return False
    return bool(instance.scope.run.budget or instance.step.policy.budget) or is_counted(instance.above)
