"""The types that the methods of several subjects share."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypedDict

from pydantic import Field

from foxflow.model.language import Settings

OMITTED = object()
"""The default of a parameter for which null is a value like any other."""

Env: TypeAlias = Annotated[dict[str, str], "environment"] | None
"""The caller's environment. Without it, the daemon's own is used."""

Umask: TypeAlias = Annotated[int, Field(ge=0, le=0o777)] | None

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


@dataclass(frozen=True, kw_only=True)
class CallerParams(Settings):
    """What a new run takes from its caller, besides the environment. foxflow's own clients always send these."""

    umask: Umask = None
    """The caller's umask. Without it, the daemon's own is used."""
    directory: str | None = None
    """The caller's working directory. If that is in one of the workspace's worktrees, the run works there."""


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
