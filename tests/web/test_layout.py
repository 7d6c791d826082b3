import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foxflow.web.layout import HEIGHT, WIDTH, lay_out
from foxflow.web.sugiyama import place

SHAPES = {
    "chain": list(pairwise(range(1000))),
    "fan": [edge for node in range(1, 999) for edge in ((0, node), (node, 999))],
    "shortcuts": [*pairwise(range(40)), *((node, 39) for node in range(38))],
    "islands": [(0, 1), (2, 3), (2, 4), (4, 5), (2, 5), (7, 8)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_nodes_stand_apart_and_below_their_sources(shape):
    edges = SHAPES[shape]
    count = max(map(max, edges)) + 1
    layout = lay_out(count, tuple(edges))
    corners = [layout.corners[node] for node in range(count)]
    assert layout.width < 1500
    assert all(0 <= x <= layout.width - WIDTH and 0 <= y <= layout.height - HEIGHT for x, y in corners)
    assert all(corners[source][1] + HEIGHT < corners[target][1] for source, target in edges)
    assert all(abs(x - u) >= WIDTH or abs(y - v) >= HEIGHT for n, (x, y) in enumerate(corners) for u, v in corners[:n])
    assert sorted(edge for _, bundle in layout.routes for edge in bundle) == list(range(len(edges)))


@settings(deadline=None)
@given(st.sets(st.tuples(st.integers(0, 19), st.integers(0, 19)).filter(lambda edge: edge[0] < edge[1]), max_size=50))
def test_nothing_in_a_layer_overlaps(edges):
    sizes = [(100 + 50 * (vertex % 3), 40) for vertex in range(20)]
    centres, bends = place(sizes, sorted(edges), gap=10, layer_gap=10)
    boxes = [(y, x - width / 2, x + width / 2) for (x, y), (width, _) in zip(centres, sizes, strict=True)]
    boxes += [(top + 20, x, x) for points in bends.values() for x, top in points[::2]]
    assert all(y != v or right + 10 <= left for (y, _, right), (v, left, _) in pairwise(sorted(boxes)))


def test_crossings_are_removed_and_a_parent_is_centred():
    centres, _ = place([(100, 40)] * 5, [(0, 3), (0, 4), (1, 2)], gap=10, layer_gap=10)
    xs = [x for x, _ in centres]
    assert xs[3] < xs[4] < xs[2] == xs[1]
    assert xs[0] == (xs[3] + xs[4]) / 2


def test_a_graph_may_be_deeper_than_python_s_stack():
    count = 2 * sys.getrecursionlimit()
    ladder = (*pairwise(range(count)), *((node, node + 2) for node in range(count - 2)))
    assert len(lay_out(count, ladder).corners) == count
