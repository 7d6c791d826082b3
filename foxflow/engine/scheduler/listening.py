"""Which of the hub's events a `wait` may take: any since the run started, but none that it has taken before.

"It" is the node across its rounds and attempts, and those of whatever contains it. Each item of a fan-out, like each
other node, listens for itself.
"""

from foxflow.engine.scheduler.state import Attempt


def awaited(attempt: Attempt) -> str:
    name: str = attempt.question["event"]
    return name


def taken(attempt: Attempt) -> dict[str, None]:
    """Their positions, in the order that they were taken."""
    return attempt.instance.scope.run.taken.get(_listener(attempt), {})


def take(attempt: Attempt, position: str) -> None:
    attempt.instance.scope.run.taken.setdefault(_listener(attempt), {})[position] = None


def start(attempt: Attempt) -> str:
    """A `match` that reads only the payload would refuse again what it has passed over, so that is read once."""
    instance = attempt.instance
    assert instance.scope.run.hub_position is not None
    if (earlier := taken(attempt)) and all(name[0] == "data" for name in instance.step.reads.get("match", ())):
        return next(reversed(earlier))
    return instance.scope.run.hub_position


def _listener(attempt: Attempt) -> tuple[object, ...]:
    return attempt.instance.path, attempt.instance.rank, awaited(attempt)
