"""Where a graph's nodes and edges go. It depends on the structure alone, so a run is laid out once.

Nodes with the same sources and targets share a block, and stand in a grid. A fan of a thousand thus fits a screen's
width, and is one vertex to grandalf, whose time grows with the square of a fan.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from graphlib import TopologicalSorter
from itertools import pairwise
from math import ceil
from typing import Any

from grandalf.graphs import Edge, Vertex, graph_core
from grandalf.layouts import Layer, SugiyamaLayout, VertexViewer

WIDTH, HEIGHT = 208, 58
_GAP, _RANK_GAP, _MARGIN = 12, 34, 20
_COLUMNS = 4
_LONGEST_ROUTE = 12
"""An edge across more ranks than this is one curve, since routing costs a vertex for each rank."""

Pair = tuple[int, int]
Point = tuple[float, float]


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    corners: dict[int, Pair]
    """The top left of each node."""
    frames: list[tuple[int, int, int, int]]
    """Around each block of several nodes."""
    routes: list[tuple[str, list[int]]]
    """An SVG path, and the edges that it stands for."""


class _Layers(list[Layer]):
    """grandalf finds each layer's rank by comparing it with all before it, which is most of a deep graph's time."""

    def __init__(self, layout: SugiyamaLayout) -> None:
        self._placements = layout.grx

    def index(self, layer: Layer, *_: Any) -> int:
        return int(self._placements[layer[0]].rank)


@lru_cache(maxsize=64)
def lay_out(count: int, edges: tuple[Pair, ...]) -> Layout:
    """Nodes and edges are known by their indexes."""
    if not count:
        return Layout(0, 0, {}, [], [])
    blocks = _blocks(count, edges)
    block_of = {node: index for index, block in enumerate(blocks) for node in block}
    bundles: dict[Pair, list[int]] = defaultdict(list)
    for index, (source, target) in enumerate(edges):
        bundles[block_of[source], block_of[target]].append(index)
    sizes = [_size(len(block)) for block in blocks]
    centres, bends = _arrange(sizes, list(bundles))
    spots = [(x - w / 2, y - h / 2) for (x, y), (w, h) in zip(centres, sizes, strict=True)]
    turns = [point for points in bends.values() for point in points]
    left, top = (min(axis) - _MARGIN for axis in zip(*spots, *turns, strict=True))
    boxes = [(round(x - left), round(y - top), *size) for (x, y), size in zip(spots, sizes, strict=True)]
    corners = {
        node: _corner(box, place, len(block))
        for block, box in zip(blocks, boxes, strict=True)
        for place, node in enumerate(block)
    }
    routes = [
        (_path(boxes[a], [(x - left, y - top) for x, y in bends.get((a, b), ())], boxes[b]), members)
        for (a, b), members in bundles.items()
    ]
    width = max([x + w for x, _, w, _ in boxes] + [round(x - left) for x, _ in turns]) + _MARGIN
    frames = [box for block, box in zip(blocks, boxes, strict=True) if len(block) > 1]
    return Layout(width, max(y + h for _, y, _, h in boxes) + _MARGIN, corners, frames, routes)


def _blocks(count: int, edges: tuple[Pair, ...]) -> list[list[int]]:
    sources: dict[int, set[int]] = defaultdict(set)
    targets: dict[int, set[int]] = defaultdict(set)
    for source, target in edges:
        sources[target].add(source)
        targets[source].add(target)
    alike = defaultdict(list)
    for node in range(count):
        alike[frozenset(sources[node]), frozenset(targets[node])].append(node)
    return [block for nodes in alike.values() for block in ([nodes] if len(nodes) > _COLUMNS else [[n] for n in nodes])]


def _size(nodes: int) -> Pair:
    if nodes == 1:
        return WIDTH, HEIGHT
    return _COLUMNS * (WIDTH + _GAP) + _GAP, ceil(nodes / _COLUMNS) * (HEIGHT + _GAP) + _GAP


def _corner(box: tuple[int, ...], place: int, nodes: int) -> Pair:
    inset, (row, column) = _GAP * (nodes > 1), divmod(place, _COLUMNS)
    return box[0] + inset + column * (WIDTH + _GAP), box[1] + inset + row * (HEIGHT + _GAP)


def _arrange(sizes: list[Pair], pairs: list[Pair]) -> tuple[list[Point], dict[Pair, list[Point]]]:
    """Each block's centre, and the points that a long edge passes. An unseen root makes the graph connected."""
    ranks = _ranks(len(sizes), pairs)
    root, *vertices = everything = [Vertex(index) for index in range(len(sizes) + 1)]
    for vertex, size in zip(everything, [(0, 0), *sizes], strict=True):
        vertex.view = VertexViewer(*size)
    routed = {(a, b): Edge(vertices[a], vertices[b]) for a, b in pairs if ranks[b] - ranks[a] <= _LONGEST_ROUTE}
    anchors = [Edge(root, vertex) for index, vertex in enumerate(vertices) if not ranks[index]]
    layout = SugiyamaLayout(graph_core(everything, [*anchors, *routed.values()]))
    layout.xspace, layout.yspace, layout.dw, layout.dh = 2 * _GAP, _RANK_GAP, _GAP, 0
    layout.layers = _Layers(layout)
    layout.init_all(roots=[root], inverted_edges=[])
    layout.draw()
    depths = [max(vertex.view.h for vertex in layer) / 2 for layer in layout.layers]
    bends: dict[Pair, list[Point]] = defaultdict(list)
    for (a, b), edge in routed.items():
        for rank in range(ranks[a] + 2, ranks[b] + 1):
            x, y = layout.ctrls[edge][rank].view.xy
            bends[a, b] += (x, y - depths[rank]), (x, y + depths[rank])
    return [vertex.view.xy for vertex in vertices], bends


def _ranks(count: int, pairs: list[Pair]) -> dict[int, int]:
    sources: dict[int, list[int]] = {index: [] for index in range(count)}
    for source, target in pairs:
        sources[target].append(source)
    ranks: dict[int, int] = {}
    for index in TopologicalSorter(sources).static_order():
        ranks[index] = max((ranks[source] + 1 for source in sources[index]), default=0)
    return ranks


def _path(source: tuple[int, ...], bends: list[Point], target: tuple[int, ...]) -> str:
    points = [(source[0] + source[2] / 2, source[1] + source[3]), *bends, (target[0] + target[2] / 2, target[1] - 6)]
    curves = (
        f"C{x0:.0f},{(y0 + y1) / 2:.0f} {x1:.0f},{(y0 + y1) / 2:.0f} {x1:.0f},{y1:.0f}"
        for (x0, y0), (x1, y1) in pairwise(points)
    )
    return f"M{points[0][0]:.0f},{points[0][1]:.0f}{''.join(curves)}v5m-4,-5l4,5l4,-5"
