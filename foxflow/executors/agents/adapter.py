"""The interface to a known CLI: how to start a turn, and what its events mean."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Turn:
    """One run of the CLI. Its prompt is a file on stdin, and it prints JSON lines on a terminal."""

    model: str | None
    directory: str
    """The attempt's own directory, where `Launch.files` are put."""


class Launch(NamedTuple):
    argv: list[str]
    files: dict[str, str]


class Said(NamedTuple):
    """A whole message of the agent's. The last one is its final message."""

    text: str


class Called(NamedTuple):
    tool: str
    input: Json


class Spent(NamedTuple):
    usage: Usage


class Failed(NamedTuple):
    """The turn failed, whatever the exit status will be."""

    reason: str


Note: TypeAlias = Said | Called | Spent | Failed


class Adapter(ABC):
    program: str

    @abstractmethod
    def launch(self, turn: Turn) -> Launch: ...

    @abstractmethod
    def read(self, event: Object) -> Iterable[Note]: ...
