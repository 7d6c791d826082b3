"""What agents have spent."""

from typing import NamedTuple

from foxflow.model.values import Object


class Usage(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost_usd: float = 0.0
    unpriced: int = 0
    """How many agent turns reported no cost."""

    def plus(self, other: "Usage") -> "Usage":
        return Usage._make(mine + theirs for mine, theirs in zip(self, other, strict=True))

    def shown(self) -> Object:
        """A cost that is partly unknown is null, never a figure that is too low."""
        known = round(self.known_cost_usd, 6)
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cost_usd": None if self.unpriced else known,
            "known_cost_usd": known,
        }
