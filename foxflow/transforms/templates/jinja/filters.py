"""Jinja's filters and tests, changed so that they refuse what is missing, give lists, and print JSON."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any

from jinja2 import Environment, filters, pass_environment, tests

from foxflow.transforms.templates.jinja.values import plain, printed, require

GUARD_FILTERS = ("default", "d")
GUARD_TESTS = ("defined", "undefined")

_ON_TEXT = (
    *("capitalize", "center", "e", "escape", "forceescape", "indent", "lower", "replace", "safe", "string"),
    *("striptags", "title", "trim", "truncate", "upper", "urlize", "wordcount", "wordwrap"),
)

Function = Callable[..., Any]


def _tojson(value: Any, indent: int | None = None) -> str:
    return json.dumps(plain(value), ensure_ascii=False, allow_nan=False, indent=indent)


@pass_environment
def _join(environment: Environment, value: Iterable[Any], d: str = "", attribute: str | int | None = None) -> str:
    return printed(d).join(map(printed, map(filters.make_attrgetter(environment, attribute), value)))


def _format(value: Any, *args: Any, **kwargs: Any) -> str:
    def operand(item: Any) -> Any:
        return item if type(item) in (int, float) else printed(item)

    return printed(value) % ({key: operand(item) for key, item in kwargs.items()} or tuple(map(operand, args)))


def _on_text(function: Function) -> Function:
    subject = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        # `str` drops the mark of safe HTML, under which `+` would escape its other operand.
        result = function(*args[:subject], printed(args[subject]), *args[subject + 1 :], **kwargs)
        return str(result) if isinstance(result, str) else result

    return call


def _strict(function: Function) -> Function:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        for argument in (*args, *kwargs.values()):
            require(argument)
        result = function(*args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result

    return call


def _strict_except(guards: tuple[str, ...], functions: dict[str, Any]) -> dict[str, Any]:
    return {name: function if name in guards else _strict(function) for name, function in functions.items()}


_STOCK: dict[str, Any] = filters.FILTERS
_CHANGED = {name: _on_text(_STOCK[name]) for name in _ON_TEXT} | {"tojson": _tojson, "join": _join, "format": _format}

FILTERS = _strict_except(GUARD_FILTERS, _STOCK | _CHANGED)
TESTS = _strict_except(GUARD_TESTS, tests.TESTS)
