"""Usage, from a CLI that reports each request and gives a cost of 0 where it knows no price."""

from foxflow.executors.agents.adapter import Spent
from foxflow.model.usage import Usage


class Meter:
    """A turn counts as unpriced once, however many of its requests were."""

    def __init__(self) -> None:
        self._unpriced = False

    def charge(self, input_tokens: int, cached_tokens: int, output_tokens: int, cost: float) -> Spent:
        is_first = bool(input_tokens or output_tokens) and not cost and not self._unpriced
        self._unpriced |= is_first
        return Spent(Usage(input_tokens, output_tokens, cost, unpriced=int(is_first), cached_tokens=cached_tokens))
