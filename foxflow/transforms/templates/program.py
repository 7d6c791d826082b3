"""What both syntaxes share: the compiled program, and the message for a missing name."""

from collections.abc import Callable
from typing import NamedTuple

from foxflow.model.errors import suggest
from foxflow.model.language import Reference
from foxflow.model.values import Json, Object
from foxflow.transforms.wording import describe_type, format_path


class Program(NamedTuple):
    """A compiled template or expression, and the names that it reads."""

    evaluate: Callable[[Object], Json]
    references: list[Reference]
    typed: bool
    """It gives one expression's value as it is, rather than text."""


def missing_message(owner: str, container: object, key: str | int) -> str:
    """Return the message that `key` is missing from `container`, which the template calls `owner`."""
    message = f"{format_path(owner, (key,)) if owner else key} is missing"
    if isinstance(container, dict):
        return message + suggest(str(key), map(str, container))
    if isinstance(container, list) and isinstance(key, int):
        return f"{message}: {owner} has a length of {len(container)}"
    return f"{message}: {owner} is {describe_type(container)}"
