"""A headless agent's progress entries, as a person reads them."""

from foxflow.executors.terminal_text import plain
from foxflow.model.values import Object

_MARKS = {"agent": "#", "session": "#", "notice": "#", "tool_call": ">", "denial": "!", "retry": "!", "error": "!"}
_LONGEST_CALL = 200


def paragraph(progress: Object) -> str:
    """What the agent says has no mark."""
    kind, text = progress["type"], plain(progress["text"]).strip("\n")
    if kind == "tool_call":
        text = " ".join(text.split())
        text = text if len(text) <= _LONGEST_CALL else f"{text[: _LONGEST_CALL - 1]}…"
    return f"{_MARKS[kind]} " + text.replace("\n", "\n  ") if kind in _MARKS else text
