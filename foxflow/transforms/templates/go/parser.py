"""Parsing a Go template, by recursive descent."""

import ast
from collections import deque

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.values import Json
from foxflow.transforms.templates.go.functions import FUNCTION_NAMES, check_arity
from foxflow.transforms.templates.go.lexer import Token, scan, syntax_error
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

_BLOCKS = ("if", "range", "with")
_CONSTANTS = {"true": True, "false": False, "nil": None}
_IDS = {"NodeID": ("node", "id"), "FlowID": ("flow", "id"), "RunID": ("run", "id")}
_END = Token("end", "}}")


class Parser:
    """Parses one template. `scope` holds the variables that may be used, and the dot once it is no longer the data."""

    def __init__(self, source: str) -> None:
        self.names: list[Name] = []
        self._pieces = scan(source)
        self._tokens: deque[Token] = deque()

    def template(self) -> list[Statement]:
        body, ending = self._body(set())
        if ending:
            raise syntax_error(f"{{{{{ending}}}}} has no if, range or with before it")
        return body

    def _body(self, scope: set[str]) -> tuple[list[Statement], str | None]:
        """Parse statements up to an `else` or an `end`, and return them with which of the two it was."""
        body: list[Statement] = []
        for piece in self._pieces:
            if isinstance(piece, str):
                body.append(piece)
                continue
            self._tokens = deque([*piece, _END])
            if ending := self._accept("else", "end"):
                return body, ending
            keyword = self._accept(*_BLOCKS)
            body.append(self._block(keyword, set(scope)) if keyword else self._pipeline(scope, most_variables=1))
        return body, None

    def _block(self, keyword: str, scope: set[str]) -> Block:
        pipeline = self._pipeline(scope, most_variables=2 if keyword == "range" else 1)
        body, ending = self._body(set(scope) if keyword == "if" else {*scope, DOT})
        otherwise: list[Statement] = []
        if ending == "else":
            if chained := self._accept("if", "with"):
                return Block(keyword, pipeline, body, [self._block(chained, scope)])
            self._finish_action()
            otherwise, ending = self._body(scope)
        if ending != "end":
            raise syntax_error(f"{{{{{keyword}}}}} is not closed with {{{{end}}}}")
        self._finish_action()
        return Block(keyword, pipeline, body, otherwise)

    def _pipeline(self, scope: set[str], most_variables: int) -> Pipeline:
        variables, operator = [], None
        if any(token.text in (":=", "=") for token in self._tokens):
            variables.append(self._target())
            while len(variables) < most_variables and self._accept(","):
                variables.append(self._target())
            if not (operator := self._accept(":=", "=")):
                raise _unexpected(self._tokens[0])
        value = self._commands(scope)
        self._finish_action()
        if operator == ":=":
            scope.update(variables)
        for variable in variables:
            _require_declared(variable, scope)
        return Pipeline(value, tuple(variables), declares=operator == ":=")

    def _target(self) -> str:
        token = self._tokens.popleft()
        if token.kind != "variable" or token.text == "$" or "." in token.text:
            raise syntax_error(f"{token.text!r} cannot be assigned to")
        return token.text

    def _commands(self, scope: set[str]) -> Expression:
        """Parse commands that are joined by pipes: `a | f b` is `f b a`."""
        value = self._command(scope)
        while self._accept("|"):
            value = self._command(scope, value)
        return value

    def _command(self, scope: set[str], *piped: Expression) -> Expression:
        function = self._accept(*FUNCTION_NAMES)
        if not function:
            first = self._tokens[0]
            operand = self._operand(scope)
            if piped:
                raise syntax_error(f"{first.text} is not a function, so nothing can be piped into it")
            return operand
        arguments = []
        while self._tokens[0].kind not in ("end", "closing") and self._tokens[0].text != "|":
            arguments.append(self._operand(scope))
        check_arity(function, len(arguments) + len(piped))
        return CallExpression(function, (*arguments, *piped))

    def _operand(self, scope: set[str]) -> Expression:
        token = self._tokens.popleft()
        match token.kind:
            case "string" | "number":
                return Constant(_literal(token))
            case "field" | "variable":
                return self._path(token.text, scope)
            case "word" if token.text in _CONSTANTS:
                return Constant(_CONSTANTS[token.text])
            case "word" if token.text not in FUNCTION_NAMES:
                raise syntax_error(f"{token.text!r} is not supported{suggest(token.text, FUNCTION_NAMES)}")
            case "mark" if token.text == "(":
                inner = self._commands(scope)
                if (closing := self._tokens.popleft()).kind != "closing":
                    raise _unexpected(closing)
                return Fields(inner, _keys(closing.text))
        raise _unexpected(token)

    def _path(self, text: str, scope: set[str]) -> Expression:
        head, keys = text.partition(".")[0] or DOT, _keys(text)
        if head == "$" or (head == DOT and DOT not in scope):
            name = Name((*_IDS[keys[0]], *keys[1:]) if keys and keys[0] in _IDS else ("data", *keys))
            self.names.append(name)
            return name
        _require_declared(head, scope)
        return Fields(Variable(head), keys)

    def _accept(self, *texts: str) -> str | None:
        return self._tokens.popleft().text if self._tokens[0].text in texts else None

    def _finish_action(self) -> None:
        if self._tokens[0] is not _END:
            raise _unexpected(self._tokens[0])


def _keys(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(".")[1:]))


def _literal(token: Token) -> Json:
    """Return the value of a number or a quoted string, which Go writes as Python does."""
    if token.text.startswith("`"):
        return token.text[1:-1]
    if token.text.startswith("'"):
        raise syntax_error(f"the character constant {token.text} is not supported; put text in double quotes")
    try:
        value = ast.literal_eval(token.text)
    except (SyntaxError, ValueError):
        value = None
    if not isinstance(value, str | int | float):
        raise syntax_error(f"{token.text} is not a valid {token.kind}")
    return value


def _require_declared(variable: str, scope: set[str]) -> None:
    if variable not in scope:
        raise syntax_error(f"the variable {variable} is not declared{suggest(variable, scope - {DOT})}")


def _unexpected(token: Token) -> FoxflowError:
    return syntax_error(f"unexpected {token.text!r}")
