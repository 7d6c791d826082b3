"""Running a Go template."""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Reference
from foxflow.model.values import Json, Object, as_text
from foxflow.transforms.templates.go.functions import FUNCTIONS
from foxflow.transforms.templates.go.parser import Parser
from foxflow.transforms.templates.go.tree import (
    DOT,
    Block,
    CallExpression,
    Constant,
    Expression,
    Fields,
    Name,
    Pipeline,
    Statement,
    Variable,
)
from foxflow.transforms.templates.program import Program, missing_message
from foxflow.transforms.wording import describe_type, format_path


def compile_template(source: str, *, keep_type: bool) -> Program:
    """Compile a template. With `keep_type`, one that is a single action gives its value and not text."""
    parser = Parser(source)
    body = parser.template()
    read = [Reference((), name.keys, guarded=False) for name in dict.fromkeys(parser.names)]
    match body:
        case [Pipeline(value, variables=())] if keep_type:
            return Program(lambda names: _Scope(names, ChainMap()).value(value), read, typed=True)
    return Program(lambda names: "".join(_Scope(names, ChainMap()).run(body)), read, typed=False)


class _Scope(NamedTuple):
    """The names and variables at one point of a template, and the evaluation of statements there."""

    names: Object
    variables: ChainMap[str, Json]

    def run(self, body: list[Statement]) -> Iterator[str]:
        for statement in body:
            match statement:
                case str():
                    yield statement
                case Pipeline(value, variables=()):
                    yield as_text(self.value(value))
                case Pipeline(value):
                    self._bind(statement, self.value(value))
                case Block():
                    yield from self._inner({})._block(statement)

    def value(self, expression: Expression) -> Json:
        match expression:
            case Constant(value):
                return value
            case Name(keys):
                return _follow("", self.names, keys)
            case Variable(name):
                return self.variables[name]
            case Fields(owner, keys):
                return _follow(owner.name if isinstance(owner, Variable) else "(…)", self.value(owner), keys)
            case CallExpression("and" | "or" as function, arguments):
                for argument in arguments:
                    if bool(value := self.value(argument)) == (function == "or"):
                        break
                return value
            case _:
                return FUNCTIONS[expression.function](*map(self.value, expression.arguments))

    def _block(self, block: Block) -> Iterator[str]:
        value = self.value(block.pipeline.value)
        entries = _entries(value) if block.keyword == "range" else [(None, value)]
        self._bind(block.pipeline, value, value)
        if not value:
            yield from self.run(block.otherwise)
            return
        for key, item in entries:
            self._bind(block.pipeline, key, item)
            yield from self._inner({} if block.keyword == "if" else {DOT: item}).run(block.body)

    def _bind(self, pipeline: Pipeline, *values: Json) -> None:
        """Set a pipeline's variables, the last to the last value, as in `range $key, $item := …`."""
        for name, value in zip(reversed(pipeline.variables), reversed(values), strict=False):
            scopes = self.variables.maps
            next(scope for scope in scopes if pipeline.declares or name in scope)[name] = value

    def _inner(self, variables: Object) -> "_Scope":
        return _Scope(self.names, self.variables.new_child(variables))


def _follow(owner: str, value: Json, keys: tuple[str, ...]) -> Json:
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            raise FoxflowError("EPARSE", missing_message("(.)" if owner == DOT else owner, value, key))
        value = value[key]
        owner = format_path(owner.removesuffix(DOT), (key,)) if owner else key
    return value


def _entries(value: Json) -> Iterable[tuple[Json, Json]]:
    if isinstance(value, dict):
        return sorted(value.items())
    if type(value) is int:
        return enumerate(range(value))
    if value is None or isinstance(value, list):
        return enumerate(value or [])
    raise FoxflowError("EPARSE", f"range cannot go over {describe_type(value)}")
