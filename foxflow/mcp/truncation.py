"""Keeping a reply small enough for a model's context."""

from itertools import islice

from foxflow.model.values import Json, Object, encode, shortened

MOST_CHARACTERS = 24_000
_NARROWEST_TEXT = 64
_FEWEST_KEYS = 16
"""The keys that an object always keeps: all of foxflow's own have fewer, so only users' larger ones are cut."""


def truncated(reply: Object, most: int = MOST_CHARACTERS) -> Object:
    """Cut a reply to `most` characters. A cut one has `truncated`, and its longest texts and lists end in `…`."""
    cut, width = reply, most
    while len(encode(cut)) > most:
        if not (width := width // 2):
            return {"truncated": True, "text": shortened(encode(reply), most // 4)}
        cut = {**_cut(reply, width), "truncated": True}
    return cut


def _cut(value: Json, width: int) -> Json:
    if isinstance(value, str):
        return shortened(value, max(width, _NARROWEST_TEXT))
    if isinstance(value, list):
        kept = [_cut(item, width) for item in value[:width]]
        return kept if len(value) <= width else [*kept, f"… {len(value) - width} more"]
    if isinstance(value, dict):
        fields = {key: _cut(item, width) for key, item in islice(value.items(), max(width, _FEWEST_KEYS))}
        return fields if len(fields) == len(value) else {**fields, "…": f"{len(value) - len(fields)} more"}
    return value
