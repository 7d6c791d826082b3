"""Jinja's filters and tests, changed so that they refuse what is missing, give lists, and print JSON."""

import json
from collections.abc import Callable, Iterable, Iterator, MappingView
from functools import partial, wraps
from typing import Any

from jinja2 import Environment, StrictUndefined, TemplateRuntimeError, Undefined, filters, pass_environment, tests
from jinja2.utils import missing

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, as_text
from foxflow.transforms.templates.jinja.programs import programs
from foxflow.transforms.templates.program import missing_message
from foxflow.transforms.wording import describe_type

_MISSING_ERROR: Any = partial(FoxflowError, "EPARSE")


class Missing(StrictUndefined):
    """A name or field that is not there. The message is put together only if it is used unguarded."""

    _owner = "(…)"

    @classmethod
    def within(cls, owner: str, container: object, key: Any) -> "Missing":
        absent = cls(obj=container, name=key, exc=_MISSING_ERROR)
        absent._owner = owner
        return absent

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint or self._undefined_obj is missing or self._undefined_name is None:
            return super()._undefined_message
        return missing_message(self._owner, self._undefined_obj, self._undefined_name)

    __repr__ = __index__ = StrictUndefined._fail_with_undefined_error


def _require(value: object) -> None:
    """Raise `EPARSE` if the value is missing."""
    if isinstance(value, Missing):
        value._fail_with_undefined_error()


def to_json(value: Any) -> Json:
    """Return a value in JSON's types, and no subclass of them."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Undefined):
        return str(value)  # raises if missing, and is empty for an `if` without an `else`
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dict):
        return {to_text(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | MappingView) or (isinstance(value, Iterator) and not callable(value)):
        return [to_json(item) for item in value]  # type: ignore[union-attr]
    raise TemplateRuntimeError(f"{describe_type(value)} is not a JSON value")


def to_text(value: Any) -> str:
    """Return a value as a template prints it."""
    return as_text(to_json(value))


GUARD_FILTERS = ("default", "d")
GUARD_TESTS = ("defined", "undefined")

_ON_TEXT = (
    *("capitalize", "center", "e", "escape", "forceescape", "indent", "lower", "replace", "safe", "string"),
    *("striptags", "title", "trim", "truncate", "upper", "urlize", "wordcount", "wordwrap"),
)

Function = Callable[..., Any]


def _tojson(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_json(value), ensure_ascii=False, allow_nan=False, indent=indent)


@pass_environment
def _join(environment: Environment, value: Iterable[Any], d: str = "", attribute: str | int | None = None) -> str:
    return to_text(d).join(map(to_text, map(filters.make_attrgetter(environment, attribute), value)))


def _format(value: Any, *args: Any, **kwargs: Any) -> str:
    def operand(item: Any) -> Any:
        return item if type(item) in (int, float) else to_text(item)

    return to_text(value) % ({key: operand(item) for key, item in kwargs.items()} or tuple(map(operand, args)))


def _on_text(function: Function) -> Function:
    """Wrap a text filter, so that it takes any value as it would be printed."""
    subject = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        # `str` drops the mark of safe HTML, under which `+` would escape its other operand.
        result = function(*args[:subject], to_text(args[subject]), *args[subject + 1 :], **kwargs)
        return str(result) if isinstance(result, str) else result

    return call


def _strict(function: Function) -> Function:
    """Wrap a filter or a test, so that it refuses missing arguments and returns no generator."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        for argument in (*args, *kwargs.values()):
            _require(argument)
        result = function(*args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result

    return call


def _strict_except(guards: tuple[str, ...], functions: dict[str, Any]) -> dict[str, Any]:
    return {name: function if name in guards else _strict(function) for name, function in functions.items()}


_JINJA_FILTERS: dict[str, Any] = filters.FILTERS
_CHANGED = {name: _on_text(_JINJA_FILTERS[name]) for name in _ON_TEXT} | {
    "tojson": _tojson,
    "join": _join,
    "format": _format,
}

FILTERS = _strict_except(GUARD_FILTERS, _JINJA_FILTERS | _CHANGED | {"programs": _on_text(programs)})
TESTS = _strict_except(GUARD_TESTS, tests.TESTS)
