"""The state of a run. It holds facts only: `fold.py` changes them, and the rules read them."""

from __future__ import annotations

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, TypeAlias

from foxflow.engine.plan import Graph, Plan, Step
from foxflow.model.errors import Failure
from foxflow.model.events import Event, Kind
from foxflow.model.outcome import Verdict
from foxflow.model.traits import Lane
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object

RunState = Literal["running", "paused", "completed", "failed", "canceled"]


class NodeState(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    ERRORED = "errored"
    SKIPPED = "skipped"
    CANCELED = "canceled"


class Push(NamedTuple):
    value: Json
    at: float


@dataclass(eq=False, slots=True)
class Run:
    id: str
    plan: Plan
    state: RunState = "running"
    seq: int = 0
    started_at: float = 0.0
    ended_at: float | None = None
    keeper: str | None = None
    """The instance id of the keeper that new attempts start under."""
    halt: Failure | None = None
    """Why it is being stopped. A scope, an instance and an attempt have the same field."""
    pause_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    has_processes: bool = False
    root: Scope = field(init=False)
    instances: dict[str, Instance] = field(default_factory=dict)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    """Those that have not ended, by id."""
    busy: Counter[Lane] = field(default_factory=Counter)
    touched: OrderedDict[Subject, None] = field(default_factory=OrderedDict)

    def touch(self, subject: Subject) -> None:
        self.touched[subject] = None


@dataclass(eq=False, slots=True)
class Scope:
    """One execution of a graph."""

    run: Run
    graph: Graph
    data: Json
    inputs: Json
    nodes: dict[str, Instance] = field(default_factory=dict)
    unsettled: int = 0
    """Nodes that have not ended, or whose edges are not all decided."""
    crashed: Instance | None = None
    """The first node whose failure nothing handled."""
    halt: Failure | None = None


@dataclass(eq=False, slots=True)
class Instance:
    """A node at one address."""

    scope: Scope
    step: Step
    address: str
    state: NodeState = NodeState.IDLE
    inbox: dict[str, Verdict] = field(default_factory=dict)
    """Its incoming edges that are decided, by source."""
    joined: Verdict | None = None
    """What those edges come to, once that is certain."""
    prepared: bool = False
    """`when` and `input` have been dealt with."""
    data: Json = None
    not_before: float | None = None
    tries: int = 0
    attempt: Attempt | None = None
    attempt_id: str | None = None
    """That of its latest attempt, ended or not."""
    push: Push | None = None
    halt: Failure | None = None
    started_at: float | None = None
    ended_at: float | None = None
    result: Json = None
    error: Failure | None = None
    reason: str | None = None
    """Why it was skipped."""
    in_transit: int = 0
    """Its outgoing edges that are with the OutputBus."""
    usage: Usage | None = None

    @property
    def ended(self) -> bool:
        return self.ended_at is not None

    def event(self, kind: Kind, value: Json = None, error: Failure | None = None, **facts: Json) -> Event:
        return Event(kind, self.address, self.step.id, self.tries or None, value, error, facts)


@dataclass(eq=False, slots=True)
class Attempt:
    """One try at an instance's work. After a push it outlives the instance, until its process is gone."""

    instance: Instance
    id: str
    number: int
    started_at: float
    keeper: str | None
    lane: Lane | None
    """The lane whose slot it holds."""
    waiting: bool = False
    wakes_at: float | None = None
    cursor: Json = None
    """How far into its output the journal's progress entries have come."""
    halt: Failure | None = None
    ended: bool = False

    def event(self, kind: Kind, value: Json = None, error: Failure | None = None, **facts: Json) -> Event:
        notes: Object = {"attempt_id": self.id, **facts}
        return Event(kind, self.instance.address, self.instance.step.id, self.number, value, error, notes)


Subject: TypeAlias = Run | Scope | Instance | Attempt
