"""Reading a result from an agent's final message, where JSON may also be a quoted example."""

import json
import re
from collections.abc import Iterator

from foxflow.model.values import Json

_FENCE = r"^[ \t]*```+[ \t]*(?:json\w?)?[ \t]*\r?\n\s*"
_START = re.compile(rf"(?P<fence>{_FENCE})|^(?=[{{\[])", re.MULTILINE | re.IGNORECASE)
_MOST_STARTS = 100


def json_values_in(message: str, *, was_asked_for: bool) -> Iterator[Json]:
    """Yield the JSON that is the whole of a message, bare or in a fence.

    Where the agent `was_asked_for` JSON, words may lead up to it, if the message ends with it and has no other.
    """
    text, decoder = message.strip(), json.JSONDecoder()
    starts = [(0, 0, False), *((found.start(), found.end(), bool(found["fence"])) for found in _START.finditer(text))]
    for opening, start, is_fenced in starts[:_MOST_STARTS]:
        if opening and not was_asked_for:
            return
        try:
            value, end = decoder.raw_decode(text, start)  # a string may hold ```, so the parser finds the end
        except (ValueError, RecursionError):
            continue
        if re.fullmatch(r"\s*```+" if is_fenced else "", text[end:]):
            yield value
            return
        if is_fenced or isinstance(value, dict):
            return
