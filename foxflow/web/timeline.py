"""The time axis and the critical path of a run's timeline."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foxflow.protocol.inspection import OutlineEdge, OutlineNode

_TICKS = 4
_TICK_STEPS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800)


@dataclass(frozen=True)
class Axis:
    start: float
    span: float

    @property
    def ticks(self) -> list[float]:
        return [self.span * tick / _TICKS for tick in range(1, _TICKS + 1)]


def time_axis(nodes: list[OutlineNode], now: float) -> Axis:
    """Return an axis that covers the nodes. It grows in steps, so most updates leave the finished bars as they are."""
    started = [node for node in nodes if node["started_at"]]
    start = min((node["started_at"] or now for node in started), default=now)
    length = max((node["ended_at"] or now for node in started), default=now) - start
    steps = (_TICK_STEPS[n] if n < len(_TICK_STEPS) else 3600 * 2 ** (n - len(_TICK_STEPS)) for n in count())
    return Axis(start, next(step * _TICKS for step in steps if step * _TICKS > length))


def critical_path(nodes: list[OutlineNode], edges: list[OutlineEdge], now: float) -> set[str]:
    """Return the addresses from the node that ends last, back through the source that each waited for longest."""
    starts = {node["address"]: node["started_at"] for node in nodes if node["started_at"]}
    ends = {node["address"]: node["ended_at"] or now for node in nodes if node["started_at"]}
    sources = defaultdict(list)
    for edge in edges:
        if edge["from"] in ends:
            sources[edge["to"]].append(edge["from"])
    path, candidates = set(), list(ends)
    while candidates:
        last = max(reversed(candidates), key=ends.__getitem__)
        path.add(last)
        candidates = [source for source in sources[last] if ends[source] <= starts[last]]
    return path
