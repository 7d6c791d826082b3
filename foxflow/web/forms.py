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
class FormField:
    """One control of a form."""

    name: str
    label: str
    help: str
    control: Control
    required: bool
    default: str
    choices: dict[str, str]
    """The label of each choice, by its value as JSON."""


def schema_fields(schema: Json, label: str) -> list[FormField]:
    """Return a field for each property of an object's schema, or else one field, called `label`, for the value."""
    if isinstance(schema, dict) and schema.get("properties"):
        needed = schema.get("required", ())
        return [_field(key, key, each, required=key in needed) for key, each in schema["properties"].items()]
    return [_field(None, label, schema, required=True)]


def input_fields(inputs: Object | None) -> list[FormField]:
    """Return a field for each input that a flow declares."""
    if inputs is None:
        return [_field(None, "Input", {"description": "This flow declares no inputs, and takes any."}, required=False)]
    return [_field(key, key, schema, required="default" not in schema) for key, schema in inputs.items()]


def form_value(form: Mapping[str, str]) -> Json:
    """Return the value that a filled form stands for. A property that is left empty is left out."""
    if "text" in form:
        return form["text"]
    if form.get("json", "").strip():
        return parse(form["json"], "the value")
    value = {}
    for name, text in form.items():
        encoding, is_property, key = name.partition(":")
        if is_property and text:
            value[unquote(key)] = text if encoding == "text" else parse(text, repr(unquote(key)))
    return value


def _field(key: str | None, label: str, schema: Json, *, required: bool) -> FormField:
    schema = schema if isinstance(schema, dict) else {}
    control, choices = _control(schema)
    encoding = "text" if control == "text" else "json"
    default = ""
    if "default" in schema:
        default = as_text(schema["default"]) if control == "text" else json.dumps(schema["default"], ensure_ascii=False)
    name = encoding if key is None else f"{encoding}:{quote(key, safe='')}"
    return FormField(
        name, schema.get("title", label), schema.get("description", ""), control, required, default, choices
    )


def _control(schema: Object) -> tuple[Control, dict[str, str]]:
    kind = schema.get("type") or ("string" if isinstance(schema.get("default"), str) else None)
    if "enum" in schema:
        return "choice", {json.dumps(choice, ensure_ascii=False): as_text(choice) for choice in schema["enum"]}
    if kind == "boolean":
        return "choice", {"true": "yes", "false": "no"}
    controls: dict[str, Control] = {"string": "text", "integer": "integer", "number": "number"}
    return controls.get(str(kind), "json"), {}
