"""Parameters and results of the methods on triggers and events."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from foxflow.model.errors import Failure
from foxflow.model.hub import EventName
from foxflow.model.language import Settings
from foxflow.model.values import Json
from foxflow.protocol.fields import Env, FlowParams, Timestamp, Umask


@dataclass(frozen=True)
class TriggerListParams(Settings):
    flow: str | None = None


@dataclass(frozen=True)
class TriggerParams(FlowParams):
    number: int | None = None
    """Without this, all of the flow's triggers."""


@dataclass(frozen=True)
class EnableParams(TriggerParams):
    env: Env = None
    umask: Umask = None
    """With `env`, what the runs of the flow's triggers get, if they have none that is held."""


@dataclass(frozen=True)
class EmitParams(Settings):
    name: EventName
    data: Json = field(default_factory=dict)
    id: EventName | None = None
    """Nothing is emitted if the hub has an event with this id."""
    env: Env = None


class FiringInfo(TypedDict):
    """One firing of a trigger."""

    at: Timestamp
    state: Literal["queued", "started", "skipped", "missed", "failed"]
    run_id: str | None


class TriggerFailure(Failure):
    """A trigger's error, with its time."""

    at: Timestamp


class TriggerInfo(TypedDict):
    """A trigger that `flow.apply` has stored."""

    flow: str
    number: int
    kind: str
    on: Json
    """What the flow file has under the key `kind`."""
    state: Literal["armed", "pending", "broken", "disabled"]
    url: str | None
    next_at: Timestamp | None
    queued: int
    last_firing: FiringInfo | None
    last_error: TriggerFailure | None
    blocked: str | None
    """Why its firings start no run now, and what can be done about that."""
    environment: Literal["applied", "daemon"]
    """Whose environment its runs get. It is the daemon's when that in which it was applied is not held."""
    outdated: bool
    """The stored flow's `triggers` have changed since this was armed."""


class TriggerList(TypedDict):
    triggers: list[TriggerInfo]


class FlowTriggers(TriggerList):
    """A flow and its triggers."""

    id: str
    name: str


class Emitted(TypedDict):
    id: str
    name: str
