"""Graphviz's DOT notation."""

from collections.abc import Iterator

from foxflow.engine.drawing.diagram import Arrow, Box, Diagram

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def lines(diagram: Diagram) -> Iterator[str]:
    yield "digraph flow {"
    yield "  compound=true;"
    yield "  node [shape=box, style=rounded];"
    yield from _body(diagram, "  ")
    yield "}"


def _body(diagram: Diagram, indent: str) -> Iterator[str]:
    for box in diagram.boxes:
        if box.inner:
            yield f"{indent}subgraph cluster_{box.id} {{"
            yield f"{indent}  label={_quoted(box.caption)};"
            yield from _body(box.inner, f"{indent}  ")
            yield f"{indent}}}"
        else:
            shape = ", shape=hexagon, style=solid" if box.asks else ""
            yield f"{indent}{box.id} [label={_quoted(box.caption)}{shape}];"
    for arrow in diagram.arrows:
        attributes = ", ".join(_attributes(arrow))
        ends = f"{_anchor(arrow.source, -1)} -> {_anchor(arrow.target, 0)}"
        yield f"{indent}{ends} [{attributes}];" if attributes else f"{indent}{ends};"


def _attributes(arrow: Arrow) -> Iterator[str]:
    if arrow.caption:
        yield f"label={_quoted(arrow.caption)}"
    if arrow.dashed:
        yield "style=dashed"
    if arrow.source.inner:
        yield f"ltail=cluster_{arrow.source.id}"
    if arrow.target.inner:
        yield f"lhead=cluster_{arrow.target.id}"


def _anchor(box: Box, place: int) -> str:
    """An edge cannot end at a cluster. It ends at a node inside, and is cut off at the border."""
    return _anchor(box.inner.boxes[place], place) if box.inner else box.id


def _quoted(caption: list[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in caption) + '"'
