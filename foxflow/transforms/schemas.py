"""JSON Schema: whether a schema is sound, and what to mend in a value that fails one. Nothing is ever fetched."""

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
from foxflow.transforms.blame import blaming
from foxflow.transforms.wording import excerpt, spelled

_MOST_PROBLEMS = 20
_LONGEST_PATH = 200
_LONGEST_MESSAGE = 300

_DEMANDS = {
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
_SIZES = {
    "minLength": "should have a length of at least {}",
    "maxLength": "should have a length of at most {}",
    "minItems": "should have {} or more items",
    "maxItems": "should have {} or fewer items",
    "minProperties": "should have {} or more keys",
    "maxProperties": "should have {} or fewer keys",
}


def check(schema: Json, value: Json, what: str) -> None:
    with blaming(f"the schema of {what}"):
        errors = _validator(json.dumps(schema)).iter_errors(value)
        found = list(islice(_distinct(errors), _MOST_PROBLEMS + 1))
    if not found:
        return
    problems = [
        {"path": shortened(spelled("$", path), _LONGEST_PATH), "message": message}
        for path, message in found[:_MOST_PROBLEMS]
    ]
    listed = "; ".join(f"{problem['path']}: {problem['message']}" for problem in problems)
    more = "; and more" if len(found) > _MOST_PROBLEMS else ""
    raise FoxflowError("ESCHEMA", f"{what} does not fit its schema: {listed}{more}", {"problems": problems})


def faults(schema: Json) -> list[tuple[KeyPath, str]]:
    try:
        with blaming("reading the schema"):
            return _faults(schema)
    except FoxflowError as error:
        return [((), error.message)]


def _faults(schema: Json) -> list[tuple[KeyPath, str]]:
    dialect = _dialect(schema)
    judge = dialect(dialect.META_SCHEMA, format_checker=dialect.FORMAT_CHECKER, registry=REGISTRY)
    if found := list(islice(_distinct(judge.iter_errors(schema)), _MOST_PROBLEMS)):
        return [(path, f"not a valid JSON Schema: {message}") for path, message in found]
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    places = dict(_places(schema, ()))
    return [
        ((*places[id(holder)], key), f"{holder[key]!r} leads nowhere in this schema, and nothing is fetched")
        for holder, key in _broken_references(root, REGISTRY.resolver_with_root(root))
    ]


@lru_cache(maxsize=256)
def _validator(text: str) -> Validator:
    schema = json.loads(text)
    if found := faults(schema):
        path, message = found[0]
        raise FoxflowError("EPARSE", f"{spelled('schema', path)}: {message}")
    validator: Validator = _dialect(schema)(schema, registry=REGISTRY)
    return validator


def _dialect(schema: Json) -> Any:
    declared = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    return validator_for(schema, default=Draft202012Validator) if declared else Draft202012Validator


def _broken_references(resource: Resource[Json], resolver: Any) -> Iterator[tuple[Json, str]]:
    holder = resource.contents
    for key in ("$ref", "$dynamicRef"):
        if isinstance(holder, dict) and key in holder and not _resolves(holder[key], resolver):
            yield holder, key
    for inner in resource.subresources():
        yield from _broken_references(inner, resolver.in_subresource(inner))


def _resolves(reference: str, resolver: Any) -> bool:
    try:
        return isinstance(resolver.lookup(reference).contents, dict | bool)
    except (Unresolvable, ValueError, TypeError):
        return False


def _places(value: Json, path: KeyPath) -> Iterator[tuple[int, KeyPath]]:
    """The path of each container, by identity, because `referencing` does not say where a subschema is."""
    if isinstance(value, dict | list):
        yield id(value), path
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(item, (*path, key))


def _distinct(errors: Iterator[ValidationError]) -> Iterator[tuple[KeyPath, str]]:
    seen = set()
    for error in errors:
        cause = best_match([error])
        problem = (tuple(cause.absolute_path), shortened(_advice(cause), _LONGEST_MESSAGE))
        if problem not in seen:
            seen.add(problem)
            yield problem


def _advice(error: ValidationError) -> str:
    """jsonschema's own messages begin with the whole value, in Python's notation."""
    keyword = str(error.validator)
    rule: Json = error.validator_value
    value: Json = error.instance
    schema: Json = error.schema
    if error.context:
        return ", or else ".join(_alternatives(error))
    if keyword in _SIZES:
        return f"{_SIZES[keyword].format(rule)}, not {len(value)}"
    if keyword in _DEMANDS:
        return f"{_DEMANDS[keyword].format(excerpt(rule, 180))}, not {excerpt(value)}"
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
    """The first thing to mend for each branch of an `anyOf` or a `oneOf`."""
    for _, failures in groupby(error.context, lambda each: list(each.relative_schema_path)[:1]):
        first = next(failures)
        yield f"{spelled('', tuple(first.relative_path))} {_advice(first)}".lstrip()


def _keys(keys: list[str]) -> str:
    return f"{'key' if len(keys) == 1 else 'keys'} {', '.join(map(repr, keys))}"
