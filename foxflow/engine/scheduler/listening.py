"""Which of the hub's events a `wait` may take: any since the run started, but none that it has taken before.

"It" is the node across its rounds and attempts, and those of whatever contains it. Each item of a fan-out, like each
other node, listens for itself.
"""

from foxflow.engine.scheduler.state import Attempt


def taken(attempt: Attempt) -> dict[str, None]:
    """Return the positions of the events that an attempt's node has taken, in that order."""
    return attempt.instance.scope.run.taken_events.get(_listener(attempt), {})


def mark_taken(attempt: Attempt, position: str) -> None:
    attempt.instance.scope.run.taken_events.setdefault(_listener(attempt), {})[position] = None


def start_position(attempt: Attempt) -> str:
    """Return where to read from. A `match` that reads only the payload would refuse again what it has passed over."""
    instance = attempt.instance
    assert instance.scope.run.hub_position is not None
    if (earlier := taken(attempt)) and all(name[0] == "data" for name in instance.step.reads.get("match", ())):
        return next(reversed(earlier))
    return instance.scope.run.hub_position


def _listener(attempt: Attempt) -> tuple[object, ...]:
    return attempt.instance.path, attempt.instance.rank, attempt.wait
