"""Telling Go's syntax from Jinja's, and cutting it into text and actions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foxflow.model.errors import FoxflowError

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`"""
_SPACE = " \t\r\n"

# Jinja's raw blocks and statements are matched only to pass over whatever Go they quote.
_TAG = re.compile(
    r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:endraw|\Z)|\{%(?:(?!%\}|\{%).)*+%\}"
    rf"|\{{\{{-?(?P<action>\s*/\*|(?:{_QUOTED}|(?!\}}\}}).)*+)",
    re.DOTALL,
)
_GO_MARK = re.compile(r"(?:^|[\s(|,=])[.$]|^\s*(?:/\*|end\s*-?$)")

_OPENING = re.compile(r"\{\{(?P<trim>-\s)?")
_TOKEN = re.compile(
    r"(?P<close>\s+-\}\}|\s*\}\})|\s+|(?P<comment>/\*.*?\*/)"
    rf"|(?P<string>{_QUOTED})"
    r"|(?P<number>[-+]?\.?\d(?:[eE][-+]|[\w.])*)"
    r"|(?P<field>(?:\.[^\W\d]\w*)+|\.)"
    r"|(?P<variable>\$\w*(?:\.[^\W\d]\w*)*)"
    r"|(?P<word>\w+)"
    r"|(?P<closing>\)(?:\.[^\W\d]\w*)*)"
    r"|(?P<mark>:=|[=(|,])",
    re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str


def is_go(source: str) -> bool:
    """Whether a template is in Go's syntax rather than Jinja's."""
    actions = (tag["action"] for tag in _TAG.finditer(source) if tag["action"])
    return any(_GO_MARK.search(re.sub(_QUOTED, '""', action, flags=re.DOTALL)) for action in actions)


def syntax_error(message: str) -> FoxflowError:
    return FoxflowError("EPARSE", f"{message} (in a Go template)")


def scan(source: str) -> Iterator[str | list[Token]]:
    """Yield text, already trimmed, and the tokens of each action. Comments and empty text are left out."""
    position, trim = 0, False
    while True:
        opening = _OPENING.search(source, position)
        text = source[position : opening.start() if opening else None]
        text = text.lstrip(_SPACE) if trim else text
        if text := text.rstrip(_SPACE) if opening and opening["trim"] else text:
            yield text
        if not opening:
            return
        tokens, close = _action(source, opening.end())
        if [token.kind for token in tokens] != ["comment"]:
            yield tokens
        position, trim = close.end(), "-" in close[0]


def _action(source: str, position: int) -> tuple[list[Token], re.Match[str]]:
    tokens: list[Token] = []
    while match := _TOKEN.match(source, position):
        if match.lastgroup == "close":
            return tokens, match
        if match.lastgroup:
            tokens.append(Token(match.lastgroup, match[0]))
        position = match.end()
    rest = source[position : position + 20]
    raise syntax_error(f"unexpected {rest[0]!r} at {rest!r}" if rest else "an action is not closed with }}")
