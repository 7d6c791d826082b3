"""The items of a `for_each` that has a `key`: their names, and the order that `after` gives them."""

import re
from collections import Counter
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.policy import ForEach
from foxflow.model.values import Json, Object, encode, shortened

_LONGEST_NAME = 60


class KeyedItems(NamedTuple):
    """A list whose keys and dependencies have been checked."""

    values: list[Json]
    keys: list[str]
    after: list[list[int]] | None
    """For each item, the positions of those that it waits for."""


@dataclass(frozen=True)
class ListCheck:
    """All that it takes to try the result of the node `source` as the list of the node `fanout`."""

    source: str
    fanout: str
    for_each: ForEach
    names: Object


def keyed(values: list[Json], given_keys: list[Json], given_after: list[Json] | None) -> KeyedItems:
    """Return the items with these keys, each waiting for these others. Raises if that can never be."""
    keys = [_key(key, f"for_each.key of item {position}") for position, key in enumerate(given_keys)]
    if repeated := [key for key, count in Counter(keys).items() if count > 1]:
        raise FoxflowError("EARG", f"several items have the key {repeated[0]!r}", {"keys": repeated})
    if given_after is None:
        return KeyedItems(values, keys, None)
    positions = {key: position for position, key in enumerate(keys)}
    after = [_positions(key, wanted, positions) for key, wanted in zip(keys, given_after, strict=True)]
    try:
        TopologicalSorter(dict(enumerate(after))).prepare()
    except CycleError as error:
        cycle = [keys[position] for position in reversed(error.args[1])]
        raise FoxflowError("ECYCLE", f"items wait for one another: {' -> '.join(cycle)}", {"keys": cycle}) from None
    return KeyedItems(values, keys, after)


def names_of(keys: list[str]) -> list[str]:
    """Return what stands for each key in an address. Journals hold these, so the rule never changes."""
    plain = [re.sub(r"[^\w-]+", "-", key)[-_LONGEST_NAME:].strip("-") or "item" for key in keys]
    owners = {key.casefold(): key for key, name in reversed([*zip(keys, plain, strict=True)]) if key == name}
    names = []
    for position, (key, name) in enumerate(zip(keys, plain, strict=True)):
        while owners.setdefault(name.casefold(), key) != key:  # some file systems do not tell branches apart by case
            name = f"{name}-{position}"
        names.append(name)
    return names


def by_urgency(after: list[list[int]]) -> list[int]:
    """Return the items' positions, those first for which the longest chain of others waits."""
    chains = [1] * len(after)
    for position in reversed(list(TopologicalSorter(dict(enumerate(after))).static_order())):
        for needed in after[position]:
            chains[needed] = max(chains[needed], chains[position] + 1)
    return sorted(range(len(after)), key=lambda position: -chains[position])


def _key(value: Json, what: str) -> str:
    if type(value) is int or (isinstance(value, str) and value.strip()):
        return str(value)
    raise FoxflowError("EARG", f"{what} should be a text or a whole number, not {shortened(encode(value), 60)}")


def _positions(key: str, wanted: Json, positions: dict[str, int]) -> list[int]:
    listed = [] if wanted is None else wanted if isinstance(wanted, list) else [wanted]
    needed = [_key(each, f"each key in for_each.after of the item {key!r}") for each in listed]
    if unknown := [each for each in needed if each not in positions]:
        message = f"the item {key!r} waits for {unknown[0]!r}, which is no item's key{suggest(unknown[0], positions)}"
        raise FoxflowError("ENOTFOUND", message, {"keys": unknown})
    return list(dict.fromkeys(positions[each] for each in needed))
