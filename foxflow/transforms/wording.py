"""How messages speak of values, and of places in them."""

from foxflow.model.language import KeyPath
from foxflow.model.values import Json, as_text, encode, shortened

_KINDS = {dict: "an object", list: "an array", str: "text", bool: "a boolean", int: "a number", float: "a number"}


def kind_of(value: object) -> str:
    return "null" if value is None else _KINDS.get(type(value), f"a {type(value).__name__}")


def excerpt(value: Json, width: int = 80) -> str:
    """The beginning of a value, as JSON."""
    return shortened(encode(value[:width]) if isinstance(value, str) else as_text(value), width)


def spelled(root: str, keys: KeyPath) -> str:
    """A path as an expression would have it: `nodes['code-review'].data[0]`."""
    return root + "".join(f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]" for key in keys)
