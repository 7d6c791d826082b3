"""A package's function as a transform: its first parameter is the data, and the others are its settings."""

import inspect
import json
from dataclasses import dataclass, field, make_dataclass
from functools import cache
from typing import Any, ClassVar, get_type_hints

from foxflow.model.plugins import Plugin
from foxflow.model.values import Json, encode
from foxflow.transforms.base import Transform, TransformContext

_RESERVED = {"transform", "config", "apply", "preflight", "pure"}


@dataclass(frozen=True)
class _Call(Transform):
    plugin: Plugin
    settings: dict[str, Any]

    def apply(self, data: Json, context: TransformContext) -> Json:
        with self.plugin.blamed():
            return json.loads(encode(self.plugin.load()(data, **self.settings)))  # only plain values may leave


class _Plugged(Transform):
    _plugin: ClassVar[Plugin]

    def apply(self, data: Json, context: TransformContext) -> Json:
        return _Call(self._plugin, vars(self)).apply(data, context)

    def __reduce__(self) -> tuple[type[_Call], tuple[Plugin, dict[str, Any]]]:
        """An evaluator could not import a class that was made here."""
        return _Call, (self._plugin, vars(self))


@cache
def shape_of(plugin: Plugin) -> type[Transform]:
    from foxflow.model.settings import type_adapter  # evaluators import this module too, and need no pydantic

    function = plugin.load()
    if not inspect.isfunction(function) or not (parameters := list(inspect.signature(function).parameters.values())):
        raise plugin.unfit("should be a function that takes the data")
    for each in parameters[1:]:
        if each.name in _RESERVED or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise plugin.unfit(f"cannot have `{each}` as a setting")
    with plugin.blamed("has settings that cannot be checked"):
        hints = get_type_hints(function, include_extras=True)
        fields = [(each.name, hints.get(each.name, Any), _default(each)) for each in parameters[1:]]
        settings_type = make_dataclass(
            function.__name__, fields, bases=(_Plugged,), namespace={"_plugin": plugin}, frozen=True, kw_only=True
        )
        type_adapter(settings_type)
    return settings_type


def _default(parameter: inspect.Parameter) -> Any:
    return field() if parameter.default is parameter.empty else field(default_factory=lambda: parameter.default)
