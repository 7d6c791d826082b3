"""The JSON Schema of flow files, derived from the dataclasses that check them.

It covers keys and types. References, cycles and rules that span several keys are left to `foxflow validate`.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic.json_schema import GenerateJsonSchema

from foxflow.engine.planning.specs import DEFAULTABLE, SPECS
from foxflow.model.flow import FlowSettings
from foxflow.model.flowfile.reading import Need, takes_text
from foxflow.model.policy import Policy
from foxflow.model.settings import TEMPLATED, languages, type_adapter
from foxflow.model.values import Object
from foxflow.transforms.registry import TRANSFORMS

_TEXT = {"type": ["string", "number", "boolean"]}
"""Where only text makes sense, the reader keeps `1.10` or `true` as it was typed."""


class _Variant(NamedTuple):
    """The nodes that have these values, and the dataclasses that their other keys may fit."""

    selector: dict[str, str]
    settings_types: tuple[type, ...]

    @property
    def test(self) -> Object:
        values = {key: {"const": value} for key, value in self.selector.items()}
        return {"properties": values, "required": [*self.selector]}

    @property
    def nests(self) -> bool:
        """Whether its settings may also stand under `config`."""
        return "transform" in self.selector

    def requiring(self, key: str) -> Object:
        nested = {"required": ["config"], "properties": {"config": {"required": [key]}}}
        return {"anyOf": [{"required": [key]}, nested]} if self.nests else {"required": [key]}


def file_schema() -> Object:
    """Return the schema, as `foxflow schema` prints it."""
    return _Builder().file()


class _Builder:
    def __init__(self) -> None:
        self._defs: Object = {"template": {"type": "string", "pattern": r"\{[{%]"}}
        self._variants = list(_variants())

    def file(self) -> Object:
        policy = {key: self._define(f"policy.{key}", schema) for key, schema in self._keys([Policy]).items()}
        nodes = {"type": "object", "minProperties": 1, "additionalProperties": self._node(policy)}
        settable = (
            self._keys(settings_type for variant in self._variants for settings_type in variant.settings_types) | policy
        )
        keys = {
            "name": _TEXT,
            "description": _TEXT,
            **self._keys([FlowSettings]),
            "defaults": _closed({key: schema for key, schema in settable.items() if key in DEFAULTABLE}),
            "nodes": self._define("nodes", nodes),
        }
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "A foxflow flow file",
            **_closed(keys),
            "patternProperties": {"^x-": {}},
            "required": ["nodes"],
            "allOf": list(self._requirements()),
            "definitions": self._defs,
        }

    def _node(self, policy: Object) -> Object:
        transforms = {"enum": [*TRANSFORMS]}
        pure = {"enum": [*(name for name, each in TRANSFORMS.items() if each.pure), None]}
        need = _closed({"from": _TEXT, **self._keys([Need], templates=False), "transform": pure}) | {
            "required": ["from"]
        }
        entry = self._define("need", {"anyOf": [_TEXT, need]})
        needs = self._define("needs", {"anyOf": [entry, {"type": ["array", "null"], "items": entry}]})
        rules = [
            {
                "if": _Variant({"kind": "transform"}, ()).test,
                "then": {"properties": {"transform": transforms}, "required": ["transform"]},
            }
        ]
        for variant in self._variants:
            own = self._keys(variant.settings_types)
            if variant.nests:
                own |= {"transform": transforms, "config": _closed(dict(own))}
            if variant.selector["kind"] == "flow":
                own["nodes"] = _reference("nodes")
            rules.append({"if": variant.test, "then": _closed({"kind": {}, "needs": needs, **policy, **own})})
        return {"type": "object", "properties": {"kind": {"enum": [*SPECS]}}, "required": ["kind"], "allOf": rules}

    def _requirements(self) -> Iterator[Object]:
        """Yield the rules for required keys. Each holds at every depth, unless `defaults` or another form supply it."""
        rules: dict[str, list[Object]] = {}
        for variant in self._variants:
            first, *others = (
                self._derive(settings_type).get("required", []) for settings_type in variant.settings_types
            )
            for key in first:
                instead = [{"required": other} for other in others if key not in other]
                rules.setdefault(key, []).append(
                    {"if": variant.test, "then": {"anyOf": [variant.requiring(key), *instead]}}
                )
        for key, each in rules.items():
            name = f"required.{key}"
            everywhere = {"properties": {"nodes": {"additionalProperties": {"allOf": [*each, _reference(name)]}}}}
            supplied = {"required": ["defaults"], "properties": {"defaults": {"required": [key]}}}
            yield {"if": supplied, "else": self._define(name, everywhere)}

    def _keys(self, settings_types: Iterable[type], *, templates: bool = True) -> Object:
        """Return the schema of each key of these dataclasses, with whatever any of them takes for it."""
        options: dict[str, list[Object]] = {}
        for settings_type in settings_types:
            for key, schema in self._derive(settings_type)["properties"].items():
                verbatim = takes_text(("defaults", key)) or takes_text(("defaults", key, 0))
                templated = templates and languages(settings_type).get(key) in TEMPLATED
                written = _as_written(schema, verbatim=verbatim, templated=templated)
                if written not in options.setdefault(key, []):
                    options[key].append(written)
        return {key: each[0] if len(each) == 1 else {"anyOf": each} for key, each in options.items()}

    def _derive(self, settings_type: type) -> Object:
        schema = type_adapter(settings_type).json_schema(
            ref_template="#/definitions/{model}", schema_generator=_Untitled
        )
        for name, inner in schema.pop("$defs", {}).items():
            self._define(name, _as_written(inner, verbatim=False, templated=False))
        return schema

    def _define(self, name: str, schema: Object) -> Object:
        self._defs[name] = schema
        return _reference(name)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _variants() -> Iterator[_Variant]:
    for kind, form in SPECS.items():
        if kind == "transform":
            yield from (
                _Variant({"kind": kind, "transform": name}, (settings_type,))
                for name, settings_type in TRANSFORMS.items()
            )
        else:
            yield _Variant({"kind": kind}, form.settings_types)


def _as_written(schema: Object, *, verbatim: bool, templated: bool) -> Object:
    """Widen the schema of a setting to what may be written for it: a number for text, a template for anything."""

    def widen(inner: Object) -> Object:
        return _as_written(inner, verbatim=verbatim, templated=templated)

    wider = schema | {key: widen(schema[key]) for key in ("items", "additionalProperties") if _has(schema, key)}
    if "properties" in schema:
        wider["properties"] = {key: widen(inner) for key, inner in schema["properties"].items()}
    if "anyOf" in schema:
        return wider | {"anyOf": [*map(widen, schema["anyOf"])]}
    if schema.get("type") == "string" and not schema.keys() & {"enum", "const", "pattern"}:
        return wider | (_TEXT if verbatim else {"type": ["string", "number"]})
    constrained = schema.keys() & {"type", "enum", "$ref"} and schema.get("type") != "null"
    return {"anyOf": [wider, _reference("template")]} if templated and constrained else wider


def _has(schema: Object, key: str) -> bool:
    return isinstance(schema.get(key), dict)


def _closed(keys: Object) -> Object:
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _reference(name: str) -> Object:
    return {"$ref": f"#/definitions/{name}"}
