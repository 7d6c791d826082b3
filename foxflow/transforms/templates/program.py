"""What a template compiles to in either syntax, and how the two speak of what is missing."""

from collections.abc import Callable
from typing import NamedTuple

from foxflow.model.errors import suggest
from foxflow.model.language import Reference
from foxflow.model.values import Json, Object
from foxflow.transforms.wording import kind_of, spelled


class Program(NamedTuple):
    evaluate: Callable[[Object], Json]
    references: list[Reference]
    typed: bool
    """It gives one expression's value as it is, rather than text."""


def absence(owner: str, container: object, key: str | int) -> str:
    """Say that `key` is missing from `container`, which the template calls `owner`."""
    message = f"{spelled(owner, (key,)) if owner else key} is missing"
    if isinstance(container, dict):
        return message + suggest(str(key), map(str, container))
    if isinstance(container, list) and isinstance(key, int):
        return f"{message}: {owner} has a length of {len(container)}"
    return f"{message}: {owner} is {kind_of(container)}"
