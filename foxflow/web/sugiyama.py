"""Layered layout of an acyclic graph, from top to bottom, by Sugiyama's method.

1. Each vertex goes in the layer below its lowest source. An edge gets a dummy vertex in each layer that it passes.
2. Each layer is sorted by the mean position of its neighbours, in sweeps down and up, to reduce crossings.
3. Vertices are lined up with their median neighbours, as in Brandes and Köpf, "Fast and Simple Horizontal Coordinate
   Assignment". Edges between dummies come first, so long edges are straight.

Nothing here recurses, so a graph may be of any depth.
"""

from bisect import bisect_right, insort
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise, product
from typing import NamedTuple

_SWEEPS = 8
_MAX_ROUTED_LAYERS = 12
"""An edge across more layers than this gets no dummies, which would make a deep graph both wide and slow."""

Edge = tuple[int, int]
Size = tuple[int, int]
Point = tuple[float, float]
_Layers = list[list[int]]
_Neighbours = list[list[int]]


class Placement(NamedTuple):
    centres: list[Point]
    """The centre of each vertex."""
    bends: dict[Edge, list[Point]]
    """Where an edge enters and leaves each layer that it passes."""


def place(sizes: Sequence[Size], edges: Sequence[Edge], *, gap: int, layer_gap: int) -> Placement:
    """Place vertices of these widths and heights. Edges name vertices by index, and none is given twice."""
    graph = _LayeredGraph(len(sizes), edges)
    layers = _order_layers(graph)
    widths = [width for width, _ in sizes] + [gap // 2] * (len(graph.ranks) - len(sizes))
    xs = _assign_x(graph, layers, [width + gap for width in widths])
    spans, top = [], 0
    for layer in layers:
        bottom = top + max(sizes[vertex][1] for vertex in layer if not graph.is_dummy(vertex))
        spans.append((top, bottom))
        top = bottom + layer_gap
    return Placement(
        [(xs[vertex], sum(spans[graph.ranks[vertex]]) / 2) for vertex in range(len(sizes))],
        {edge: [(xs[v], y) for v in dummies for y in spans[graph.ranks[v]]] for edge, dummies in graph.dummies.items()},
    )


class _LayeredGraph:
    """A graph in which every edge joins two adjacent layers. Dummies are numbered after the real vertices."""

    def __init__(self, count: int, edges: Sequence[Edge]) -> None:
        self._count = count
        self.ranks = _ranks(count, edges)
        self.dummies: dict[Edge, range] = {}
        for source, target in edges:
            if self.ranks[target] - self.ranks[source] <= _MAX_ROUTED_LAYERS:
                first = len(self.ranks)
                self.ranks += range(self.ranks[source] + 1, self.ranks[target])
                self.dummies[source, target] = range(first, len(self.ranks))
        self.above: _Neighbours = [[] for _ in self.ranks]
        self.below: _Neighbours = [[] for _ in self.ranks]
        for (source, target), dummies in self.dummies.items():
            for upper, lower in pairwise([source, *dummies, target]):
                self.above[lower].append(upper)
                self.below[upper].append(lower)

    def is_dummy(self, vertex: int) -> bool:
        return vertex >= self._count


def _ranks(count: int, edges: Sequence[Edge]) -> list[int]:
    """Return each vertex's layer, which is the length of the longest path to it."""
    sources: dict[int, list[int]] = {vertex: [] for vertex in range(count)}
    for source, target in edges:
        sources[target].append(source)
    ranks = [0] * count
    for vertex in TopologicalSorter(sources).static_order():
        ranks[vertex] = max((ranks[source] + 1 for source in sources[vertex]), default=0)
    return ranks


def _positions(layers: _Layers) -> dict[int, int]:
    return {vertex: position for layer in layers for position, vertex in enumerate(layer)}


def _order_layers(graph: _LayeredGraph) -> _Layers:
    """Return the layers in the order with the fewest crossings that any sweep found. Ties keep the given order."""
    layers: _Layers = [[] for _ in range(max(graph.ranks) + 1)]
    for vertex, rank in enumerate(graph.ranks):
        layers[rank].append(vertex)
    best, fewest = [layer.copy() for layer in layers], _count_crossings(layers, graph.above)
    for sweep in range(_SWEEPS):
        if not fewest:
            break
        swept, neighbours = (layers[::-1], graph.below) if sweep % 2 else (layers, graph.above)
        for fixed, layer in pairwise(swept):
            _sort_by_neighbours(layer, neighbours, _positions([fixed]))
        if (crossings := _count_crossings(layers, graph.above)) < fewest:
            best, fewest = [layer.copy() for layer in layers], crossings
    return best


def _sort_by_neighbours(layer: list[int], neighbours: _Neighbours, positions: Mapping[int, int]) -> None:
    """Sort a layer by the mean position of each vertex's neighbours. A vertex with none stays where it is."""
    means = {v: sum(positions[each] for each in neighbours[v]) / len(neighbours[v]) for v in layer if neighbours[v]}
    in_order = iter(sorted(means, key=means.__getitem__))
    layer[:] = [next(in_order) if vertex in means else vertex for vertex in layer]


def _count_crossings(layers: _Layers, above: _Neighbours) -> int:
    positions, crossings = _positions(layers), 0
    for layer in layers:
        upper_ends: list[int] = []
        for vertex in layer:
            for end in sorted(positions[upper] for upper in above[vertex]):
                crossings += len(upper_ends) - bisect_right(upper_ends, end)
                insort(upper_ends, end)
    return crossings


def _assign_x(graph: _LayeredGraph, layers: _Layers, widths: Sequence[int]) -> list[float]:
    """Return each vertex's x: the median of four layouts, each of which leans towards one corner."""
    crossing = _edges_crossing_long_ones(graph, layers)
    candidates = []
    for (vertical, neighbours), horizontal in product([(1, graph.above), (-1, graph.below)], [1, -1]):
        flipped = [layer[::horizontal] for layer in layers[::vertical]]
        xs = _pack_columns(flipped, _align_columns(flipped, neighbours, crossing), widths)
        candidates.append((horizontal, [horizontal * x for x in xs]))
    narrowest = min((xs for _, xs in candidates), key=lambda xs: max(xs) - min(xs))
    aligned = []
    for horizontal, xs in candidates:
        shift = min(narrowest) - min(xs) if horizontal == 1 else max(narrowest) - max(xs)
        aligned.append([x + shift for x in xs])
    return [sum(sorted(four)[1:3]) / 2 for four in zip(*aligned, strict=True)]


def _edges_crossing_long_ones(graph: _LayeredGraph, layers: _Layers) -> set[Edge]:
    """Return the edges, in both directions, that cross one between two dummies, and so must not be made vertical."""
    positions, crossing = _positions(layers), set[Edge]()
    for layer in layers:
        for scan, side in ((layer, 1), (layer[::-1], -1)):
            limit = None
            for vertex in scan:
                for upper in graph.above[vertex]:
                    if graph.is_dummy(vertex) and graph.is_dummy(upper):
                        limit = side * positions[upper]
                    elif limit is not None and side * positions[upper] < limit:
                        crossing |= {(upper, vertex), (vertex, upper)}
    return crossing


def _align_columns(layers: _Layers, neighbours: _Neighbours, excluded: set[Edge]) -> list[int]:
    """Put each vertex in the column of a median neighbour, unless columns would cross. Return each one's column."""
    positions, columns = _positions(layers), list(range(len(neighbours)))
    for layer in layers:
        last_taken = -1
        for vertex in layer:
            candidates = sorted(neighbours[vertex], key=positions.__getitem__)
            for median in candidates[(len(candidates) - 1) // 2 : len(candidates) // 2 + 1]:
                if positions[median] > last_taken and (median, vertex) not in excluded:
                    columns[vertex], last_taken = columns[median], positions[median]
                    break
    return columns


def _pack_columns(layers: _Layers, columns: list[int], widths: Sequence[int]) -> list[float]:
    """Return each vertex's x. Columns are pushed to the left, and then each is drawn to its right-hand neighbours."""
    on_left: dict[int, list[int]] = {column: [] for column in columns}
    on_right: dict[int, list[tuple[int, float]]] = {column: [] for column in columns}
    for layer in layers:
        for left, right in pairwise(layer):
            on_left[columns[right]].append(columns[left])
            on_right[columns[left]].append((columns[right], (widths[left] + widths[right]) / 2))
    in_order = list(TopologicalSorter(on_left).static_order())
    xs = dict.fromkeys(in_order, 0.0)
    for column in in_order:
        for right, distance in on_right[column]:
            xs[right] = max(xs[right], xs[column] + distance)
    for column in reversed(in_order):
        xs[column] = min((xs[right] - distance for right, distance in on_right[column]), default=xs[column])
    return [xs[column] for column in columns]
