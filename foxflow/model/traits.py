"""All that the scheduler knows of a node's kind."""

from dataclasses import dataclass
from typing import Literal

Lane = Literal["process", "compute", "free"]


@dataclass(frozen=True)
class Traits:
    lane: Lane = "compute"
    """Which of the run's pools of slots an attempt takes one from."""
    timeout: float | None = None
    """How long an attempt may take, with the kind's default filled in."""
    pushes: Literal["none", "attempt", "anytime"] = "none"
    """Whether `flow output` gives its result: from a running attempt, or even before the run reaches it."""
    pure: bool = False
    """Whether it is a transform with no effect."""
    asks: bool = False
    """Whether `flow answer` gives its result."""
    listens: bool = False
    """Whether an event from the hub gives its result."""
    converses: bool = False
    """Whether it leaves a conversation that can be continued."""
    continues: str | None = None
    """Whose conversation it goes on with: a label, or `self`."""
    is_continued: bool = False
    verifies: bool = False
    """Whether a push is only a candidate, which a later turn may replace."""
