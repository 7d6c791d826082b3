"""The dialogue that answers a gate. It does no I/O: it yields prompts, and is sent the lines that are typed.

It reads each field as its type. Whether the whole answer meets the schema is for the daemon to say.
"""

import math
from collections.abc import Callable, Generator
from functools import partial
from typing import NamedTuple, TypeAlias

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object, as_text, parse


class Prompt(NamedTuple):
    """One question of a dialogue."""

    label: str
    hint: str
    description: str = ""
    error: str = ""
    """What was wrong with the line before."""


Dialogue: TypeAlias = Generator[Prompt, str, Json]
Reader: TypeAlias = Callable[[str], Json]
"""Reads a line as a value, or raises `ValueError` with a message for the person."""

_OMITTED = object()
_BOOLEANS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


def dialogue(schema: Json) -> Dialogue:
    """Ask for a gate's answer, and return the parameters of `flow.answer`. Enter alone never approves."""
    verdict = Prompt("Approve?", "y/n") if schema is None else Prompt("Answer?", "y to fill in, n to reject")
    approved = yield from _ask(verdict, _boolean)
    answer: Object = {"approve" if approved else "reject": True}
    if approved and schema is not None:
        answer["data"] = yield from _value("", schema, required=True)
    comment = yield Prompt("Comment", "optional")
    return answer | {"comment": comment.strip() or None}


def _value(name: str, schema: Json, *, required: bool) -> Dialogue:
    schema = schema if isinstance(schema, dict) else {}
    if required and schema.get("properties") and "default" not in schema:
        return (yield from _fields(name, schema))
    hint, read = _reader(schema)
    fallback = schema.get("default", _OMITTED)
    leave = f", default {as_text(fallback)}" if "default" in schema else "" if required else ", optional"
    prompt = Prompt(name or "answer", hint + leave, as_text(schema.get("description") or schema.get("title") or ""))
    if _lists_text(schema):
        items = yield from _lines(prompt._replace(hint=f"one a line, Enter ends{leave}"))
        return items or (fallback if leave else [])
    return (yield from _ask(prompt, lambda line: fallback if leave and not line.strip() else read(line)))


def _fields(name: str, schema: Object) -> Dialogue:
    required, fields = schema.get("required", ()), {}
    for key in dict.fromkeys([*schema["properties"], *required]):
        path = f"{name}.{key}" if name else key
        value = yield from _value(path, schema["properties"].get(key), required=key in required)
        if value is not _OMITTED:
            fields[key] = value
    return fields


def _lines(prompt: Prompt) -> Dialogue:
    items: list[str] = []
    while (line := (yield prompt._replace(label=f"{prompt.label}[{len(items)}]"))).strip():
        items.append(line)
    return items


def _ask(prompt: Prompt, read: Reader) -> Dialogue:
    while True:
        line = yield prompt
        try:
            return read(line)
        except ValueError as error:
            prompt = prompt._replace(error=str(error))


def _lists_text(schema: Object) -> bool:
    items = schema.get("items")
    return schema.get("type") == "array" and isinstance(items, dict) and items.get("type") == "string"


def _reader(schema: Object) -> tuple[str, Reader]:
    """Return the hint for a field, and the function that reads a line as its type."""
    match schema:
        case {"enum": choices}:
            return "/".join(map(as_text, choices)), partial(_choice, choices)
        case {"type": "string"}:
            return "text", _text
        case {"type": "boolean"}:
            return "y/n", _boolean
        case {"type": "integer"}:
            return "whole number", _integer
        case {"type": "number"}:
            return "number", _number
    return "JSON", _json


def _choice(choices: list[Json], line: str) -> Json:
    """Return the choice that a line names, in full or by a beginning that only one of them has."""
    typed = line.strip()
    exact = [each for each in choices if as_text(each) == typed]
    begun = [each for each in choices if typed and as_text(each).casefold().startswith(typed.casefold())]
    if not exact and len(begun) != 1:
        raise ValueError(f"choose from {', '.join(map(as_text, choices))}")
    return (exact or begun)[0]


def _text(line: str) -> str:
    if not line.strip():
        raise ValueError("this is required")
    return line


def _boolean(line: str) -> bool:
    if (verdict := _BOOLEANS.get(line.strip().lower())) is None:
        raise ValueError("type y or n")
    return verdict


def _integer(line: str) -> int:
    try:
        return int(line)
    except ValueError:
        raise ValueError("type a whole number") from None


def _number(line: str) -> float:
    try:
        number = int(line) if line.strip().lstrip("+-").isdecimal() else float(line)
    except ValueError:
        raise ValueError("type a number") from None
    if isinstance(number, float) and not math.isfinite(number):
        raise ValueError("type a finite number")
    return number


def _json(line: str) -> Json:
    try:
        return parse(line, "this")
    except FoxflowError as error:
        raise ValueError(error.message) from None
