"""What every transform is: its settings, as a frozen dataclass, and `apply`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from foxflow.model.language import Settings
from foxflow.model.values import Json


class TransformContext(NamedTuple):
    root: str
    """The directory that files are written under."""
    env: Mapping[str, str]
    """The run's environment. It is empty unless one of the transform's settings refers to `env`."""


class Transform(Settings, ABC):
    pure: ClassVar[bool] = True
    """A pure transform may go on an edge, and may run before its cause is on disk."""

    @abstractmethod
    def apply(self, data: Json, context: TransformContext) -> Json:
        """Runs in an evaluator process, with the settings already rendered. Raises `FoxflowError`."""

    def preflight(self, root: str) -> None:
        """Raise for settings that could never work. Called when they are added, if they hold no template."""
