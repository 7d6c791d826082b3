"""Tokens that have no price, which a budget in dollars cannot count. The run pauses until it is given one."""

import json
from collections.abc import Iterable

from foxflow.engine.scheduler.state import Attempt, Instance, Run, SpendingKey, UnpricedTurn
from foxflow.model.attempt import AttemptId
from foxflow.model.config import FILE_NAME, Config
from foxflow.model.events import RunPaused
from foxflow.model.usage import Usage


def escapes_budget(instance: Instance, model: str | None, usage: Usage) -> bool:
    """Say whether a turn has used tokens that a `usd` budget around it should count, and cannot."""
    run = instance.scope.run
    return _is_missed(instance, usage) and not (run.allows_unpriced or run.plan.config.price_of(model))


def problem(run: Run, config: Config) -> str | None:
    """Say which model still has no price under these settings, and what to do. None if all have one."""
    keys = () if run.allows_unpriced else (turn.key for turn in run.unpriced.values())
    if (key := next((key for key in keys if not config.price_of(key.model)), None)) is None:
        return None
    by_tokens = f"`foxflow flow resume --budget tokens=LIMIT {run.id}` limits tokens instead"
    if key.model is None:
        return f"a budget in dollars cannot count the tokens of {key.agent}, which did not name its model; {by_tokens}"
    table = f"[prices.{json.dumps(key.model)}]"
    return (
        f"a budget in dollars cannot count the tokens of {key.model}, which has no price; give its `input` and "
        f"`output`, in dollars for a million tokens, under {table} in {FILE_NAME} and resume the run, or {by_tokens}"
    )


def pause(run: Run) -> RunPaused | None:
    """Return the pause for tokens with no price. It comes even with nothing left to do, or a trigger would go on."""
    is_going_on = run.state == "running" and not (run.stop_reason or run.ending)
    return RunPaused(cause) if is_going_on and (cause := problem(run, run.plan.config)) else None


def cost(run: Run, config: Config) -> float:
    """Return what the run's unpriced turns come to, at those of these prices that apply."""
    return sum(_added_cost(turn, config) or 0 for turn in run.unpriced.values())


# The fold


def note(attempt: Attempt, turn: int, key: SpendingKey, usage: Usage) -> None:
    run = attempt.instance.scope.run
    if _is_missed(attempt.instance, usage):
        run.unpriced[attempt.id, turn] = UnpricedTurn(attempt.instance, key, usage)
        run.touch(run)
    else:
        run.unpriced.pop((attempt.id, turn), None)


def settle(run: Run, turns: Iterable[tuple[AttemptId, int]]) -> None:
    """Count those of these turns that have a price by now. One whose attempt goes on may yet use more."""
    for attempt_id, number in turns:
        turn = None if attempt_id in run.attempts else run.unpriced.get((attempt_id, number))
        if turn and (usd := _added_cost(turn, run.plan.config)) is not None:
            del run.unpriced[attempt_id, number]
            estimated = turn.usage.unpriced - turn.usage.estimated
            turn.instance.add_usage(turn.key, Usage(estimated_cost_usd=usd, estimated=estimated))


def _added_cost(turn: UnpricedTurn, config: Config) -> float | None:
    usage, price = turn.usage, config.price_of(turn.key.model)
    if price is None:
        return None
    return max(price.cost(usage.input_tokens, usage.cached_tokens, usage.output_tokens) - usage.usd, 0)


def _is_missed(instance: Instance, usage: Usage) -> bool:
    if not usage.tokens or usage.unpriced <= usage.estimated:
        return False
    run = instance.scope.run
    budgets = filter(None, (run.budget, *(each.step.policy.budget for each in instance.lineage())))
    return run.plan.config.budget.usd_per_day is not None or any(budget.usd is not None for budget in budgets)
