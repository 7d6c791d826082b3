"""The interface to a known CLI: how to start a turn, and what its events mean."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeAlias

from foxflow.model.config import Config, Level
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object

PUSH_PREFIX = "foxflow flow output"


@dataclass(frozen=True)
class Turn:
    """One run of the CLI."""

    model: str | None
    permissions: Level
    allow: Sequence[str]
    """Prefixes of the commands that it may run at any level. The push command is the first."""
    session: str | None
    """The conversation to resume."""
    spent: Usage
    """What that conversation has used so far, for a CLI that reports running totals."""
    cwd: str
    env: Mapping[str, str]
    directory: str
    """Where `Launch.files` are put."""
    mailbox: str
    """The directory that a `sandboxed` CLI has to be able to write to."""
    pushes: bool = False
    """The node waits for a push."""
    schema: Object | bool | None = None
    """What that push has to satisfy."""
    controls: Object = field(default_factory=dict)
    """The node's keys for a `controlled` CLI."""
    config: Config = field(default_factory=Config)
    secrets: Sequence[str] = ()
    """The variables that the flow declares secret."""
    project: str | None = None
    """Where skills and roles are looked up."""


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    """What follows the program's name."""
    files: dict[str, str] = field(default_factory=dict)
    """One that opens with `#!` is made executable."""
    env: dict[str, str] = field(default_factory=dict)


class Began(NamedTuple):
    session: str
    model: str | None = None


class Said(NamedTuple):
    """A whole message of the agent's. The last one is its final message."""

    text: str


class Called(NamedTuple):
    tool: str
    input: Json


class Denied(NamedTuple):
    """The level did not permit this command, or, where there is none, this tool."""

    tool: str
    command: str | None = None


class Retrying(NamedTuple):
    """A request to the model failed, and the CLI will send it again."""

    reason: str
    status: int | None = None


class Spent(NamedTuple):
    """More usage, on top of what this turn has reported before."""

    usage: Usage


class Failed(NamedTuple):
    """The turn failed, whatever the exit status will be."""

    reason: str
    status: int | None = None


class Asked(NamedTuple):
    """A question for a person. Once it is answered, a line is typed into the agent's terminal.

    The agent then finds `{approved, comment, value}` in `answer-KEY.json`, in the turn's `directory`.
    """

    key: str
    """Letters, digits, `_` and `-`, and unique in the turn."""
    prompt: str
    schema: Object | bool | None = None
    """Asks for a value, in place of a yes."""


Note: TypeAlias = Began | Said | Called | Denied | Retrying | Spent | Failed | Asked


class Adapter(ABC):
    """One is made for each turn, so it may keep what it needs between events."""

    program: ClassVar[str]
    package: ClassVar[str | None] = None
    """Its name on npm."""
    resumes: ClassVar[bool] = True
    sandboxed: ClassVar[bool] = False
    """Its commands may be refused the socket, so it gets a mailbox."""
    controlled: ClassVar[bool] = False
    """It heeds every one of the `Controls`. A node that gives any to another CLI is refused."""
    has_default_model: ClassVar[bool] = True

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._counted = turn.spent

    @classmethod
    def command(cls) -> list[str]:
        return [cls.program]

    @classmethod
    def lack(cls) -> str | None:
        """What it needs besides its program and does not have, and how to get that."""
        return None

    @classmethod
    def objection(cls, permissions: Level, allow: Sequence[str]) -> str | None:
        """Why it cannot hold an agent to this, and what to do instead. `allow` is the user's own list."""
        return None

    @classmethod
    def objection_to_user(cls, permissions: Level) -> str | None:
        """Why it will not start at this level as the user that foxflow runs as, and what to do instead."""
        return None

    @abstractmethod
    def headless(self) -> Launch:
        """The prompt is a file on stdin, and it prints JSON lines on a terminal."""

    @abstractmethod
    def interactive(self, prompt: str) -> Launch:
        """Its own interface, which opens on the prompt."""

    @abstractmethod
    def read(self, event: Object) -> Iterable[Note]: ...

    def read_text(self, line: str) -> Iterable[Note]:
        """What a line that is not JSON means. One that means nothing is shown as it is."""
        return ()

    def finish(self) -> Iterable[Note]:
        """What is left to tell once the output has ended."""
        return ()

    def spent_in_all(self, total: Usage) -> Spent:
        """What is new in a running total for the whole conversation. Its `unpriced` is this turn's own."""
        new = Usage._make(max(count, 0) for count in total.minus(self._counted))
        self._counted = total
        return Spent(new._replace(unpriced=total.unpriced))
