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
class _PluginCall(Transform):
    """A plugin's transform in the form in which it is sent to an evaluator."""

    plugin: Plugin
    settings: dict[str, Any]

    def apply(self, data: Json, context: TransformContext) -> Json:
        with self.plugin.reporting_errors():
            return json.loads(encode(self.plugin.load()(data, **self.settings)))  # only plain values may leave


class _PluginTransform(Transform):
    """The base of the settings class that is made for each plugin."""

    _plugin: ClassVar[Plugin]

    def apply(self, data: Json, context: TransformContext) -> Json:
        return _PluginCall(self._plugin, vars(self)).apply(data, context)

    def __reduce__(self) -> tuple[type[_PluginCall], tuple[Plugin, dict[str, Any]]]:
        """Pickle as a `_PluginCall`, because an evaluator could not import a class that was made here."""
        return _PluginCall, (self._plugin, vars(self))


@cache
def plugin_transform(plugin: Plugin) -> type[Transform]:
    """Return a transform class whose fields are the parameters of a plugin's function."""
    from foxflow.model.settings import type_adapter  # evaluators import this module too, and need no pydantic

    function = plugin.load()
    if not inspect.isfunction(function) or not (parameters := list(inspect.signature(function).parameters.values())):
        raise plugin.invalid_error("should be a function that takes the data")
    for each in parameters[1:]:
        if each.name in _RESERVED or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise plugin.invalid_error(f"cannot have `{each}` as a setting")
    with plugin.reporting_errors("has settings that cannot be checked"):
        hints = get_type_hints(function, include_extras=True)
        fields = [(each.name, hints.get(each.name, Any), _default(each)) for each in parameters[1:]]
        settings_type = make_dataclass(
            function.__name__,
            fields,
            bases=(_PluginTransform,),
            namespace={"_plugin": plugin},
            frozen=True,
            kw_only=True,
        )
        type_adapter(settings_type)
    return settings_type


def _default(parameter: inspect.Parameter) -> Any:
    return field() if parameter.default is parameter.empty else field(default_factory=lambda: parameter.default)
