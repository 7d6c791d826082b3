"""Checking a skill's input against a dataclass, without the time that pydantic takes to import."""

from dataclasses import MISSING, fields
from types import UnionType
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.values import Json, replace_surrogates

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")

_TYPE_NAMES = {
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    dict: "an object",
    list: "an array",
}


def read_arguments(arguments_type: type[T], data: Json, *, main: str | None = None) -> T:
    """Build the dataclass, or raise `EARG` with every problem. A bare string is `main`, and null is absence."""
    known = {field.name: field for field in fields(arguments_type)}
    if main and isinstance(data, str):
        data = {main: data}
    if not isinstance(data, dict | None):
        raise FoxflowError(
            "EARG", f"the input should be an object of {', '.join(known)}, not {_TYPE_NAMES[type(data)]}"
        )
    data = data or {}
    problems = [f"unknown key {key!r}{suggest(key, known)}" for key in data if key not in known]
    for key, field in known.items():
        value = data.get(key)
        if value is None and field.default is MISSING and field.default_factory is MISSING:
            problems.append(f"{key} is required")
        elif value is not None and field.type is not Json and type(value) not in (types := _types(field.type)):
            expected = " or ".join(dict.fromkeys(_TYPE_NAMES[each] for each in types if each in _TYPE_NAMES))
            problems.append(f"{key} should be {expected}, not {_TYPE_NAMES[type(value)]}")
    if problems:
        raise FoxflowError("EARG", "; ".join(problems))
    given = {key: value for key, value in data.items() if value is not None}
    return arguments_type(
        **{key: replace_surrogates(value) if isinstance(value, str) else value for key, value in given.items()}
    )


def _types(annotation: Any) -> list[type]:
    members = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return [get_origin(member) or member for member in members]
