"""How a piece of work came out."""

from typing import NamedTuple

from foxflow.model.errors import Failure
from foxflow.model.values import Json, Object


class Outcome(NamedTuple):
    value: Json = None
    error: Failure | None = None
    facts: Object | None = None
    """Notes for the journal, such as `usage`."""


class Verdict(NamedTuple):
    """What became of an edge, or of all the edges into a node: it delivered, it failed, or it is dead."""

    delivered: bool = False
    value: Json = None
    error: Failure | None = None
    crash: str | None = None
    """The address of the unhandled failure that it is dead because of."""


DEAD = Verdict()
