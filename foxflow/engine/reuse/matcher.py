"""Which instance of an earlier run stands where one of this run does."""

import json
from collections import defaultdict, deque

from foxflow.engine.scheduler.state import Instance, Layer, Run
from foxflow.model.values import Json


class InstanceMatcher:
    """Matches instances with an earlier run's: nodes by label, rounds by number, and items by value."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._pairings: dict[Instance, list[int | None]] = {}

    def of(self, instance: Instance) -> Instance | None:
        if instance.above is None:
            return self.run.root.nodes.get(instance.step.label)
        if (above := self.of(instance.above)) is None:
            return None
        if instance.parent is None:
            return above.inner.nodes.get(instance.step.label) if above.inner else None
        if above.layer is not instance.parent.layer or not above.members:
            return None
        is_round = above.layer is Layer.ROUNDS
        position = instance.number - 1 if is_round else self._pairing(instance.parent, above)[instance.number]
        return above.members[position] if position is not None and position < len(above.members) else None

    def _pairing(self, now: Instance, then: Instance) -> list[int | None]:
        if now not in self._pairings:
            assert now.repetition
            assert then.repetition
            self._pairings[now] = _paired(now.repetition.values, then.repetition.values)
        return self._pairings[now]


def _paired(new: list[Json], old: list[Json]) -> list[int | None]:
    """Return each new item's position among the old. Those with no equal take the unclaimed ones, as if edited."""
    positions = defaultdict[str, deque[int]](deque)
    for position, value in enumerate(old):
        positions[json.dumps(value, sort_keys=True)].append(position)
    equals = (positions[json.dumps(value, sort_keys=True)] for value in new)
    matched = [each.popleft() if each else None for each in equals]
    unclaimed = iter(sorted(position for each in positions.values() for position in each))
    return [next(unclaimed, None) if position is None else position for position in matched]
