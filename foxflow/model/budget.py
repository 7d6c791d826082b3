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
    """The `budget` key: a limit in dollars, in tokens, or both."""

    usd: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    tokens: NonNegativeInt | None = None

    def __post_init__(self) -> None:
        if self.usd is None and self.tokens is None:
            raise ValueError("needs `usd`, `tokens` or both")

    def reached(self, usage: Usage) -> str | None:
        """Describe what has been spent if nothing is left. None while something is."""
        return self._spent_if(usage, operator.ge)

    def passed(self, usage: Usage) -> str | None:
        """Describe what has been spent if it is more than the budget. None if it is not."""
        return self._spent_if(usage, operator.gt)

    def _spent_if(self, usage: Usage, compare: Callable[[float, float], bool]) -> str | None:
        if self.usd is not None and compare(usage.usd, self.usd):
            return f"${usage.usd:g}{' (partly estimated)' if usage.estimated else ''} of a budget of ${self.usd:g}"
        if self.tokens is not None and compare(usage.tokens, self.tokens):
            return f"{usage.tokens:,} tokens of a budget of {self.tokens:,}"
        return None


@dataclass(frozen=True)
class WorkspaceBudget(Settings):
    """The `[budget]` table: a limit on all the runs of a workspace together."""

    usd_per_day: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
