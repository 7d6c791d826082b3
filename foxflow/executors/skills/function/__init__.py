"""Python functions as skills: marking one, and naming it so that another process can find it."""

import inspect
import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from foxflow.model.errors import FoxflowError

F = TypeVar("F", bound=Callable[..., Any])

IMPORTING: ContextVar[str | None] = ContextVar("importing", default=None)
"""The skill whose module this process is importing."""

_MARK = "__foxflow_skill__"


def skill(function: F) -> F:
    """Let flows call this function, in a process of its own, with arguments checked against its annotations.

    It stays an ordinary function for callers in Python.
    """
    setattr(function, _MARK, True)
    return function


def is_skill(value: object) -> bool:
    return callable(value) and hasattr(value, _MARK)


def reference_to(function: Callable[..., Any]) -> str:
    """Return `FILE:NAME` for a skill. A module's name would not do: the daemon has another `sys.path`."""
    name = function.__qualname__
    if not is_skill(function):
        raise FoxflowError("EARG", f"{name} is not a skill; put @foxflow.skill above it")
    file = inspect.unwrap(function).__globals__.get("__file__")
    if not name.isidentifier() or not file or not os.path.isfile(file):
        raise FoxflowError("EARG", f"another process cannot import {name}; define it at the top level of a .py file")
    return f"{os.path.abspath(file)}:{name}"


def command_for(reference: str) -> list[str]:
    """Return the argv that calls `FILE.py:NAME` or `MODULE:NAME`."""
    return [sys.executable, "-P", "-m", __name__, reference]


def ensure_not_importing() -> None:
    """Raise if a flow is being started while a skill's module is imported.

    A script that starts its flow whenever it is imported would be started again by its own skill, for ever.
    """
    if reference := IMPORTING.get():
        remedy = 'put that under `if __name__ == "__main__":`'
        raise FoxflowError("ESTATE", f"importing the skill {reference} starts a flow; {remedy}")
