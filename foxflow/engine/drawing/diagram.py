"""What a diagram shows. Ids are made up, so that nothing a user wrote is ever read as notation."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from foxflow.engine.forms import with_defaults
from foxflow.executors.terminal_text import plain
from foxflow.model.flow import Definition, Edge, Node
from foxflow.model.flow_file import read_nodes
from foxflow.model.values import Json, Object, as_text

_LONGEST = 80
_VARIETIES = ("transform", "skill", "agent", "path", "duration", "event")


class Box(NamedTuple):
    id: str
    caption: list[str]
    asks: bool
    inner: "Diagram | None"
    """An inline sub-flow."""


class Arrow(NamedTuple):
    source: Box
    target: Box
    caption: list[str]
    dashed: bool


class Diagram(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]


def diagram_of(definition: Definition) -> Diagram:
    ids = (f"n{number}" for number in count(1))
    return _diagram(definition.nodes, definition.edges, definition.settings.get("defaults", {}), ids)


def _diagram(nodes: list[Node], edges: list[Edge], defaults: Object, ids: Iterator[str]) -> Diagram:
    boxes = {node.label: _box(node, defaults, ids) for node in nodes}
    arrows = [Arrow(boxes[e.source], boxes[e.target], list(_of_edge(e)), e.trigger != "ok") for e in edges]
    return Diagram(list(boxes.values()), arrows)


def _box(node: Node, defaults: Object, ids: Iterator[str]) -> Box:
    own, config = next(ids), with_defaults(node, defaults)
    inline = config.get("nodes") if node.kind == "flow" else None
    inner = _diagram(*read_nodes(inline, []), defaults, ids) if inline else None
    return Box(own, [node.label, *_of_node(node.kind, config)], node.kind == "gate", inner)


def _of_node(kind: str, config: Object) -> Iterator[str]:
    variety = next((config[key] for key in _VARIETIES if config.get(key) is not None), None)
    yield kind if variety is None else f"{kind} {_short(variety)}"
    if config.get("join") == "any":
        yield "join any"
    if (when := config.get("when")) is not None:
        yield f"when {_short(when)}"
    if (each := config.get("for_each")) is not None:
        long = each if isinstance(each, dict) else {"in": each}
        yield f"for each {_short(long.get('as') or 'item')} in {_short(long['in'])}"
    if repeat := config.get("repeat"):
        terms = (f"{key} {_short(repeat[key])}" for key in ("until", "max") if repeat.get(key) is not None)
        yield f"repeat {', '.join(terms)}"


def _of_edge(edge: Edge) -> Iterator[str]:
    if edge.trigger != "ok":
        yield "on error" if edge.trigger == "error" else edge.trigger
    if edge.condition is not None:
        yield f"if {_short(edge.condition)}"
    if edge.transform is not None:
        yield f"via {edge.transform}"


def _short(value: Json) -> str:
    line = " ".join(plain(as_text(value)).split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…"
