"""Drawing tool calls on a terminal."""

import difflib
import json
from pathlib import Path

from rich.console import Group
from rich.panel import Panel
from rich.text import Text

from foxflow.executors.agents.adapter import Called
from foxflow.terminal.console import brief, text

_OUTPUT_LINES = 8
_DIFF_LINES = 40
_SUBJECTS = ("command", "pattern", "role", "name", "question", "path")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def heading(call: Called, width: int) -> Text:
    """Return a call's tool and its main argument, on one line."""
    subject = next((call.input[key] for key in _SUBJECTS if key in call.input), call.input or "")
    return Text.assemble(brief(call.tool, style="bold"), " ", brief(subject, max(width - len(call.tool) - 10, 10)))


def diff_of(call: Called) -> list[Text]:
    """Return the diff that a `write` or an `edit` would make. Call this before the tool runs."""
    match call:
        case Called("edit", {"old": str(before), "new": str(after)}):
            if before and before in (whole := _current_text(call.input["path"])):
                before, after = whole, whole.replace(before, after)
        case Called("write", {"content": str(after)}):
            before = _current_text(call.input["path"])
        case _:
            return []
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm=""))[2:]
    return [Text(_escaped(line), _DIFF_STYLES.get(line[0], "")) for line in lines]


def approval_panel(call: Called, reason: str, width: int) -> Panel:
    """Return the panel that asks about a call. Nothing is left out, since a person approves what they see."""
    whole = call.input["command"] if call.tool == "shell" else json.dumps(call.input, indent=2, ensure_ascii=False)
    diff = diff_of(call)
    body = [Text(_escaped(call.input["path"])), *diff] if diff else [Text(_escaped(whole))]
    title = brief(call.tool, width, "bold")
    return _panel(title, [*body, text(f"It needs your approval: {reason}.", "dim")], "yellow")


def result_panel(call: Called, diff: list[Text], output: str, width: int, *, failed: bool) -> Panel:
    """Return the panel of a call that has ended, with its diff or a part of its output."""
    lines = [text(line[: width * 2], "" if failed else "dim") for line in text(output).plain.rstrip().splitlines()]
    if diff and not failed:
        body = _first(diff, _DIFF_LINES)
    elif call.tool == "shell":
        body = _first(lines[::-1], _OUTPUT_LINES)[::-1]
    else:
        body = _first(lines, _OUTPUT_LINES)
    return _panel(heading(call, width), body, "red" if failed else "bright_black")


def _panel(title: Text, body: list[Text], colour: str) -> Panel:
    return Panel(Group(*body), title=Text.assemble(title, style="default"), title_align="left", border_style=colour)


def _first(lines: list[Text], most: int) -> list[Text]:
    more = len(lines) - most
    return [*lines[:most], Text(f"… {more:,} more lines", "dim italic")] if more > 1 else lines


def _current_text(path: str) -> str:
    """Return a file's text. One that cannot be read is shown as new, and the tool's own error follows."""
    try:
        return Path(path).read_text("utf-8", "replace") if Path(path).is_file() else ""
    except OSError:
        return ""


def _escaped(code: str) -> str:
    """Spell out control characters, so that none can hide a part of what will run."""
    return "".join(each if each.isprintable() or each in "\n\t" else repr(each)[1:-1] for each in code)
