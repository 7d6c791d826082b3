"""A graph's present state, put on its layout."""

from dataclasses import dataclass

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object
from foxflow.web.layout import Layout, lay_out

_FATES = ("failed", "delivered", "pending", "dead")
"""A line that stands for several edges shows the first of these that any has."""


@dataclass(frozen=True)
class Line:
    path: str
    state: str
    note: str


@dataclass(frozen=True)
class Drawing:
    layout: Layout
    lines: list[Line]


def draw(nodes: list[Object], edges: list[Object]) -> Drawing:
    index = {node["address"]: place for place, node in enumerate(nodes)}
    try:
        layout = lay_out(len(nodes), tuple((index[edge["from"]], index[edge["to"]]) for edge in edges))
    except RecursionError:
        raise FoxflowError("ELIMIT", "this graph is too tangled to draw; a run's timeline lists its nodes") from None
    return Drawing(layout, [_line(path, [edges[each] for each in members]) for path, members in layout.routes])


def _line(path: str, edges: list[Object]) -> Line:
    state = min((edge["state"] for edge in edges), key=_FATES.index)
    if len(edges) > 1:
        return Line(path, state, f"{len(edges)} edges")
    [edge] = edges
    condition = f" if {edge['condition']}" if edge["condition"] else ""
    return Line(path, state, f"{edge['from']} → {edge['to']} on {edge['trigger']}{condition}: {state}")
