"""The rules for budgets. A run at its limit pauses, and a node past its own fails."""

from foxflow.engine.scheduler.state import Attempt, Instance, Run, SpendingKey
from foxflow.model.errors import Failure, failure
from foxflow.model.events import AttemptSpent, Event, NodeCanceled, NodeCompleted, NodeErrored, NodeRetrying, RunPaused
from foxflow.model.usage import Usage

_OVERRIDDEN = (NodeCompleted, NodeCanceled, NodeRetrying)


def charge(attempt: Attempt, event: AttemptSpent) -> None:
    """Add what a turn has used since its last report to the run, the instance and all that is around it."""
    run = attempt.instance.scope.run
    more, attempt.spent[event.turn] = event.usage.minus(attempt.spent.get(event.turn, Usage())), event.usage
    run.usage = run.usage.plus(more)
    key = SpendingKey(attempt.instance.path, event.agent, event.model)
    run.spending[key] = more.plus(run.spending.get(key, Usage()))
    for instance in attempt.instance.lineage():
        instance.usage = more.plus(instance.usage or Usage())
        if instance.step.policy.budget:
            run.touch(instance)


def pause_if_spent(run: Run) -> RunPaused | None:
    """Return the pause that takes the place of starting anything, if the run's budget is spent."""
    if run.budget and (spent := run.budget.reached(run.usage)):
        return RunPaused(
            f"the run has spent {spent}; `foxflow flow resume --budget LIMIT {run.id}` goes on with a higher one"
        )
    return None


def overrun(instance: Instance) -> Failure | None:
    """Return an error if a node is past its budget, which covers its items, rounds, attempts and all inside it."""
    budget = instance.step.policy.budget
    spent = budget.passed(instance.usage) if budget and instance.usage and not instance.parent else None
    return failure("ELIMIT", f"it has spent {spent}; its `budget` sets this limit") if spent else None


def enforce(run: Run, event: Event) -> Event:
    """Turn the end of a node that is past its budget into a failure. A result that was paid for stays in the error."""
    if not isinstance(event, _OVERRIDDEN):
        return event
    instance = run.instances[event.place.address]
    if (error := overrun(instance)) is None or instance.is_past_work:
        return event
    if isinstance(event, NodeCanceled) and instance.stop_reason and instance.stop_reason["code"] != "ELIMIT":
        return event
    details = {"result": event.value} if isinstance(event, NodeCompleted) else {}
    return NodeErrored(instance.place, error | {"details": details})


def is_counted(instance: Instance) -> bool:
    """Say whether any budget has to know what an instance spent before the run goes on."""
    return bool(instance.scope.run.budget) or any(each.step.policy.budget for each in instance.lineage())


def remaining_usd(instance: Instance) -> float | None:
    """Return the least that is left of any `usd` budget around an instance. None if there is none."""
    run = instance.scope.run
    nodes = ((each.step.policy.budget, each.usage or Usage()) for each in instance.lineage() if not each.parent)
    budgets = ((run.budget, run.usage), *nodes)
    left = [budget.usd - usage.usd for budget, usage in budgets if budget and budget.usd is not None]
    return max(min(left), 0.0) if left else None
