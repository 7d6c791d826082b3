"""What a kind of node is. Retry, timeouts and schema checks are the engine's, once, for every kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from foxflow.executors.context import AttemptContext
from foxflow.model.config import Config
from foxflow.model.outcome import Waiting
from foxflow.model.policy import Policy
from foxflow.model.settings import Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object

S = TypeVar("S")


@dataclass(frozen=True)
class PlanContext:
    """Where a flow is being checked."""

    workspace: Path
    config: Config
    env: Mapping[str, str]
    starting: bool = False
    """A run is about to start, so the programs that it needs must be installed."""
    is_mocked: Callable[[str], bool] = lambda label: False
    """Whether a node's agent is not needed after all."""


class NodeSpec(ABC, Generic[S]):
    """A kind's keys, and how they are checked."""

    settings_types: tuple[type, ...]
    """The dataclasses that its settings may take."""

    def read(self, config: Object) -> tuple[type[S], Object]:
        """The dataclass of this node's settings, and the keys that go into it. Raises `Invalid`."""
        return self.settings_types[0], config

    @abstractmethod
    def traits(self, config: Object, policy: Policy, context: PlanContext) -> Traits: ...

    def is_self_contained(self, config: Object) -> bool:
        """Whether checking it looks at no file, program or variable, so that the verdict holds for later runs."""
        return False

    def resolve(self, config: Object, context: PlanContext) -> Object:
        """The config with whatever is fixed when a run starts, such as the contents of files. Raises `Invalid`."""
        return config

    def review(self, config: Object, context: PlanContext) -> Iterable[Problem]:
        """Problems beyond the types of the settings, which have passed by now."""
        return ()


class NodeKind(NodeSpec[S]):
    reuses_settings = False
    """Whether settings without templates may be loaded once for all runs. A plug-in's may read a file as they load."""

    @abstractmethod
    async def execute(self, settings: S, context: AttemptContext) -> Json | Waiting:
        """Carry out one attempt. Raises `FoxflowError`.

        After a crash this is called again for the same attempt. The processes that it starts are then found again and
        not started twice, provided that it asks for them in the same order.
        """
