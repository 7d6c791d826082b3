"""The types that the methods of several subjects share."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypedDict

from pydantic import Field

from foxflow.model.language import Settings

OMITTED = object()
"""The default of a parameter for which null is a value like any other."""

Env: TypeAlias = Annotated[dict[str, str], "environment"] | None
"""The caller's environment. Without it, the daemon's own is used."""

Offset: TypeAlias = Annotated[int, Field(ge=0, lt=2**63)]

Timestamp: TypeAlias = Annotated[str, "timestamp"]
"""A time as ISO 8601 text in UTC, to the millisecond."""

EpochSeconds: TypeAlias = Annotated[float, "epoch seconds"]
"""A time as seconds since 1970."""

FlowState: TypeAlias = Literal["draft", "running", "paused", "stopped"]
RunState: TypeAlias = Literal["running", "paused", "completed", "failed", "canceled"]
NodeStateName: TypeAlias = Literal["idle", "running", "waiting", "completed", "errored", "skipped", "canceled"]


@dataclass(frozen=True)
class NoParams(Settings):
    pass


@dataclass(frozen=True)
class FlowParams(Settings):
    flow: str


@dataclass(frozen=True)
class RunParams(Settings):
    run: str


class BudgetLimits(TypedDict):
    """What a run's agents may spend."""

    usd: float | None
    tokens: int | None
