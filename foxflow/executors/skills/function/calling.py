"""Calling a typed function with JSON."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from foxflow.model.errors import FoxflowError
from foxflow.model.language import dotted
from foxflow.model.values import Json, encode

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def call(function: Callable[..., Any], data: Json) -> Json:
    """An object is the arguments by name, null is none, and anything else is the first."""
    args, kwargs = _checked(function, data if isinstance(data, dict) else [] if data is None else [data])
    result = function(*args, **kwargs)
    if inspect.iscoroutine(result):
        import asyncio  # most skills need not wait for its import

        result = asyncio.run(result)
    return to_jsonable_python(result)


def _checked(function: Callable[..., Any], given: Json) -> Arguments:
    """Through a stand-in, so that a `ValidationError` in the function's own work is not taken for bad input."""

    @wraps(function)
    def stand_in(*args: Any, **kwargs: Any) -> Arguments:
        return args, kwargs

    checker: TypeAdapter[Arguments] = TypeAdapter(cast(Any, stand_in))
    try:
        return checker.validate_json(encode(given))
    except ValidationError as error:
        faults = "; ".join(f"{dotted(each['loc'])}: {each['msg']}" for each in error.errors())
        raise FoxflowError("EARG", f"the input does not fit the skill {function.__name__!r}: {faults}") from None
