"""Telling the journal what a turn has used, as soon as the CLI says."""

from foxflow.executors.context import AttemptContext
from foxflow.model.usage import Usage

_ESTIMATE = "foxflow.executors.agents.prices:estimate"


async def declare(context: AttemptContext, turn: int, agent: str, model: str | None, usage: Usage) -> None:
    if usage.unpriced and usage.tokens and model:
        counts = (model, usage.input_tokens, min(usage.cached_tokens, usage.input_tokens), usage.output_tokens)
        if (cost := await context.run.evaluator.call(_ESTIMATE, counts, "looking up a price")) is not None:
            usage = usage._replace(estimated_cost_usd=max(cost - usage.known_cost_usd, 0), estimated=usage.unpriced)
    context.log.spend(turn, agent, model, usage)
