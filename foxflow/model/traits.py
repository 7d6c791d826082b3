"""What the scheduler knows of a node's kind. It is stored with each run's plan."""

from dataclasses import dataclass
from typing import Literal, Self

from foxflow.model.waits import Wait, WaitForAnswer, WaitForEvent, WaitForPush

Lane = Literal["process", "compute", "free"]


@dataclass(frozen=True)
class Traits:
    """How the scheduler is to treat one node."""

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
    """Whether some node goes on with its conversation."""
    verifies: bool = False
    """Whether a push is only a candidate, which a later turn may replace."""
    lands: bool = False
    """Whether it merges work into a branch."""
    resolutions: int = 0
    """How many times an agent may mend what keeps that work from landing."""

    @classmethod
    def of_waiting(cls, wait: type[Wait], timeout: float | None) -> Self:
        """Return the traits of a node that does nothing but wait in this way."""
        return cls(
            "compute",
            timeout,
            pushes="anytime" if wait is WaitForPush else "none",
            asks=wait is WaitForAnswer,
            listens=wait is WaitForEvent,
        )
