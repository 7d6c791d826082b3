"""Finding the paths and branches of worktrees in values. They differ from run to run, though their files may not."""

import json
import re
from collections.abc import Callable, Iterable, Mapping

from foxflow.engine.scheduler.state import Run, WorktreeState
from foxflow.model.values import Json, encode

_GENERATED = re.compile(r"worktrees/[0-9A-Z]{26}/[\w-]+|foxflow/[0-9a-z]{8}/[\w-]+", re.ASCII)


def path_name(worktree: WorktreeState) -> str:
    """Return the end of a worktree's path, which has its run's id."""
    return "/".join(worktree.opened["top"].split("/")[-3:])


def mentioned(value: Json) -> set[str]:
    """Return the paths, as `path_name` gives them, and the branches that foxflow has named, in a value."""
    return set(_GENERATED.findall(encode(value)))


def renamed(value: Json, names: Mapping[str, str]) -> Json:
    """Return a value with these names replaced. A branch that a flow has named is replaced only as a whole string."""
    if not names or not isinstance(value, str | list | dict):
        return value
    text = _GENERATED.sub(lambda found: names.get(found[0], found[0]), original := encode(value))
    for name in names.keys() - generated(names).keys():
        text = text.replace(encode(name), encode(names[name]))
    return value if text == original else json.loads(text)


def generated(names: Mapping[str, str]) -> dict[str, str]:
    """Return those of the names that nothing but a worktree could have."""
    return {name: other for name, other in names.items() if _GENERATED.fullmatch(name)}


def new_names(pairs: Iterable[tuple[WorktreeState, WorktreeState]]) -> dict[str, str]:
    """Map the path and the branch of the first of each pair to those of the second."""
    both = (((path_name(old), path_name(new)), (old.branch, new.branch)) for old, new in pairs)
    return {old: new for names in both for old, new in names if old != new}


def anonymous(value: Json, run: Run, describe: Callable[[WorktreeState], str]) -> Json:
    """Return a value with the names of a run's worktrees replaced by a description of each."""
    worktrees = (owner.worktree for owner in run.worktrees if owner.worktree)
    return renamed(value, {name: describe(each) for each in worktrees for name in (path_name(each), each.branch)})
