"""JSON Schema: whether a schema is valid, and what to fix in a value that fails one. Nothing is ever fetched."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
from referencing import Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import KeyPath
from foxflow.model.values import Json, shortened
from foxflow.transforms.schema_patterns import with_ecma_patterns
from foxflow.transforms.wording import as_parse_error, excerpt, format_path

_MAX_PROBLEMS = 20
_LONGEST_PATH = 200
_LONGEST_MESSAGE = 300

_VALUE_MESSAGES = {
    "const": "should be {}",
    "enum": "should be one of {}",
    "pattern": "should match the pattern {}",
    "format": "should have the format {}",
    "minimum": "should be at least {}",
    "maximum": "should be at most {}",
    "exclusiveMinimum": "should be more than {}",
    "exclusiveMaximum": "should be less than {}",
    "multipleOf": "should be a multiple of {}",
    "oneOf": "should fit exactly one of {}",
    "not": "should be anything that does not fit {}",
    "contains": "should have an item that fits {}",
    "uniqueItems": "should have each item once",
}
_SIZE_MESSAGES = {
    "minLength": "should have a length of at least {}",
    "maxLength": "should have a length of at most {}",
    "minItems": "should have {} or more items",
    "maxItems": "should have {} or fewer items",
    "minProperties": "should have {} or more keys",
    "maxProperties": "should have {} or fewer keys",
}


def check(schema: Json, value: Json, what: str) -> None:
    """Raise `ESCHEMA`, with each path at fault, unless the value fits the schema. `what` names the value."""
    with as_parse_error(f"the schema of {what}"):
        errors = _validator(json.dumps(schema)).iter_errors(value)
        found = list(islice(_distinct(errors), _MAX_PROBLEMS + 1))
    if not found:
        return
    problems = [
        {"path": shortened(format_path("$", path), _LONGEST_PATH), "message": message}
        for path, message in found[:_MAX_PROBLEMS]
    ]
    listed = "; ".join(f"{problem['path']}: {problem['message']}" for problem in problems)
    more = "; and more" if len(found) > _MAX_PROBLEMS else ""
    raise FoxflowError("ESCHEMA", f"{what} does not fit its schema: {listed}{more}", {"problems": problems})


def faults(schema: Json) -> list[tuple[KeyPath, str]]:
    """Return what is wrong with a schema itself, each with its path."""
    try:
        with as_parse_error("reading the schema"):
            return _faults(schema)
    except FoxflowError as error:
        return [((), error.message)]


def _faults(schema: Json) -> list[tuple[KeyPath, str]]:
    dialect = _dialect(schema)
    validator = dialect(dialect.META_SCHEMA, format_checker=dialect.FORMAT_CHECKER, registry=REGISTRY)
    if found := list(islice(_distinct(validator.iter_errors(schema)), _MAX_PROBLEMS)):
        return [(path, f"not a valid JSON Schema: {message}") for path, message in found]
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    paths = dict(_paths(schema, ()))
    return [
        ((*paths[id(subschema)], key), f"{subschema[key]!r} leads nowhere in this schema, and nothing is fetched")
        for subschema, key in _broken_references(root, REGISTRY.resolver_with_root(root))
    ]


@lru_cache(maxsize=256)
def _validator(text: str) -> Validator:
    schema = json.loads(text)
    if found := faults(schema):
        path, message = found[0]
        raise FoxflowError("EPARSE", f"{format_path('schema', path)}: {message}")
    dialect = _dialect(schema)
    if isinstance(schema, dict):
        schema.pop("$schema", None)  # a `$ref` to the root would go back to the stock class for it
    validator: Validator = dialect(schema, registry=REGISTRY)
    return validator


def _dialect(schema: Json) -> Any:
    declared = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    return with_ecma_patterns(validator_for(schema, default=Draft202012Validator) if declared else Draft202012Validator)


def _broken_references(resource: Resource[Json], resolver: Any) -> Iterator[tuple[Json, str]]:
    subschema = resource.contents
    for key in ("$ref", "$dynamicRef"):
        if isinstance(subschema, dict) and key in subschema and not _resolves(subschema[key], resolver):
            yield subschema, key
    for inner in resource.subresources():
        yield from _broken_references(inner, resolver.in_subresource(inner))


def _resolves(reference: str, resolver: Any) -> bool:
    try:
        return isinstance(resolver.lookup(reference).contents, dict | bool)
    except (Unresolvable, ValueError, TypeError):
        return False


def _paths(value: Json, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
    """Yield the `id` and the path of each container, because `referencing` does not say where a subschema is."""
    if isinstance(value, dict | list):
        yield id(value), path
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths(item, (*path, key))


def _distinct(errors: Iterator[ValidationError]) -> Iterator[tuple[KeyPath, str]]:
    seen = set()
    for error in errors:
        cause = best_match([error])
        problem = (tuple(cause.absolute_path), shortened(_message(cause), _LONGEST_MESSAGE))
        if problem not in seen:
            seen.add(problem)
            yield problem


def _message(error: ValidationError) -> str:
    """Return the message for one error. jsonschema's own begin with the whole value, in Python's notation."""
    keyword = str(error.validator)
    rule: Json = error.validator_value
    value: Json = error.instance
    schema: Json = error.schema
    if error.context:
        return ", or else ".join(_alternatives(error))
    if keyword in _SIZE_MESSAGES:
        return f"{_SIZE_MESSAGES[keyword].format(rule)}, not {len(value)}"
    if keyword in _VALUE_MESSAGES:
        return f"{_VALUE_MESSAGES[keyword].format(excerpt(rule, 180))}, not {excerpt(value)}"
    match keyword:
        case "type":
            types = rule if isinstance(rule, str) else " or ".join(map(str, rule))
            return f"should be of type {types}, not {excerpt(value)}"
        case "required" if isinstance(rule, list):
            return "lacks the required " + _keys([key for key in rule if key not in value])
        case "additionalProperties" if "patternProperties" not in schema:
            known = schema.get("properties", {})
            unknown = [key for key in value if key not in known]
            return f"should not have the {_keys(unknown)}{suggest(unknown[0], known)}"
    return error.message.replace(repr(value), excerpt(value))


def _alternatives(error: ValidationError) -> Iterator[str]:
    """Yield the first thing to fix for each branch of an `anyOf` or a `oneOf`."""
    for _, failures in groupby(error.context, lambda each: list(each.relative_schema_path)[:1]):
        first = next(failures)
        yield f"{format_path('', tuple(first.relative_path))} {_message(first)}".lstrip()


def _keys(keys: list[str]) -> str:
    return f"{'key' if len(keys) == 1 else 'keys'} {', '.join(map(repr, keys))}"
