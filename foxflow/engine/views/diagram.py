"""A flow as a diagram, in Mermaid's or Graphviz's notation.

Ids are made up, so that nothing that a user wrote is ever read as notation.
"""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from foxflow.engine.planning.flow_files import read_file, validate
from foxflow.engine.planning.specs import SPECS, with_defaults
from foxflow.executors.kind import PlanContext
from foxflow.executors.waiting import WaitingKind
from foxflow.model.flow import Definition, Edge, Node
from foxflow.model.flowfile.reading import read_nodes
from foxflow.model.values import Json, Object, as_text
from foxflow.model.waits import WaitForAnswer
from foxflow.terminal.text import plain_text
from foxflow.transforms.pool import EvaluatorPool

_LONGEST = 80


class DiagramNode(NamedTuple):
    id: str
    caption: list[str]
    asks: bool
    inner: "Diagram | None"
    """An inline sub-flow."""


class Arrow(NamedTuple):
    source: DiagramNode
    target: DiagramNode
    caption: list[str]
    dashed: bool


class Diagram(NamedTuple):
    boxes: list[DiagramNode]
    arrows: list[Arrow]


def diagram_of(definition: Definition) -> Diagram:
    ids = (f"n{number}" for number in count(1))
    return _diagram(definition.nodes, definition.edges, definition.settings.get("defaults", {}), ids)


def _diagram(nodes: list[Node], edges: list[Edge], defaults: Object, ids: Iterator[str]) -> Diagram:
    boxes = {node.label: _box(node, defaults, ids) for node in nodes}
    arrows = [Arrow(boxes[e.source], boxes[e.target], list(_of_edge(e)), e.trigger != "ok") for e in edges]
    return Diagram(list(boxes.values()), arrows)


def _box(node: Node, defaults: Object, ids: Iterator[str]) -> DiagramNode:
    own, config = next(ids), with_defaults(node, defaults)
    inline = config.get("nodes") if node.kind == "flow" else None
    inner = _diagram(*read_nodes(inline, []), defaults, ids) if inline else None
    return DiagramNode(own, [node.label, *_of_node(node.kind, config)], _asks(node.kind, config), inner)


def _asks(kind: str, config: Object) -> bool:
    spec = SPECS[kind]
    return isinstance(spec, WaitingKind) and spec.waits_for(config) is WaitForAnswer


def _of_node(kind: str, config: Object) -> Iterator[str]:
    subject = next((config[key] for key in SPECS[kind].caption_keys if config.get(key) is not None), None)
    yield kind if subject is None else f"{kind} {_short(subject)}"
    if config.get("join") == "any":
        yield "join any"
    if (when := config.get("when")) is not None:
        yield f"when {_short(when)}"
    if (each := config.get("for_each")) is not None:
        long = each if isinstance(each, dict) else {"in": each}
        yield f"for each {_short(long.get('as') or 'item')} in {_short(long['in'])}"
        if order := [f"{key} {_short(long[key])}" for key in ("key", "after") if long.get(key) is not None]:
            yield ", ".join(order)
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
    line = " ".join(plain_text(as_text(value)).split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…"


_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _dot_lines(diagram: Diagram) -> Iterator[str]:
    yield "digraph flow {"
    yield "  compound=true;"
    yield "  node [shape=box, style=rounded];"
    yield from _dot_body(diagram, "  ")
    yield "}"


def _dot_body(diagram: Diagram, indent: str) -> Iterator[str]:
    for box in diagram.boxes:
        if box.inner:
            yield f"{indent}subgraph cluster_{box.id} {{"
            yield f"{indent}  label={_dot_quoted(box.caption)};"
            yield from _dot_body(box.inner, f"{indent}  ")
            yield f"{indent}}}"
        else:
            shape = ", shape=hexagon, style=solid" if box.asks else ""
            yield f"{indent}{box.id} [label={_dot_quoted(box.caption)}{shape}];"
    for arrow in diagram.arrows:
        attributes = ", ".join(_dot_attributes(arrow))
        ends = f"{_dot_anchor(arrow.source, -1)} -> {_dot_anchor(arrow.target, 0)}"
        yield f"{indent}{ends} [{attributes}];" if attributes else f"{indent}{ends};"


def _dot_attributes(arrow: Arrow) -> Iterator[str]:
    if arrow.caption:
        yield f"label={_dot_quoted(arrow.caption)}"
    if arrow.dashed:
        yield "style=dashed"
    if arrow.source.inner:
        yield f"ltail=cluster_{arrow.source.id}"
    if arrow.target.inner:
        yield f"lhead=cluster_{arrow.target.id}"


def _dot_anchor(box: DiagramNode, place: int) -> str:
    """Return the node at which an edge ends. For a cluster it is one inside, and the edge is cut at the border."""
    return _dot_anchor(box.inner.boxes[place], place) if box.inner else box.id


def _dot_quoted(caption: list[str]) -> str:
    return '"' + "\\n".join(line.translate(_DOT_ESCAPES) for line in caption) + '"'


_MERMAID_SYNTAX = re.compile(
    r"""
      [^\w ,=()'?!/.…-]                 # Mermaid's own syntax, HTML, and most of Markdown
    | (?<![^\W_])_ | _(?![^\W_])        # emphasis
    | ^- | (?<=\d)[.)](?=[ ])           # lists
    | (?<=direction)[ ]                 # a statement, even between quotes
    """,
    re.VERBOSE,
)


def _mermaid_lines(diagram: Diagram) -> Iterator[str]:
    yield "flowchart TD"
    yield from _mermaid_body(diagram, "  ")


def _mermaid_body(diagram: Diagram, indent: str) -> Iterator[str]:
    for box in diagram.boxes:
        if box.inner:
            # A second line of the caption would be overlapped.
            yield f"{indent}subgraph {box.id} [{_mermaid_quoted(box.caption, ' · ')}]"
            yield from _mermaid_body(box.inner, f"{indent}  ")
            yield f"{indent}end"
        else:
            opening, closing = ("{{", "}}") if box.asks else ("[", "]")
            yield f"{indent}{box.id}{opening}{_mermaid_quoted(box.caption)}{closing}"
    for arrow in diagram.arrows:
        caption = f"|{_mermaid_quoted(arrow.caption)}|" if arrow.caption else ""
        yield f"{indent}{arrow.source.id} {'-.->' if arrow.dashed else '-->'}{caption} {arrow.target.id}"


def _mermaid_quoted(caption: list[str], separator: str = "<br>") -> str:
    escaped = (_MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", line) for line in caption)
    return f'"{separator.join(escaped)}"'


_NOTATIONS = {"mermaid": _mermaid_lines, "dot": _dot_lines}


def draw(definition: Definition, notation: str) -> str:
    return "".join(f"{line}\n" for line in _NOTATIONS[notation](diagram_of(definition)))


async def draw_file(name: str, cwd: str | None, context: PlanContext, pool: EvaluatorPool, notation: str) -> str:
    """Draw a flow file. A faulty one is refused, because its diagram would silently lack what is at fault."""
    await validate([name], cwd, context, pool)
    return draw((await read_file(name, cwd, context)).definition, notation)
