"""Reading the result out of a shell command that is nothing but a push, however a model has spelled it.

A CLI's rules refuse most spellings, and the kernel a long one. Nothing here runs the command or permits it.
"""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

PUSH_COMMAND = "foxflow flow output"

_SPACE = r"(?:[ \t]|\\\n)++"
_VARIABLE = r"\$(?:FOXFLOW_[A-Z_]+|\{FOXFLOW_[A-Z_]+\})"
_PIECE = rf"""[\w./:=@+,%-]++|'[^']*+'|"(?:[^"\\$`]++|\\.|{_VARIABLE})*+"|\\[^\n]|{_VARIABLE}"""
_WORD = rf"(?:{_PIECE})++"
_HEREDOC_OPENING = r"<<-?[ ]*(?P<quote>['\"]?)(?P<tag>\w+)(?P=quote)"
_HEREDOC_BODY = r"\n(?P<body>.*?)\n[ \t]*(?P=tag)(?=\n|\)|\Z)"
_AFTER = r"(?:[ ]*+2>&1|[ ]*+(?:;|&&|\|\|?|\n)\s*+(?:echo|head|tail|cat|jq)\b[^\n;&|<>`(]*+)*?[ ;]*"
_PUSH = rf"(?:[\w./-]*/)?{PUSH_COMMAND}(?P<before>(?:{_SPACE}(?!--data){_WORD})*+){_SPACE}--data(?:=|{_SPACE})"
_OPTIONS = rf"(?P<after>(?:{_SPACE}--[a-z]+(?:=|{_SPACE}){_WORD})*+)"
_FROM_STDIN = rf"{_PUSH}(?:-|@/dev/stdin){_OPTIONS}"
_SPELLINGS = [
    rf"{_FROM_STDIN}[ ]*{_HEREDOC_OPENING}{_AFTER}{_HEREDOC_BODY}",
    rf"{_FROM_STDIN}[ ]*<<<[ ]*(?P<text>{_WORD})",
    rf"{_FROM_STDIN}[ ]*<[ ]*(?P<file>{_WORD})",
    rf"cat[ ]*{_HEREDOC_OPENING}[ ]*\|[ ]*{_FROM_STDIN}{_AFTER}{_HEREDOC_BODY}",
    rf"cat[ ]+(?P<file>{_WORD})[ ]*\|\s*{_FROM_STDIN}",
    rf"(?:echo(?:[ ]-n)?|printf[ ]'%s(?:\\n)?')[ ]+(?P<text>{_WORD})[ ]*\|\s*{_FROM_STDIN}",
    rf'{_PUSH}"\$\(cat[ ]*{_HEREDOC_OPENING}{_HEREDOC_BODY}\s*\)"{_OPTIONS}',
    rf'{_PUSH}"\$\((?:cat[ ]+|<[ ]*)(?P<file>{_WORD})\)"{_OPTIONS}',
    rf"{_PUSH}(?P<data>{_WORD}){_OPTIONS}",
]


class SpelledPush(NamedTuple):
    """A push as a command gives it. It has either `text` or `file`."""

    arguments: list[str]
    """Those of `flow output`, without `--data`."""
    text: str | None = None
    file: str | None = None
    """Relative to where the command runs."""


def push_command_in(arguments: object) -> str | None:
    """Return the shell command among the arguments of a tool call, if it has a push in it."""
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return command if isinstance(command, str) and PUSH_COMMAND in command else None


def read_push(command: str, env: Mapping[str, str]) -> SpelledPush | None:
    """Return the push that a command makes. None if it does anything else too, or computes its data."""
    if PUSH_COMMAND not in command:
        return None
    patterns = (rf"\s*(?:cd[ ]+(?P<cwd>{_WORD})[ ]*&&\s*)?{spelling}{_AFTER}\s*" for spelling in _SPELLINGS)
    if not (found := next(filter(None, (re.fullmatch(each, command, re.DOTALL) for each in patterns)), None)):
        return None
    parts = found.groupdict("")
    arguments = [_unquoted(word, env) for word in re.findall(_WORD, parts["before"] + parts["after"], re.DOTALL)]
    if body := parts.get("body"):
        is_computed = not parts["quote"] and re.search(r"(?<!\\)[$`]", body)
        ends_sooner = re.search(rf"^{parts['tag']}$", body, re.MULTILINE)
        return None if is_computed or ends_sooner else SpelledPush(arguments, body)
    text, file, data, cwd = (_unquoted(parts.get(name, ""), env) for name in ("text", "file", "data", "cwd"))
    if file or data.startswith("@"):
        return SpelledPush(arguments, file=os.path.join(cwd, file or data[1:]))
    return SpelledPush(arguments, text or data)


def _unquoted(word: str, env: Mapping[str, str]) -> str:
    """Return what a shell makes of one word."""

    def expanded(found: re.Match[str]) -> str:
        return env.get(found[0].strip("${}"), "") if found[0].startswith("$") else found[0][1:].strip("\n")

    def piece(found: re.Match[str]) -> str:
        if found[0].startswith("'"):
            return found[0][1:-1]
        if found[0].startswith('"'):
            return re.sub(rf'\\[\\"$`\n]|{_VARIABLE}', expanded, found[0][1:-1])
        return expanded(found) if found[0].startswith(("$", "\\")) else found[0]

    return re.sub(_PIECE, piece, word, flags=re.DOTALL)
