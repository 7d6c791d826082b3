"""Adding up what a turn uses, with a price for each request whose cost the CLI does not report."""

from foxflow.executors.agents.adapter import Adapter, Spent, Totalled, uncounted
from foxflow.model.usage import Usage
from foxflow.transforms.evaluator import Evaluator

_ESTIMATE_COST = "foxflow.executors.agents.prices:estimate_cost"


class Meter:
    """Counts one turn. It is unpriced, estimated or partial once, however many of its requests were."""

    def __init__(self, adapter: Adapter, evaluator: Evaluator) -> None:
        self._adapter = adapter
        self._evaluator = evaluator
        self._sum = Usage()
        self._is_totalled = False

    async def add(self, spent: Spent, model: str | None) -> None:
        """Count more usage, at the price of `model` unless it names its own."""
        usage = spent.usage
        if usage.unpriced and usage.tokens and (cost := await self._price(spent, spent.model or model)) is not None:
            usage = usage._replace(estimated_cost_usd=max(cost - usage.known_cost_usd, 0), estimated=usage.unpriced)
        self._sum = self._sum.plus(usage)
        self._is_totalled &= not usage.tokens

    async def replace(self, total: Totalled, model: str | None) -> None:
        """Take the CLI's own total in place of what was counted, unless that would forget tokens."""
        if total.usage.tokens >= self._sum.tokens:
            self._sum = Usage()
            await self.add(uncounted(total.usage, Usage()) if total.usage.unpriced else Spent(total.usage), model)
            self._is_totalled = True

    def so_far(self) -> Usage:
        """Return the usage of a turn that is still running, or that was lost."""
        usage = self.final(cut_short=True)
        # A missing price is nothing to act on while the CLI has yet to give the cost.
        return usage._replace(estimated=usage.unpriced) if self._adapter.totals_cost else usage

    def final(self, *, cut_short: bool) -> Usage:
        """Return the usage of a turn that has ended. One that was cut short may have had a request under way."""
        usage = self._sum
        return usage._replace(
            unpriced=min(usage.unpriced, 1),
            estimated=int(0 < usage.unpriced <= usage.estimated),
            partial=int(bool(usage.partial) or (cut_short and not self._is_totalled)),
        )

    async def _price(self, spent: Spent, model: str | None) -> float | None:
        if model is None:
            return None
        usage, turn = spent.usage, self._adapter.turn
        cached = min(usage.cached_tokens, usage.input_tokens)
        stored = min(spent.cache_write_tokens, usage.input_tokens - cached)
        name = model.rpartition("/")[2]  # CLIs that serve several providers write `provider/model`
        if price := turn.config.price_of(model):
            return price.cost(usage.input_tokens, cached, usage.output_tokens)
        counts = (name, spent.requests, usage.input_tokens, cached, stored, usage.output_tokens)
        cost: float | None = await self._evaluator.call(_ESTIMATE_COST, counts, "looking up a price")
        return cost
