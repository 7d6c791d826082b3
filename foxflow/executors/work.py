"""One attempt, as its executor sees it."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from foxflow.bus.hubs.hub import Hub
from foxflow.executors.keeper.link import KeeperLink
from foxflow.model.config import Config
from foxflow.model.hub import HubSettings
from foxflow.model.language import KeyPath
from foxflow.model.policy import Policy
from foxflow.model.secrets import Mask
from foxflow.model.session import Session
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True)
class Surroundings:
    """What all the attempts of a run share."""

    run_id: str
    workspace: Workspace
    project: str
    """Where skills and roles are looked up: the workspace, or on a worker its checkout of the run's commit."""
    config: Config
    evaluator: Evaluator
    keeper: KeeperLink
    committed: Callable[[], Awaitable[None]]
    """Awaited before any effect, so that nothing leaves before its cause is on disk."""
    mask: Mask
    env: dict[str, str]
    """The run's environment. It is replaced when a run that lost it is resumed."""
    hubs: Callable[[HubSettings, Mapping[str, str]], AbstractAsyncContextManager[Hub]]


class Ledger(Protocol):
    """What an attempt can ask of the journal, and tell it."""

    @property
    def cursor(self) -> Json:
        """That of the last progress entry, so that none is reported twice after a crash."""

    @property
    def session(self) -> Session | None:
        """The conversation that it continues."""

    @property
    def has_pushed(self) -> bool:
        """Whether the agent that is running now has."""

    def report(self, progress: Object, cursor: Json) -> None: ...

    def end_turn(self, turns: int) -> bool:
        """Whether there was a push by the time that this many processes had run. After a crash it says the same."""

    def spend(self, turn: int, agent: str, model: str | None, usage: Usage) -> None:
        """All that this turn has used so far."""

    async def push(self, value: Json) -> Object: ...

    async def ask(self, key: str, question: Object) -> Object:
        """Put `{prompt, schema}` to a person, and give `{approved, comment, value}` once that is on disk.

        A key is asked once in an attempt, however often this is called or canceled. Raises if the question is unsound.
        """

    def withdraw(self, key: str) -> None:
        """Take a question away, if it is open."""


@dataclass(slots=True)
class Work:
    run: Surroundings
    ledger: Ledger
    attempt_id: str
    keeper_instance: str | None
    address: str
    root: str
    """The worktree that it is in, else the workspace."""
    data: Json
    policy: Policy
    names: Object
    reads: Mapping[str, list[KeyPath]]
    turns_taken: int = 0
    """How many processes the attempt has run before its own work."""
    facts: Object = field(default_factory=dict)
    """Notes to journal with the outcome, whatever it is."""

    @property
    def prompt_has_data(self) -> bool:
        """Whether the `prompt` shows the node's data itself, under any of its names."""
        for_each = self.policy.for_each
        names = ("data", "item", for_each.as_) if for_each else ("data",)
        return any(name[0] in names for name in self.reads.get("prompt", ()))
