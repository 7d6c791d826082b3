"""Matching paths against globs. Built-in skills import this as they start, so it uses only the standard library."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches_glob(path: Sequence[str], glob: Sequence[str]) -> bool:
    """Say whether a path matches a glob, both split at their slashes. `**` stands for any number of parts, or none.

    It follows every way of matching at once, so no number of `**` makes it backtrack.
    """
    matched_lengths = {0}
    for part in glob:
        if part == "**" and matched_lengths:
            matched_lengths = set(range(min(matched_lengths), len(path) + 1))
        else:
            matched_lengths = {n + 1 for n in matched_lengths if n < len(path) and fnmatchcase(path[n], part)}
    return len(path) in matched_lengths
