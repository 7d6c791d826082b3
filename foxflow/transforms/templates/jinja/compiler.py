"""Compiling Jinja: parse, adjust the tree, and leave the rest to the library."""

# ruff: noqa: N802, N815  (Jinja's visitors find their methods by the node's class name)

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from jinja2 import TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from foxflow.model.errors import FoxflowError, suggest
from foxflow.transforms.templates.jinja.filters import FILTERS, TESTS, to_json
from foxflow.transforms.templates.jinja.references import key_of, references
from foxflow.transforms.templates.jinja.sandbox import FIELD, SANDBOX
from foxflow.transforms.templates.program import Program
from foxflow.transforms.wording import format_path

_WITHOUT_COMMENTS = SANDBOX.overlay(comment_start_string="\ud800")  # checked text has no lone surrogate


def compile_template(source: str, *, keep_type: bool) -> Program:
    """Compile a template. With `keep_type`, one that is a single `{{ … }}` gives its value and not text."""
    with _syntax_errors(source):
        tree = (SANDBOX if has_comments(source) else _WITHOUT_COMMENTS).parse(source)
        match tree.body:
            case [nodes.Output(nodes=[only])] if keep_type and not isinstance(only, nodes.TemplateData):
                return _value_program(only, source)
        read = references(tree, source)
        return Program(SANDBOX.from_string(_adjusted(tree)).render, read, typed=False)


def compile_expression(source: str) -> Program:
    """Compile an expression that is written without braces."""
    with _syntax_errors(source):
        parser = Parser(SANDBOX, source, state="variable")
        expression = parser.parse_expression()
        if not parser.stream.eos:
            parser.fail(f"unexpected {parser.stream.current.value!r} after the expression")
        return _value_program(expression, source)


def _value_program(expression: nodes.Expr, source: str) -> Program:
    read = references(expression, source)
    template = SANDBOX.from_string(_adjusted(nodes.Template([nodes.Assign(nodes.Name("value", "store"), expression)])))
    return Program(lambda names: to_json(vars(template.make_module(names))["value"]), read, typed=True)


def has_comments(source: str) -> bool:
    """Whether a template plainly means comments by `{#`, which is common in prompts, as in the shell's `${#x}`."""
    return "${#" not in source and source.rfind("#}") > source.rfind("{#") + 1


@contextmanager
def _syntax_errors(source: str) -> Iterator[None]:
    try:
        yield
    except TemplateSyntaxError as error:
        where = f" (line {error.lineno})" if "\n" in source.strip() else ""
        raise FoxflowError("EPARSE", f"{error.message}{where}") from None


def _adjusted(tree: nodes.Template) -> nodes.Template:
    _Adjuster().visit(tree)
    tree.set_lineno(1).set_environment(SANDBOX)
    return tree


class _Adjuster(NodeTransformer):
    """Tells each lookup what its owner is called, makes `~` print JSON, and refuses now what would fail later."""

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Expr:
        return self._field(node.node, nodes.Const(node.attr))

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        return self.generic_visit(node) if isinstance(node.arg, nodes.Slice) else self._field(node.node, node.arg)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        """Keep a call's attribute: `data.items()` is the method even where `data.items` is a field."""
        callee = node.node
        if not isinstance(callee, nodes.Getattr):
            return self.generic_visit(node)
        node.node = callee.node
        self.generic_visit(node)
        callee.node, node.node = node.node, callee
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Expr:
        return nodes.Concat([_filtered(self.visit(part), "string") for part in node.nodes])

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        _require_known("filter", node, FILTERS.keys())
        return self.generic_visit(node)

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        _require_known("test", node, TESTS.keys())
        return self.generic_visit(node)

    def visit_Include(self, node: nodes.Stmt) -> nodes.Node:
        raise TemplateSyntaxError("a template cannot include, import or extend another", node.lineno)

    visit_Import = visit_FromImport = visit_Extends = visit_Include

    def _field(self, owner: nodes.Expr, key: nodes.Expr) -> nodes.Expr:
        spelling = nodes.Const(_spelling(owner))
        return _filtered(self.visit(owner), FIELD, self.visit(key), spelling)


def _filtered(value: nodes.Expr, name: str, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None)


def _require_known(kind: str, node: nodes.Filter | nodes.Test, known: Collection[str]) -> None:
    if node.name not in known:
        raise TemplateSyntaxError(f"there is no {kind} {node.name!r}{suggest(node.name, known)}", node.lineno)


def _spelling(node: nodes.Expr) -> str:
    if isinstance(node, nodes.Name):
        return node.name
    if not isinstance(node, nodes.Getattr | nodes.Getitem):
        return "(…)"
    owner, key = _spelling(node.node), key_of(node)
    return f"{owner}[…]" if key is None else format_path(owner, (key,))
