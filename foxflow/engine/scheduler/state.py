"""The state of a run. It holds facts only: `fold.py` changes them, and the rules read them."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Literal, NamedTuple, TypeAlias

from foxflow.engine.plan import Graph, Plan, Step
from foxflow.model.attempt import (
    AttemptId,
    Session,
)
from foxflow.model.budget import Budget
from foxflow.model.errors import Failure
from foxflow.model.events import Event, EventType
from foxflow.model.flow import HookName
from foxflow.model.outcome import Verdict
from foxflow.model.traits import Lane
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object
from foxflow.model.waits import Answer

RunState = Literal["running", "paused", "completed", "failed", "canceled"]


class NodeState(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    ERRORED = "errored"
    SKIPPED = "skipped"
    CANCELED = "canceled"


class Layer(Enum):
    """What an instance consists of. A node with `for_each` and `repeat` has items, which have rounds, which work."""

    ITEMS = auto()
    ROUNDS = auto()
    WORK = auto()


class Push(NamedTuple):
    value: Json
    at: float


class Inquiry(NamedTuple):
    """A running agent's question, while it is open."""

    key: str
    number: int
    """The `seq` of the event that asked it, by which a person's answer can name it."""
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
    stranded: bool = False
    """Its environment went with the daemon and the keeper, and whoever resumes it brings another."""
    usage: Usage = field(default_factory=Usage)
    spending: dict[tuple[str, str, str | None], Usage] = field(default_factory=dict)
    """By a node's path, agent and model."""
    saved: Usage = field(default_factory=Usage)
    """What its reused results once cost."""
    budget: Budget | None = None
    has_processes: bool = False
    root: Scope = field(init=False)
    instances: dict[str, Instance] = field(default_factory=dict)
    size: int = 0
    """How many instances it has had, or has promised to its fan-outs."""
    kept: dict[str, Push] = field(default_factory=dict)
    """Pushes for addresses that do not exist yet."""
    talks: dict[tuple[object, ...], SessionSlot] = field(default_factory=dict)
    """The conversations that some node continues."""
    hub_position: str | None = None
    """Where the hub stood as it started, if it waits for events."""
    taken: dict[tuple[object, ...], dict[str, None]] = field(default_factory=dict)
    """The positions of the events that each `wait` has taken."""
    attempts: dict[str, Attempt] = field(default_factory=dict)
    """Those that have not ended, by id."""
    errands: dict[str, HookRun] = field(default_factory=dict)
    """The hooks that have not ended, by id."""
    is_held: bool = False
    """Its `before_run` hook has not yet let it begin."""
    ending: Event | None = None
    """How it will end, once its `after_run` hook has."""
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
    owner: Attempt | None = None
    """That of its `flow` node."""
    nodes: dict[str, Instance] = field(default_factory=dict)
    unsettled: int = 0
    """Nodes that have not ended, or whose edges are not all decided."""
    crashed: Instance | None = None
    """The first node whose failure nothing handled."""
    halt: Failure | None = None

    @property
    def node(self) -> Instance | None:
        return self.owner.instance if self.owner else None

    @property
    def inline_in(self) -> Instance | None:
        """The `flow` node whose names it shares."""
        return self.node if self.graph.inline else None

    def nearest(self, label: str) -> Instance | None:
        """The node that a label means here."""
        outer = self.inline_in
        return self.nodes.get(label) or (outer.scope.nearest(label) if outer else None)


@dataclass(eq=False, slots=True)
class SessionSlot:
    session: Session
    holder: Attempt | None = None
    """The latest attempt to have resumed it."""


@dataclass(eq=False, slots=True)
class Repetition:
    """The items or the rounds of an instance."""

    size: int | None
    """How many items there are, or how many rounds there may be."""
    values: list[Json]
    members: list[Instance] = field(default_factory=list)
    """Those that have been opened."""
    ended: int = 0
    failed: int = 0


@dataclass(eq=False, slots=True)
class Instance:
    """A node, or an item or a round of one, at one address."""

    scope: Scope
    step: Step
    address: str
    layer: Layer
    rank: tuple[int, ...]
    """The indexes of the items that it is in. Lower ones get slots first, so that items finish one after another."""
    parent: Instance | None = None
    """What it is an item or a round of. Only an instance without one has edges."""
    number: int = 0
    repetition: Repetition | None = None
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
    excused: int = 0
    """How many of them were lost with the machine, and do not count against `retry`."""
    attempt: Attempt | None = None
    attempt_id: AttemptId | None = None
    """That of its latest attempt, ended or not."""
    worker: str | None = None
    """Where that attempt ran, if not here."""
    headless: bool = False
    """Its latest agent printed events, and drew no screen."""
    push: Push | None = None
    answer: Answer | None = None
    worktree: Json = None
    """Its own, once that is made."""
    ending: Event | None = None
    """How it will end, once its worktree is committed."""
    inner: Scope | None = None
    """For a `flow` node, the scope of its latest attempt."""
    halt: Failure | None = None
    started_at: float | None = None
    ended_at: float | None = None
    result: Json = None
    error: Failure | None = None
    reason: str | None = None
    """Why it was skipped, or why it was not reused."""
    in_transit: int = 0
    """Its outgoing edges that are with the OutputBus."""
    usage: Usage | None = None
    session: Session | None = None
    recalled: bool = False
    """Its result was looked for elsewhere, and not found."""
    cache_key: str | None = None
    source: Object | None = None
    """Where its result came from, if not from its own work."""
    saved: Usage | None = None
    fresh: bool = False
    """It, or something inside it, was worked out or set in this run."""
    stale: str | None = None
    """The address of something upstream that is fresh, which keeps a fork from reusing this."""

    @property
    def ended(self) -> bool:
        return self.ended_at is not None

    @property
    def lane(self) -> Lane:
        if self.lacks_worktree:
            return "process"
        return self.step.traits.lane if self.layer is Layer.WORK else "free"

    @property
    def lacks_worktree(self) -> bool:
        is_round = self.parent is not None and self.parent.layer is Layer.ROUNDS
        return bool(self.step.policy.worktree and not (self.worktree or is_round or self.layer is Layer.ITEMS))

    @property
    def within(self) -> Json:
        """The worktree that it works in."""
        return self.worktree or (self.above.within if self.above else None)

    @property
    def members(self) -> list[Instance]:
        return self.repetition.members if self.repetition else []

    @property
    def size(self) -> int | None:
        return self.repetition.size if self.repetition else None

    @property
    def children(self) -> Collection[Instance]:
        return self.inner.nodes.values() if self.inner else self.members

    @property
    def path(self) -> str:
        """Its address without the numbers."""
        return f"{self.scope.node.path}/{self.step.label}" if self.scope.node else self.step.label

    @property
    def above(self) -> Instance | None:
        return self.parent or self.scope.node

    def event(self, kind: EventType, value: Json = None, error: Failure | None = None, **facts: Json) -> Event:
        return Event(kind, self.address, self.step.id, self.tries or None, value, error, facts)


@dataclass(eq=False, slots=True)
class Attempt:
    """One try at an instance's work. After a push it outlives the instance, until its process is gone."""

    instance: Instance
    id: AttemptId
    number: int
    started_at: float
    keeper: str | None
    lane: Lane | None
    """The lane whose slot it holds."""
    task: Literal["work", "open", "commit"] = "work"
    """The instance's own work, or the making or the committing of its worktree."""
    session: Session | None = None
    talk: SessionSlot | None = None
    turns: dict[int, bool] = field(default_factory=dict)
    """For each of its agent's turns that has ended, whether there was a push by then."""
    spent: dict[int, Usage] = field(default_factory=dict)
    pushed_at: float | None = None
    """When the agent that is running now made its push."""
    sent: bool = False
    """Temporal has it, so it goes on whatever becomes of this machine."""
    taken_at: float | None = None
    """When a worker took it."""
    excused: bool = False
    heard_at: float | None = None
    waiting: bool = False
    question: Json = None
    """What it says that it is waiting for."""
    inquiry: Inquiry | None = None
    answers: dict[str, Answer] = field(default_factory=dict)
    """To its agent's questions, by key."""
    waited: float = 0.0
    """How long those were open, which does not count against its `timeout`."""
    latest: str | None = None
    """The last line of its progress."""
    wakes_at: float | None = None
    cursor: Json = None
    """How far into its output the journal's progress entries have come."""
    halt: Failure | None = None
    ended: bool = False

    @property
    def asks(self) -> bool:
        """Whether its `question` is one that is before a person."""
        if self.inquiry:
            return not (self.halt or self.instance.ended)
        return self.waiting and self.instance.step.traits.asks

    @property
    def is_remote(self) -> bool:
        return self.task == "work" and self.instance.step.policy.runs_on is not None

    @property
    def is_queued(self) -> bool:
        return self.is_remote and self.taken_at is None

    def event(self, kind: EventType, value: Json = None, error: Failure | None = None, **facts: Json) -> Event:
        notes: Object = {"attempt_id": self.id, **facts}
        return Event(kind, self.instance.address, self.instance.step.id, self.number, value, error, notes)


@dataclass(eq=False, slots=True)
class HookRun:
    """One run of a hook. To the keeper it is an attempt."""

    run: Run
    id: AttemptId
    hook: HookName
    cause: Event
    keeper: str | None
    halt: Failure | None = None


Subject: TypeAlias = Run | Scope | Instance | Attempt | HookRun
