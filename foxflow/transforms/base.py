"""What a transform is, and the evaluator jobs that apply one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar, NamedTuple

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings
from foxflow.model.values import Json, check_limits

_CHAIN_TIME = 0.02


class TransformContext(NamedTuple):
    """What a transform may use besides its data."""

    root: str
    """The directory that files are written under."""
    env: Mapping[str, str]
    """The run's environment. It is empty unless one of the transform's settings refers to `env`."""


class Transform(Settings, ABC):
    """The base of every transform: a frozen dataclass of its settings, with `apply`."""

    pure: ClassVar[bool] = True
    """A pure transform may go on an edge, and may run before its cause is on disk."""

    @abstractmethod
    def apply(self, data: Json, context: TransformContext) -> Json:
        """Return the result, or raise `FoxflowError`. It runs in an evaluator, with the settings rendered."""

    def preflight(self, root: str) -> None:
        """Raise for settings that could never work. Called when they are added, if they hold no template."""


def apply_transform(transform: Transform, data: Json, root: str, env: Mapping[str, str], size: int, depth: int) -> Json:
    """Apply a transform, and check its result against the limits on size and depth."""
    result = transform.apply(data, TransformContext(root, env))
    return check_limits(result, "the transform's result", size=size, depth=depth)


def apply_chain(transforms: list[Transform], data: Json, root: str, size: int, depth: int) -> list[Json]:
    """Apply each transform to the last one's result. Returns the results that are soon done, up to a failure."""
    results, until = [], time.monotonic() + _CHAIN_TIME
    with suppress(FoxflowError):
        for transform in transforms:
            results.append(data := apply_transform(transform, data, root, {}, size, depth))
            if time.monotonic() > until:
                break
    return results
