"""Checking the names that expressions read against what is visible from where they stand."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from foxflow.engine.planning.validation import Checked
from foxflow.engine.template_context import EVERYWHERE, IN_FOR_EACH, IN_REPEAT
from foxflow.model import graph
from foxflow.model.errors import suggest
from foxflow.model.flow import Edge
from foxflow.model.language import KeyPath, Reference, dotted
from foxflow.model.settings import Problem
from foxflow.model.values import Json, Object

_RESULT_FIELDS = ("data", "status", "error", "answer", "worktree")
_BEFORE_ITEMS = ("when", "input", "for_each")
_PER_ITEM = (("for_each", "key"), ("for_each", "after"))


@dataclass(frozen=True)
class GraphScope:
    """The nodes and inputs that can be named inside one graph of a flow."""

    nodes: dict[str, Checked]
    edges: list[Edge]
    inputs: Mapping[str, Object] | None
    outer: "ReferenceScope | None"
    """For an inline sub-flow, its `flow` node."""
    included: bool = False
    """It is a file's, and so may find itself in a worktree."""

    @cached_property
    def upstream(self) -> graph.Links:
        return graph.predecessors(self.edges)

    @cached_property
    def incoming(self) -> Mapping[str, list[Edge]]:
        edges = defaultdict(list)
        for edge in self.edges:
            edges[edge.target].append(edge)
        return edges


@dataclass(frozen=True)
class ReferenceScope:
    """What can be named from one place in a graph: a node, an edge or its `output`."""

    graph_scope: GraphScope
    label: str | None
    """None for the graph's `output`, which sees every node."""
    edge: Edge | None = None
    """On an edge, its source has ended too."""

    def outward(self) -> Iterator["ReferenceScope"]:
        scope: ReferenceScope | None = self
        while scope:
            yield scope
            scope = scope.graph_scope.outer

    def ancestors(self) -> Iterator[str]:
        """Yield the labels of the nodes that have ended by then, nearest first."""
        if self.label is None:
            yield from self.graph_scope.nodes
            return
        if self.edge:
            yield self.label
        yield from graph.reach(self.graph_scope.upstream, self.label)

    def names(self, at: KeyPath) -> set[str]:
        """Return the names that exist under a key. A node's own loops give theirs only to the keys inside them."""
        names = self.graph_scope.outer.names(()) if self.graph_scope.outer else set(EVERYWHERE)
        if self.graph_scope.included:
            names.add("worktree")
        is_per_item = at[:2] in _PER_ITEM
        if self.label is None or self.edge or (at and at[0] in _BEFORE_ITEMS and not is_per_item):
            return names
        policy = self.graph_scope.nodes[self.label].policy
        if policy.for_each:
            names.update(IN_FOR_EACH, [policy.for_each.as_ or "item"])
            names.update(["after"] if policy.for_each.after and not is_per_item else [])
        if at[:1] == ("worktree",) or is_per_item:
            return names
        if policy.worktree:
            names.add("worktree")
        if policy.repeat and at[:2] != ("repeat", "max"):
            names.update(IN_REPEAT)
        return names

    def data_schema(self, at: KeyPath) -> Json:
        """Return the schema that `data` is sure to satisfy here, if any."""
        if self.label is None:
            return None
        checked = self.graph_scope.nodes[self.label]
        if self.edge:
            return _delivered_schema(checked, self.edge)
        if at[:2] == ("repeat", "until"):
            return checked.policy.schema
        if at[0] == "match":  # there, `data` is an event's payload
            return None
        replaced = checked.policy.input is not None and at[0] not in ("when", "input")
        edges = self.graph_scope.incoming[self.label]
        if replaced or (checked.policy.for_each and at[0] not in _BEFORE_ITEMS) or len(edges) != 1:
            return None
        return None if edges[0].transform else _delivered_schema(self.graph_scope.nodes[edges[0].source], edges[0])


def resolve(checked: Checked, scope: ReferenceScope) -> None:
    """Fill in what each setting reads, and add a problem for each name that could never be there."""
    for reference in checked.references:
        if problem := _problem(reference, scope):
            checked.problems.append(Problem(reference.at, problem, "EPARSE"))
        names: list[KeyPath] = [reference.name]
        if reference.name == ("nodes",):
            names += (("nodes", label) for each in scope.outward() for label in each.ancestors())
        checked.reads.setdefault(str(reference.at[0]), []).extend(names)
    if (
        checked.step
        and (label := checked.step.traits.continues)
        and (problem := _mark_continued(label, checked, scope))
    ):
        checked.problems.append(Problem(("session",), problem))


def _mark_continued(label: str, checked: Checked, scope: ReferenceScope) -> str | None:
    """Mark the node whose conversation goes on here, or say why it cannot."""
    owner = next((each for each in scope.outward() if label in each.graph_scope.nodes), None)
    source = (
        checked if label == "self" else owner.graph_scope.nodes[label] if owner and label in owner.ancestors() else None
    )
    if source is None:
        return f"{label!r} is neither an ancestor nor `self`{suggest(label, [*scope.ancestors(), 'self'])}"
    if source.step and not source.step.traits.converses:
        return f"{label!r} starts no agent, so it has no conversation"
    if source.policy.for_each and source is not checked:
        return f"{label!r} has a conversation for each item; put both nodes in a `flow` with that `for_each`"
    source.is_continued = checked.is_continued = True  # a later node that names the source goes on from here
    return None


def _problem(reference: Reference, scope: ReferenceScope) -> str | None:
    name, *rest = reference.name
    if name == "nodes" and rest:
        return _node_problem(reference, scope)
    if reference.guarded:
        return None
    if name == "data":
        return _field_problem(reference, 1, scope.data_schema(reference.at))
    if name == "inputs" and rest and (declared := scope.graph_scope.inputs) is not None and rest[0] not in declared:
        return f"the flow has no input {rest[0]!r}{suggest(str(rest[0]), declared)}"
    if name in (names := scope.names(reference.at)):
        return None
    if name in scope.names(()):
        return f"{name!r} is not defined here, since `{reference.at[0]}` is evaluated before that is known"
    loop = (
        "for_each.after"
        if name == "after"
        else "for_each"
        if name in IN_FOR_EACH
        else "repeat"
        if name in IN_REPEAT
        else None
    )
    return f"{name!r} is not defined here" + (f"; it exists inside a `{loop}`" if loop else suggest(str(name), names))


def _node_problem(reference: Reference, scope: ReferenceScope) -> str | None:
    label, field = str(reference.name[1]), reference.name[2:3]
    owner = next((each for each in scope.outward() if label in each.graph_scope.nodes), None)
    if owner is None:
        labels = (label for each in scope.outward() for label in each.graph_scope.nodes)
        return f"there is no node {label!r}" + (
            f"; write {reference.hint}" if reference.hint else suggest(label, labels)
        )
    if label not in owner.ancestors():
        return f"{label!r} is not an ancestor, so its result may not exist yet; add it to `needs`"
    if field and field[0] not in _RESULT_FIELDS:
        return f"a node's result is in `data`; write nodes.{label}.data.{field[0]}"
    if field == ("data",) and not reference.guarded:
        return _field_problem(reference, 3, _result_schema(owner.graph_scope.nodes[label]))
    return None


def _field_problem(reference: Reference, start: int, schema: Json) -> str | None:
    if excluded := _excluded_field(schema, reference.name[start:]):
        field, fields = excluded
        return f"{dotted(reference.name)} can never exist: the `schema` has no field {field!r}{suggest(field, fields)}"
    return None


def _result_schema(source: Checked) -> Json:
    for_each, schema = source.policy.for_each, source.policy.schema
    if for_each is None:
        return schema
    return {"items": schema} if for_each.min_ok is None else None


def _delivered_schema(source: Checked, edge: Edge) -> Json:
    return _result_schema(source) if edge.trigger == "ok" and not source.policy.allow_failure else None


def _excluded_field(schema: Json, path: KeyPath) -> tuple[str, list[str]] | None:
    """Return the first field on the path that a closed object cannot have, with the fields that it can."""
    for key in path:
        if not isinstance(schema, dict):
            return None
        if isinstance(key, int):
            schema = None if "prefixItems" in schema else schema.get("items")
            continue
        fields = schema.get("properties", {})
        if not isinstance(fields, dict):
            return None
        if key not in fields and schema.get("additionalProperties") is False and "patternProperties" not in schema:
            return key, list(fields)
        schema = fields.get(key)
    return None
