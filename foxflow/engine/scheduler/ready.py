"""The instances that wait for a slot in one lane: by rank, and then in the order in which they came."""

import heapq
import itertools
from collections import deque
from typing import TypeAlias

from foxflow.engine.scheduler.state import Instance

_Entry: TypeAlias = tuple[tuple[int, ...], int, Instance]


class ReadyQueue:
    """A fan-out's items come in order, and cost a heap's time only if they do not."""

    def __init__(self) -> None:
        self._in_order = deque[_Entry]()
        self._others: list[_Entry] = []
        self._members: set[Instance] = set()
        self._arrivals = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._members)

    def add(self, instance: Instance) -> None:
        if instance in self._members:
            return
        self._members.add(instance)
        entry = (instance.rank, next(self._arrivals), instance)
        if self._in_order and entry < self._in_order[-1]:
            heapq.heappush(self._others, entry)
        else:
            self._in_order.append(entry)

    def take(self) -> Instance:
        jumps_ahead = self._others and not (self._in_order and self._in_order[0] < self._others[0])
        *_, instance = heapq.heappop(self._others) if jumps_ahead else self._in_order.popleft()
        self._members.remove(instance)
        return instance
