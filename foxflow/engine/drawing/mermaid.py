"""Mermaid's flowchart notation."""

import re
from collections.abc import Iterator

from foxflow.engine.drawing.diagram import Diagram

_MEANINGFUL = re.compile(
    r"""
      [^\w ,=()'?!/.…-]                 # Mermaid's own syntax, HTML, and most of Markdown
    | (?<![^\W_])_ | _(?![^\W_])        # emphasis
    | ^- | (?<=\d)[.)](?=[ ])           # lists
    | (?<=direction)[ ]                 # a statement, even between quotes
    """,
    re.VERBOSE,
)


def lines(diagram: Diagram) -> Iterator[str]:
    yield "flowchart TD"
    yield from _body(diagram, "  ")


def _body(diagram: Diagram, indent: str) -> Iterator[str]:
    for box in diagram.boxes:
        if box.inner:
            yield f"{indent}subgraph {box.id} [{_quoted(box.caption, ' · ')}]"  # a second line would be overlapped
            yield from _body(box.inner, f"{indent}  ")
            yield f"{indent}end"
        else:
            opening, closing = ("{{", "}}") if box.asks else ("[", "]")
            yield f"{indent}{box.id}{opening}{_quoted(box.caption)}{closing}"
    for arrow in diagram.arrows:
        caption = f"|{_quoted(arrow.caption)}|" if arrow.caption else ""
        yield f"{indent}{arrow.source.id} {'-.->' if arrow.dashed else '-->'}{caption} {arrow.target.id}"


def _quoted(caption: list[str], separator: str = "<br>") -> str:
    escaped = (_MEANINGFUL.sub(lambda found: f"#{ord(found[0])};", line) for line in caption)
    return f'"{separator.join(escaped)}"'
