"""Where Jinja's values and JSON's meet: what is missing, and what a result may be."""

from collections.abc import Iterator, MappingView
from functools import partial
from typing import Any

from jinja2 import StrictUndefined, TemplateRuntimeError, Undefined
from jinja2.utils import missing

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, as_text
from foxflow.transforms.templates.program import absence
from foxflow.transforms.wording import kind_of

_NOT_THERE: Any = partial(FoxflowError, "EPARSE")


class Missing(StrictUndefined):
    """A name or field that is not there. The message is put together only if it is used unguarded."""

    _owner = "(…)"

    @classmethod
    def within(cls, owner: str, container: object, key: Any) -> "Missing":
        absent = cls(obj=container, name=key, exc=_NOT_THERE)
        absent._owner = owner
        return absent

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint or self._undefined_obj is missing or self._undefined_name is None:
            return super()._undefined_message
        return absence(self._owner, self._undefined_obj, self._undefined_name)

    __repr__ = __index__ = StrictUndefined._fail_with_undefined_error


def require(value: object) -> None:
    if isinstance(value, Missing):
        value._fail_with_undefined_error()


def plain(value: Any) -> Json:
    """The value in JSON's types, and no subclass of them."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Undefined):
        return str(value)  # raises if missing, and is empty for an `if` without an `else`
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dict):
        return {printed(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | MappingView) or (isinstance(value, Iterator) and not callable(value)):
        return [plain(item) for item in value]  # type: ignore[union-attr]
    raise TemplateRuntimeError(f"{kind_of(value)} is not a JSON value")


def printed(value: Any) -> str:
    return as_text(plain(value))
