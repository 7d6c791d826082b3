"""The names that a Jinja template reads from outside itself."""

# ruff: noqa: N802, N815  (Jinja's visitors find their methods by the node's class name)

import re
from collections.abc import Iterable

from jinja2 import nodes
from jinja2.visitor import NodeVisitor

from foxflow.model.language import KeyPath, Reference
from foxflow.transforms.templates.jinja.filters import GUARD_FILTERS, GUARD_TESTS
from foxflow.transforms.templates.jinja.sandbox import SANDBOX

_HYPHENATED_LABEL = re.compile(r"\bnodes\.(\w+(?:-\w+)+)")


def references(tree: nodes.Node, source: str) -> list[Reference]:
    """Return the names that a template reads. One that it tests with `is defined` is guarded everywhere."""
    collector = _ReferenceCollector()
    collector.visit(tree)
    found = [
        Reference((), name, guarded or any(name[:length] in collector.tested for length in range(1, len(name) + 1)))
        for name, guarded in collector.read
    ]
    for label in _HYPHENATED_LABEL.findall(source):
        found = _with_hint(found, label)
    return list(dict.fromkeys(found))


def key_of(node: nodes.Getattr | nodes.Getitem) -> str | int | None:
    """Return the key of a lookup, if it is a constant."""
    if isinstance(node, nodes.Getattr):
        return node.attr
    return node.arg.value if isinstance(node.arg, nodes.Const) and type(node.arg.value) in (str, int) else None


def _with_hint(found: list[Reference], label: str) -> list[Reference]:
    """Report `nodes.code-review`, which Jinja takes for a subtraction, as one mistake and not two names."""
    first, *rest = label.split("-")
    if all(each.name != ("nodes", first) for each in found):
        return found
    return [
        each._replace(hint=f"nodes[{label!r}]") if each.name == ("nodes", first) and not each.hint else each
        for each in found
        if each.name[0] not in rest or each.name[0] == "nodes"
    ]


class _ReferenceCollector(NodeVisitor):
    """Collects the names that a tree reads and does not bind itself."""

    def __init__(self) -> None:
        self.read: list[tuple[KeyPath, bool]] = []
        self.tested: set[KeyPath] = set()
        self._bound = {*SANDBOX.globals, "self"}

    def visit_Name(self, node: nodes.Name) -> None:
        if node.ctx == "load":
            self._read(node)
        else:
            self._bound.add(node.name)

    def visit_Getattr(self, node: nodes.Getattr | nodes.Getitem) -> None:
        self._read(node)

    visit_Getitem = visit_Getattr

    def visit_Call(self, node: nodes.Call) -> None:
        self.visit(node.node.node if isinstance(node.node, nodes.Getattr) else node.node)
        self._visit_all(node.iter_child_nodes(exclude=("node",)))

    def visit_Filter(self, node: nodes.Filter) -> None:
        if node.node:
            self._read(node.node, guarded=node.name in GUARD_FILTERS)
        self._visit_all(node.iter_child_nodes(exclude=("node",)))

    def visit_Test(self, node: nodes.Test) -> None:
        if (name := self._read(node.node)) and node.name in GUARD_TESTS:
            self.tested.add(name)
        self._visit_all(node.iter_child_nodes(exclude=("node",)))

    def visit_Assign(self, node: nodes.Assign | nodes.AssignBlock) -> None:
        self._visit_all([*node.iter_child_nodes(exclude=("target",)), node.target])

    visit_AssignBlock = visit_Assign

    def visit_For(self, node: nodes.For) -> None:
        self.visit(node.iter)
        self._visit_scope([node.target, *node.iter_child_nodes(only=("test", "body"))], "loop")
        self._visit_scope(node.else_)

    def visit_With(self, node: nodes.With) -> None:
        self._visit_all(node.values)
        self._visit_scope([*node.targets, *node.body])

    def visit_Macro(self, node: nodes.Macro) -> None:
        self._bound.add(node.name)
        self._visit_scope(node.iter_child_nodes(), "varargs", "kwargs", "caller")

    def visit_CallBlock(self, node: nodes.CallBlock) -> None:
        self.visit(node.call)
        self._visit_scope(node.iter_child_nodes(exclude=("call",)))

    def _read(self, node: nodes.Expr, *, guarded: bool = False) -> KeyPath | None:
        """Note the name that `node` begins with, as far as it is spelled out."""
        keys: KeyPath = ()
        while isinstance(node, nodes.Getattr | nodes.Getitem):
            key = key_of(node)
            keys = () if key is None else (key, *keys)
            self._visit_all(node.iter_child_nodes(only=("arg",)))
            node = node.node
        if not isinstance(node, nodes.Name):
            self.visit(node)
        elif node.name not in self._bound:
            self.read.append(((node.name, *keys), guarded))
            return (node.name, *keys)
        return None

    def _visit_all(self, children: Iterable[nodes.Node]) -> None:
        for child in children:
            self.visit(child)

    def _visit_scope(self, children: Iterable[nodes.Node], *implicit: str) -> None:
        outer = self._bound
        self._bound = {*outer, *implicit}
        self._visit_all(children)
        self._bound = outer
