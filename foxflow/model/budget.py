"""A limit on what agents may spend."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeInt

from foxflow.model.language import Settings
from foxflow.model.usage import Usage


@dataclass(frozen=True)
class Budget(Settings):
    usd: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    tokens: NonNegativeInt | None = None

    def __post_init__(self) -> None:
        if self.usd is None and self.tokens is None:
            raise ValueError("needs `usd`, `tokens` or both")

    def reached(self, usage: Usage) -> str | None:
        """What has been spent, in words, if nothing is left."""
        return self._spent(usage, operator.ge)

    def passed(self, usage: Usage) -> str | None:
        return self._spent(usage, operator.gt)

    def _spent(self, usage: Usage, beyond: Callable[[float, float], bool]) -> str | None:
        if self.usd is not None and beyond(usage.usd, self.usd):
            return f"${usage.usd:g}{' (partly estimated)' if usage.estimated else ''} of a budget of ${self.usd:g}"
        if self.tokens is not None and beyond(usage.tokens, self.tokens):
            return f"{usage.tokens:,} tokens of a budget of {self.tokens:,}"
        return None
