"""The structure of a flow's graph. Nothing here recurses, so a chain may be any length."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from foxflow.model.flow import Edge

Links = Mapping[str, list[str]]


def successors(edges: Iterable[Edge]) -> Links:
    """Map each label to the targets of its edges."""
    return _links((edge.source, edge.target) for edge in edges)


def predecessors(edges: Iterable[Edge]) -> Links:
    """Map each label to the sources of its edges."""
    return _links((edge.target, edge.source) for edge in edges)


def reach(links: Links, *starts: str) -> Iterator[str]:
    """Yield every label that `links` lead to from `starts`, nearest first."""
    seen, found = set(starts), list(starts)
    for label in found:
        for linked in links.get(label, ()):
            if linked not in seen:
                seen.add(linked)
                found.append(linked)
                yield linked


def find_cycle(edges: Iterable[Edge]) -> list[str] | None:
    """Return the labels along one cycle, with the first repeated at the end. None if there is no cycle."""
    try:
        TopologicalSorter(predecessors(edges)).prepare()
    except CycleError as error:
        return list(error.args[1])
    return None


def _links(pairs: Iterable[tuple[str, str]]) -> Links:
    links = defaultdict(list)
    for here, there in pairs:
        links[here].append(there)
    return dict(links)
