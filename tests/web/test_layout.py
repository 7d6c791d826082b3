from itertools import pairwise

import pytest

from foxflow.web.layout import HEIGHT, WIDTH, lay_out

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
