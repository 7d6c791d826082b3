"""Where a conversation with an agent has got to, so that another attempt can continue it."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Session(NamedTuple):
    agent: str
    id: str | None
    """The CLI's own name for it. None if it has none, or if it must not be resumed."""
    cwd: str
    attempt: str
    """The attempt whose transcript holds what was said."""
    spent: Sequence[Any]
    """The fields of its `Usage`."""
