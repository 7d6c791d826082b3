"""Durations as people write them: `500ms`, `30s`, `1h30m`, or a number of seconds."""

import re

_UNITS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_NUMBER = r"\d+(?:\.\d+)?"
_PART = rf"({_NUMBER}) *(ms|[dhms]) *"
_LONGEST = 3650 * _UNITS["d"]


def parse_duration(written: object) -> float:
    """Return a duration in seconds. Raises `ValueError`."""
    text = str(written).strip()
    if re.fullmatch(_NUMBER, text) or (isinstance(written, float) and written >= 0):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_PART})+", text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    else:
        raise ValueError(f"{written!r} is not a duration; write 500ms, 30s, 1h30m or a number of seconds")
    if seconds > _LONGEST:
        raise ValueError(f"{written!r} is longer than ten years")
    return seconds


def format_duration(seconds: float) -> str:
    """Return seconds as people write them, rounded: `500ms`, `1.5s`, `1h30m`."""
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.3g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return "".join(f"{count}{unit}" for count, unit in ((hours, "h"), (minutes, "m"), (rest, "s")) if count)
