"""The guard: a program that checks one tool call, for a CLI whose own rules cannot enforce a level.

The CLI runs this module before the call. Status 0 permits it; otherwise stderr has the reason, which the model is told.
The rules are in the command line, so that no edit of the agent's can change them.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from typing import NamedTuple

from foxflow.executors.agents.push_spelling import read_push
from foxflow.model.marker import MARKER
from foxflow.model.values import Object

REFUSAL = "foxflow does not permit this"
REFUSED_STATUS = 2
_PROTECTED = {"..", ".git", MARKER}
"""The last two hold programs that a permitted command runs: git's hooks, and the `foxflow` that pushes."""

# Only text that a shell takes literally. `#` is out, because a quote inside a comment opens nothing.
_LITERAL = r"""[^'"\\$`#;&|<>()\n]|'[^']*'|"(?:[^"\\$`]|\\.)*"|\\."""
_COMMAND = re.compile(rf"((?:[ ]2>&1(?![^ \n;|&])|{_LITERAL})++)(?:&&|\|\|?|[;\n]|\Z)", re.DOTALL)
_PATCHED = re.compile(r"^[^\S\n]*\*\*\* (?:\w+ File|Move to):(.*)", re.MULTILINE)


class ToolNames(NamedTuple):
    """What a CLI calls its tools. Any that is not named is refused."""

    shell: str
    reading: Sequence[str] = ()
    writing: Sequence[str] = ()
    path: str = ""
    """The argument in which a writing tool is given its file."""
    patching: Sequence[str] = ()
    """Those whose `input` is a patch that names its files."""


class ToolGuard(NamedTuple):
    """The rules for one turn's tool calls. As JSON, it is this program's first argument."""

    tools: ToolNames
    allow: Sequence[str]
    writable: str | None
    """The working directory, if files in it may be changed."""
    result_file: str | None = None
    """A file that may be written at any level."""

    def denial_reason(self, tool: str, arguments: Object) -> str | None:
        """Say why this call is refused. None if it is permitted."""
        tools = self.tools
        if tool == tools.shell:
            return self._command_denial(arguments["command"])
        if tool in tools.reading:
            return None
        needs_more = f"{tool} needs a higher `permissions`"
        if tool not in (*tools.writing, *tools.patching):
            return needs_more
        paths = [arguments[tools.path]] if tool in tools.writing else _patched_files(arguments.get("input", ""))
        if paths and all(is_result_file(path, self.result_file) for path in paths):
            return None
        if self.writable is None:
            return needs_more
        if paths and all(_is_inside(path, self.writable) for path in paths):
            return None
        return f"only files in {self.writable} may be changed, and none under .git or {MARKER}"

    def _command_denial(self, line: str) -> str | None:
        commands = simple_commands(line.strip())
        if commands is None and self.result_file and read_push(line, {}):
            return f"write the JSON to {self.result_file}, and push with --data @ and that path"
        if commands is None:
            return "a command may have no redirection, substitution, variable or comment; put text in single quotes"
        prefixes = [shlex.split(prefix) for prefix in self.allow]
        if all(any(words[: len(prefix)] == prefix for prefix in prefixes) for words in commands):
            return None
        return f"each command has to start with one of: {', '.join(self.allow)}"


def simple_commands(line: str) -> list[list[str]] | None:
    """Return the words of each command in a list or pipeline, or None if the shell would do more than run them."""
    commands, position = [], 0
    while position < len(line):
        if not (found := _COMMAND.match(line, position)):
            return None
        commands.append(shlex.split(found[1]))
        position = found.end()
    return commands


def _patched_files(patch: str) -> list[str]:
    return [path.strip() for path in _PATCHED.findall(patch)]


def is_result_file(path: str, result_file: str | None) -> bool:
    """Say whether a path is the result file's, as the prompt gives it, and no link has been put there."""
    return path == result_file and not os.path.islink(path)


def _is_inside(path: str, directory: str) -> bool:
    if path.startswith(("~", "@")):  # a CLI may expand the one and drop the other
        return False
    root, joined = os.path.realpath(directory), os.path.join(directory, path)
    # A CLI may resolve `..` before it follows links, or after.
    resolved = (os.path.realpath(joined), os.path.realpath(os.path.normpath(joined)))
    return all(_PROTECTED.isdisjoint(os.path.relpath(each, root).lower().split(os.sep)) for each in resolved)


def main(rules: str, command: str | None = None) -> int:
    """Check the shell command if one is given, and otherwise the call that stdin describes."""
    tools, *others = json.loads(rules)
    guard = ToolGuard(ToolNames(*tools), *others)
    if command is None:
        call = json.load(sys.stdin.buffer)
        reason = guard.denial_reason(call["tool_name"], call["tool_input"])
    else:
        reason = guard.denial_reason(guard.tools.shell, {"command": command})
    if reason:
        print(f"{REFUSAL}: {reason}", file=sys.stderr)
    return REFUSED_STATUS if reason else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
