"""The functions of Go templates, on JSON values."""

import operator
import re
from collections.abc import Callable
from functools import partial

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, as_text, encode
from foxflow.transforms.templates.go.lexer import syntax_error
from foxflow.transforms.wording import describe_type, excerpt

_VERB = re.compile(r"%(?P<flags>[-+ #0]*\d*(?:\.\d*)?)(?P<verb>.?)", re.DOTALL)


def _index(value: Json, *keys: Json) -> Json:
    """Look up a path. As in Go, a key that an object lacks gives null, so this asks for an optional field."""
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str):
            value = value.get(key)
        elif isinstance(value, list) and type(key) is int and 0 <= key < len(value):
            value = value[key]
        else:
            raise FoxflowError("EPARSE", f"index: there is no {excerpt(key)} in {excerpt(value)}")
    return value


def _len(value: Json) -> int:
    if not isinstance(value, str | list | dict):
        raise FoxflowError("EPARSE", f"len: {describe_type(value)} has no length")
    return len(value)


def _eq(left: Json, *others: Json) -> bool:
    return any(describe_type(left) == describe_type(right) and left == right for right in others)


def _ordered(compare: Callable[[Json, Json], bool], left: Json, right: Json) -> bool:
    if describe_type(left) != describe_type(right) or type(left) not in (str, int, float):
        raise FoxflowError(
            "EPARSE", f"{compare.__name__}: cannot compare {describe_type(left)} with {describe_type(right)}"
        )
    return compare(left, right)


def _printf(layout: Json, *values: Json) -> str:
    text = as_text(layout)
    if (wanted := sum(match["verb"] != "%" for match in _VERB.finditer(text))) != len(values):
        raise FoxflowError("EPARSE", f"printf: {excerpt(text)} has places for {wanted}, and was given {len(values)}")
    remaining = iter(values)
    return _VERB.sub(lambda match: "%" if match["verb"] == "%" else _formatted(match, next(remaining)), text)


def _formatted(match: re.Match[str], value: Json) -> str:
    flags, verb = match.groups()
    is_number = type(value) in (int, float)
    if verb in ("s", "v") or (verb == "t" and isinstance(value, bool)):
        return f"%{flags}s" % as_text(value)
    if verb == "q":
        return f"%{flags}s" % encode(as_text(value))
    if is_number and verb in ("e", "E", "f", "F", "g", "G"):
        return str(match[0] % value)
    if is_number and verb in ("c", "d", "o", "x", "X") and value == int(value):
        return match[0] % int(value)
    raise FoxflowError("EPARSE", f"printf: {match[0]} cannot print {excerpt(value)}")


FUNCTIONS: dict[str, Callable[..., Json]] = {
    "index": _index,
    "len": _len,
    "printf": _printf,
    "not": operator.not_,
    "eq": _eq,
    "ne": lambda left, right: not _eq(left, right),
    **{name: partial(_ordered, getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
}
FUNCTION_NAMES = (*FUNCTIONS, "and", "or")
"""`and` and `or` stop early, so they are the interpreter's."""

_EXACTLY = {"len": 1, "not": 1, "ne": 2, "lt": 2, "le": 2, "gt": 2, "ge": 2}


def check_arity(function: str, count: int) -> None:
    """Raise unless the function takes this many arguments."""
    least = _EXACTLY.get(function, 2 if function == "eq" else 1)
    if not least <= count <= _EXACTLY.get(function, count):
        bound = "exactly" if function in _EXACTLY else "at least"
        raise syntax_error(f"{function} takes {bound} {least} argument{'s' * (least > 1)}, not {count}")
