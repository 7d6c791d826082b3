"""The small languages that settings are written in.

A setting declares its language once, as `Annotated[str, Language.JQ]`. Checking and rendering both follow from that.
This module is free of pydantic, so that evaluator processes stay small.
"""

from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, TypeAlias

from foxflow.model.values import Json

KeyPath: TypeAlias = tuple[str | int, ...]


class Language(Enum):
    """How a setting's value is checked and evaluated."""

    VALUE = auto()
    """The default. Each string inside is a template, and one that is exactly one `{{ … }}` keeps its JSON type."""
    TEXT = auto()
    """Each string inside is a template that gives text."""
    EXPRESSION = auto()
    JQ = auto()
    REGEX = auto()
    SCHEMA = auto()
    LITERAL = auto()


class Settings:
    """The base of the frozen dataclasses that describe a node's, a transform's or a file's keys."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "coerce_numbers_to_str": True}


class Snippet(NamedTuple):
    """One setting's source, and where it stands in its node."""

    path: KeyPath
    language: Language
    source: Json


class Reference(NamedTuple):
    """A name that a snippet reads, as far as it is spelled out: `nodes.a.data[i]` is `("nodes", "a", "data")`."""

    at: KeyPath
    name: KeyPath
    guarded: bool
    """It stands under `default` or `is defined`."""
    hint: str = ""
    """A better spelling, where the source suggests one: `nodes['code-review']` for `nodes.code-review`."""


class Inspection(NamedTuple):
    """What inspecting a snippet found. Paths lead from the node to the very string at fault."""

    faults: list[tuple[KeyPath, str]]
    references: list[Reference]


def has_template(value: Json) -> bool:
    """Say whether rendering could change this value."""
    if isinstance(value, str):
        return "{{" in value or "{%" in value
    if isinstance(value, dict):
        return any(map(has_template, value.values()))
    return isinstance(value, list) and any(map(has_template, value))


def dotted(path: KeyPath) -> str:
    """Return a path as messages show it: `run[2]`, `env.NAME`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")
