"""Finding where two JSON values differ, with short excerpts however large they are."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from foxflow.model.language import KeyPath
from foxflow.model.values import Json, encode, same, shortened

_ABSENT = object()
_WIDTH, _LEAD = 120, 30


class Change(NamedTuple):
    """One place at which two values differ."""

    path: KeyPath
    a: str | None
    """The value as JSON, cut down to where the two part. None if there is no such key or element."""
    b: str | None


def changes(
    a: Json, b: Json, path: KeyPath = (), shown: Callable[[Json], Json] = lambda value: value
) -> Iterator[Change]:
    """Yield the innermost places that differ. `1` equals `1.0`, and not `true`. Excerpts are of `shown`."""
    if isinstance(a, dict) and isinstance(b, dict):
        for key in () if same(a, b) else a | b:
            yield from changes(a.get(key, _ABSENT), b.get(key, _ABSENT), (*path, shown(key)), shown)
    elif isinstance(a, list) and isinstance(b, list):
        for index in range(0 if same(a, b) else max(len(a), len(b))):
            yield from changes(_element(a, index), _element(b, index), (*path, index), shown)
    elif a != b or isinstance(a, bool) != isinstance(b, bool):
        left, right = ("" if each is _ABSENT else encode(shown(each)) for each in (a, b))
        start = _common_prefix_length(left, right) - _LEAD if max(len(left), len(right)) > _WIDTH else 0
        yield Change(path, _excerpt(left, start), _excerpt(right, start))


def _element(values: list[Json], index: int) -> Json:
    return values[index] if index < len(values) else _ABSENT


def _common_prefix_length(left: str, right: str) -> int:
    """Bisect for where two texts part. A loop over characters would take seconds for the largest values."""
    return bisect_left(range(min(len(left), len(right))), True, key=lambda end: left[: end + 1] != right[: end + 1])


def _excerpt(text: str, start: int) -> str | None:
    return shortened(f"…{text[start : start + _WIDTH]}" if start > 0 else text, _WIDTH) or None
