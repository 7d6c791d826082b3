"""Telling a program's reply from what else its terminal shows once a line has been typed."""

from foxflow.terminal.text import plain_text

_COMPARED = 256
"""On a busy machine the kernel drops parts of a long echo, though never its beginning."""


def without_echo(before: str, typed: str, after: str) -> str:
    """`after` as plain text, less the echo of `typed` and a return of the prompt at which `before` ended."""
    first_line, ended, rest = after.partition("\n")
    still_echoing = not ended and _ink(typed).startswith(_ink(first_line))
    if still_echoing or _ink(first_line) == _ink(typed):
        after = rest
    finished, _, unfinished = plain_text(after).rpartition("\n")
    prompt = plain_text(before).rpartition("\n")[2]
    return (finished if unfinished == prompt else f"{finished}\n{unfinished}").strip()


def _ink(line: str) -> str:
    """A line editor wraps its echo with spaces and carriage returns of its own."""
    return "".join(plain_text(line.replace("\r", "")).split())[:_COMPARED]
