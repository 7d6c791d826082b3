"""Something that is wrong, and what to do about it."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    severity: Literal["fault", "warning"]
    """A fault stops runs or exposes them. A warning matters only to some flows."""
    check: str
    message: str
    remedy: str
