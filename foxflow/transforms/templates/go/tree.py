"""A parsed Go template."""

from typing import NamedTuple, TypeAlias

from foxflow.model.values import Json

DOT = "."
"""Inside `range` and `with`, the dot is a variable like any other."""


class Constant(NamedTuple):
    value: Json


class Name(NamedTuple):
    """A path into the names that the template is rendered with."""

    keys: tuple[str, ...]


class Variable(NamedTuple):
    name: str


class Fields(NamedTuple):
    """A path into the value of an expression."""

    owner: "Expression"
    keys: tuple[str, ...]


class CallExpression(NamedTuple):
    function: str
    arguments: tuple["Expression", ...]


Expression: TypeAlias = Constant | Name | Variable | Fields | CallExpression


class Pipeline(NamedTuple):
    """An expression with the variables that take its value. As a statement without any, it prints the value."""

    value: Expression
    variables: tuple[str, ...]
    declares: bool


class Block(NamedTuple):
    """An `if`, a `range` or a `with`, up to its `end`."""

    keyword: str
    pipeline: Pipeline
    body: list["Statement"]
    otherwise: list["Statement"]


Statement: TypeAlias = str | Pipeline | Block
