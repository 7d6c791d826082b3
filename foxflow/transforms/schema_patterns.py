"""Patterns in JSON Schemas. Their dialect is ECMA-262, which jsonschema would read as Python's."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

from jsonschema import FormatChecker, ValidationError
from jsonschema.validators import extend

from foxflow.model.values import Json, Object

_ESCAPE = re.compile(r"\\([ -/:-@\[-`{-~])")


@cache
def with_ecma_patterns(dialect: Any) -> Any:
    """Return a validator class like this one, whose keywords and `regex` format read patterns as ECMA-262."""
    stock = dialect.VALIDATORS["additionalProperties"]

    def additional_properties(validator: Any, rule: Json, value: Json, schema: Object) -> Iterator[ValidationError]:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            value = {key: item for key, item in value.items() if not any(_compile(each)(key) for each in patterns)}
        yield from stock(validator, rule, value, {"properties": schema.get("properties", {})})

    formats = FormatChecker(())
    formats.checkers = dict(dialect.FORMAT_CHECKER.checkers)
    formats.checks("regex", raises=ValueError)(lambda value: not isinstance(value, str) or bool(_compile(value)))
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": additional_properties,
    }
    return extend(dialect, keywords, format_checker=formats)  # type: ignore[no-untyped-call]


def _pattern(validator: Any, pattern: str, value: Json, schema: Object) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _compile(pattern)(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, rules: Object, value: Json, schema: Object) -> Iterator[ValidationError]:
    for key, item in value.items() if isinstance(value, dict) else ():
        for pattern, rule in rules.items():
            if _compile(pattern)(key):
                yield from validator.descend(item, rule, path=key, schema_path=pattern)


@lru_cache(maxsize=512)
def _compile(pattern: str) -> Callable[[str], object]:
    r"""Return the function that searches a text for the pattern, or raise `ValueError`.

    Unicode mode refuses a needless escape such as `\-`, which many schemas have, so those are given by their codes.
    """
    import regress  # most schemas have no pattern

    try:
        return regress.Regex(_ESCAPE.sub(lambda found: rf"\x{ord(found[1]):02x}", pattern), "u").find
    except regress.RegressError as error:
        raise ValueError(str(error)) from None
