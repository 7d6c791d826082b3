"""A form from a JSON Schema, and the value that a filled one stands for. Checking that value is the daemon's job.

A field's name says how to read it: `text` or `json` for the whole value, and `text:KEY` or `json:KEY` for a property.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote

from foxflow.model.values import Json, Object, as_text, parse

Control = Literal["text", "integer", "number", "choice", "json"]


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    help: str
    control: Control
    required: bool
    default: str
    choices: dict[str, str]
    """What each is called, by its JSON."""


def of_schema(schema: Json, label: str) -> list[Field]:
    if isinstance(schema, dict) and schema.get("properties"):
        needed = schema.get("required", ())
        return [_field(key, key, each, required=key in needed) for key, each in schema["properties"].items()]
    return [_field(None, label, schema, required=True)]


def of_inputs(inputs: Object | None) -> list[Field]:
    if inputs is None:
        return [_field(None, "Input", {"description": "This flow declares no inputs, and takes any."}, required=False)]
    return [_field(key, key, schema, required="default" not in schema) for key, schema in inputs.items()]


def value_of(form: Mapping[str, str]) -> Json:
    """A property that is left empty is left out."""
    if "text" in form:
        return form["text"]
    if form.get("json", "").strip():
        return parse(form["json"], "the value")
    value = {}
    for name, text in form.items():
        reading, is_property, key = name.partition(":")
        if is_property and text:
            value[unquote(key)] = text if reading == "text" else parse(text, repr(unquote(key)))
    return value


def _field(key: str | None, label: str, schema: Json, *, required: bool) -> Field:
    schema = schema if isinstance(schema, dict) else {}
    control, choices = _control(schema)
    reading = "text" if control == "text" else "json"
    default = ""
    if "default" in schema:
        default = as_text(schema["default"]) if control == "text" else json.dumps(schema["default"], ensure_ascii=False)
    name = reading if key is None else f"{reading}:{quote(key, safe='')}"
    return Field(name, schema.get("title", label), schema.get("description", ""), control, required, default, choices)


def _control(schema: Object) -> tuple[Control, dict[str, str]]:
    kind = schema.get("type") or ("string" if isinstance(schema.get("default"), str) else None)
    if "enum" in schema:
        return "choice", {json.dumps(choice, ensure_ascii=False): as_text(choice) for choice in schema["enum"]}
    if kind == "boolean":
        return "choice", {"true": "yes", "false": "no"}
    controls: dict[str, Control] = {"string": "text", "integer": "integer", "number": "number"}
    return controls.get(str(kind), "json"), {}
