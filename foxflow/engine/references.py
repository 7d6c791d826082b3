"""Checking the names that expressions read against what is visible from where they stand."""

from collections.abc import Iterator
from dataclasses import dataclass

from foxflow.engine.names import EVERYWHERE
from foxflow.engine.validation import Checked
from foxflow.model import graph
from foxflow.model.errors import suggest
from foxflow.model.language import KeyPath, Reference
from foxflow.model.settings import Problem

_RESULT_FIELDS = ("data", "status", "error")


@dataclass(frozen=True)
class Viewpoint:
    """A place in a graph."""

    nodes: dict[str, Checked]
    upstream: graph.Links
    label: str | None
    """None for the graph's `output`, which sees every node."""
    after: bool = False
    """On an edge, its source has ended too."""

    def visible(self) -> Iterator[str]:
        """Nearest first."""
        if self.label is None:
            yield from self.nodes
            return
        if self.after:
            yield self.label
        yield from graph.reach(self.upstream, self.label)


def resolve(checked: Checked, viewpoint: Viewpoint) -> None:
    """Fill in what each setting reads, and add a problem for each name that could never be there."""
    for reference in checked.references:
        if fault := _fault(reference, viewpoint):
            checked.problems.append(Problem(reference.at, fault, "EPARSE"))
        names: list[KeyPath] = [reference.name]
        if reference.name == ("nodes",):
            names += (("nodes", label) for label in viewpoint.visible())
        checked.reads.setdefault(str(reference.at[0]), []).extend(names)


def _fault(reference: Reference, viewpoint: Viewpoint) -> str | None:
    name, *rest = reference.name
    if name == "nodes" and rest:
        return _node_fault(reference, viewpoint)
    if name not in EVERYWHERE and not reference.guarded:
        return f"{name!r} is not defined here{suggest(str(name), EVERYWHERE)}"
    return None


def _node_fault(reference: Reference, viewpoint: Viewpoint) -> str | None:
    label, field = str(reference.name[1]), reference.name[2:3]
    if label not in viewpoint.nodes:
        remedy = f"; write {reference.hint}" if reference.hint else suggest(label, viewpoint.nodes)
        return f"there is no node {label!r}{remedy}"
    if label not in viewpoint.visible():
        return f"{label!r} is not an ancestor, so its result may not exist yet; add an edge from it"
    if field and field[0] not in _RESULT_FIELDS:
        return f"a node's result is in `data`; write nodes.{label}.data.{field[0]}"
    return None
