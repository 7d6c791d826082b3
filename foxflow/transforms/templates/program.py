"""What a template compiles to in either syntax, and how the two report trouble."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import Reference
from foxflow.model.values import Json, Object
from foxflow.transforms.wording import kind_of, shortened, spelled


class Program(NamedTuple):
    evaluate: Callable[[Object], Json]
    references: list[Reference]
    typed: bool
    """It gives one expression's value as it is, rather than text."""


@contextmanager
def reported() -> Iterator[None]:
    """A template is its author's code, so whatever it raises, a division by zero say, is an error in the template."""
    try:
        yield
    except (FoxflowError, MemoryError):
        raise
    except RecursionError:
        raise FoxflowError("EPARSE", "the template nests or recurses too deeply") from None
    except Exception as error:
        raise FoxflowError("EPARSE", shortened(str(error) or type(error).__name__, 500)) from None


def absence(owner: str, container: object, key: str | int) -> str:
    """Say that `key` is missing from `container`, which the template calls `owner`."""
    message = f"{spelled(owner, (key,)) if owner else key} is missing"
    if isinstance(container, dict):
        return message + suggest(str(key), map(str, container))
    if isinstance(container, list) and isinstance(key, int):
        return f"{message}: {owner} has a length of {len(container)}"
    return f"{message}: {owner} is {kind_of(container)}"
