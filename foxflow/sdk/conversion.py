"""From Python's values and types to JSON, and back."""

from hashlib import sha256
from typing import Any, TypeVar

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from foxflow.model.errors import FoxflowError
from foxflow.model.language import dotted
from foxflow.model.values import Json, Object, encode

T = TypeVar("T")


def as_json(value: object, what: str) -> Json:
    """Return a value as pydantic writes it. `what` names it in the error."""
    try:
        return to_jsonable_python(value, timedelta_mode="float")
    except ValueError as error:
        raise FoxflowError("EARG", f"{what} cannot be written as JSON: {error}") from None


def schema_of(annotation: Any, what: str) -> Object:
    """Return a type's JSON Schema. An `$id` keeps its `$ref`s at its own `$defs` when it is put inside another."""
    try:
        schema = TypeAdapter(annotation).json_schema()
    except PydanticUserError as error:
        raise FoxflowError("EARG", f"{what} has no JSON Schema: {error.message}") from None
    if "$defs" in schema:
        schema.setdefault("$id", f"urn:foxflow:{sha256(encode(schema).encode()).hexdigest()[:16]}")
    return schema


def read_as(annotation: type[T], value: Json) -> T:
    """Load a value as a type. It goes by way of JSON text, from which even a strict model takes a date or a tuple."""
    try:
        return TypeAdapter(annotation).validate_json(encode(value))
    except PydanticUserError as error:
        raise FoxflowError("EARG", f"a result cannot be read as {annotation!r}: {error.message}") from None
    except ValidationError as error:
        faults = "; ".join(f"{dotted(each['loc']) or 'the value'}: {each['msg']}" for each in error.errors())
        raise FoxflowError("ESCHEMA", f"the result does not fit {error.title}: {faults}") from None
