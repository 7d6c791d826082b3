"""The JSON in an agent's final message."""

import json
import re
from collections.abc import Iterator

from foxflow.model.values import Json

_FENCE = re.compile(r"^[ \t]*```+[ \t]*(?:json\w?)?[ \t]*\r?\n\s*", re.MULTILINE | re.IGNORECASE)


def json_in(message: str) -> Iterator[Json]:
    """The whole message, or each fenced part, last first. A string may hold ```, so the parser finds the end."""
    text, decoder = message.strip(), json.JSONDecoder()
    for start in (0, *reversed([fence.end() for fence in _FENCE.finditer(text)])):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if text[end : end + 200].lstrip().startswith("```") if start else end == len(text):
            yield value
