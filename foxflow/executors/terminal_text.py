"""A terminal's output as plain text."""

import re

_ESCAPES = re.compile(
    r"""
      \x1b\[ [0-?]* [ -/]* [@-~]                     # control sequences: colours, cursor movement
    | \x1b[\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)?   # strings: titles, links
    | \x1b [ -/]* [0-~]
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)


def plain(output: str) -> str:
    """Without escape codes. Of a line that was drawn over, as a progress bar is, the last version stays."""
    lines = _ESCAPES.sub("", output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
