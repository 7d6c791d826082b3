"""The wording of errors in transforms, templates and schemas."""

from collections.abc import Iterator
from contextlib import contextmanager

from foxflow.model.errors import FoxflowError
from foxflow.model.language import KeyPath
from foxflow.model.values import Json, as_text, encode, shortened

_TYPE_NAMES = {dict: "an object", list: "an array", str: "text", bool: "a boolean", int: "a number", float: "a number"}


def describe_type(value: object) -> str:
    """Return a value's JSON type in words: `an object`, `text`."""
    return "null" if value is None else _TYPE_NAMES.get(type(value), f"a {type(value).__name__}")


def excerpt(value: Json, width: int = 80) -> str:
    """Return the beginning of a value, as JSON."""
    return shortened(encode(value[:width]) if isinstance(value, str) else as_text(value), width)


def format_path(root: str, keys: KeyPath) -> str:
    """Return a path as an expression would have it: `nodes['code-review'].data[0]`."""
    return root + "".join(f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]" for key in keys)


@contextmanager
def as_parse_error(subject: str) -> Iterator[None]:
    """Turn whatever the block raises into `EPARSE`.

    Templates and schemas are their author's code, so a division by zero in one is no bug of foxflow's.
    """
    try:
        yield
    except (FoxflowError, MemoryError):
        raise
    except RecursionError:
        raise FoxflowError("EPARSE", f"{subject} nests or recurses too deeply") from None
    except Exception as error:
        cause = shortened(str(error).partition("\n")[0] or type(error).__name__, 500)
        raise FoxflowError("EPARSE", f"{subject} failed: {cause}") from None
