"""Removing the checkouts that hold no work of their own."""

import json
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from foxflow.git.checkpoints import files_at, tree_of_work
from foxflow.git.command import git
from foxflow.git.disposal import BEING_REMOVED, remove_checkout, remove_if_empty, remove_tree
from foxflow.git.index import git_directory
from foxflow.git.spares import spares_in
from foxflow.git.unsaved import differs_from_head, work_in_submodules
from foxflow.git.worktrees import COPIED_FILE
from foxflow.model.errors import FoxflowError, as_failure

_AT_ONCE = 8


class Removal(TypedDict):
    """What `remove_if_clean` did with one worktree."""

    path: str
    removed: bool
    reason: str | None
    """Why it stays."""


def list_worktrees(root: str) -> dict[str, list[Path]]:
    """Return the worktrees in each directory under `root`, by that directory's name."""
    return {each.name: sorted(each.glob("[!.]*")) for each in Path(root).glob("*/") if each.is_dir()}


def remove_if_clean(
    repository: str, worktrees: Collection[Path], env: Mapping[str, str], *, dry_run: bool
) -> list[Removal]:
    """Remove the worktrees that hold no work of their own. Their branches stay."""

    def remove(path: Path) -> Removal:
        try:
            reason = _reason_to_keep(repository, str(path), env)
            if reason is None and not dry_run:
                remove_checkout(repository, str(path), env)
                remove_if_empty(str(path.parent))
        except (FoxflowError, OSError) as error:
            reason = as_failure(error)["message"]
        return {"path": str(path), "removed": reason is None, "reason": reason}

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(remove, worktrees))


def remove_leftovers(directory: str) -> list[Removal]:
    """Remove a folder's spares, and what a crash left half removed in it. Returns what had to stay."""

    def remove(path: Path) -> Removal | None:
        try:
            remove_tree(str(path))
        except OSError as error:
            return {"path": str(path), "removed": False, "reason": as_failure(error)["message"]}
        return None

    spares = Path(spares_in(directory))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        left = list(filter(None, pool.map(remove, [*spares.glob("*/"), *Path(directory).glob(f"{BEING_REMOVED}*")])))
    if not left and spares.exists():
        remove_tree(str(spares))
    remove_if_empty(directory)
    return left


def _reason_to_keep(repository: str, top: str, env: Mapping[str, str]) -> str | None:
    if not os.path.isfile(os.path.join(top, ".git")):
        return "it is not a git worktree"
    own = Path(git_directory(top)).resolve()
    if own.parent != Path(repository, git(repository, "rev-parse", "--git-common-dir", env=env), "worktrees").resolve():
        return "it belongs to another repository"
    if (own / "locked").exists():
        return "it is locked"
    if differs_from_head(top, env) and _has_uncommitted_work(top, env):
        return "it has uncommitted work"
    if not git(top, "for-each-ref", "--count=1", "--contains=HEAD", "refs/heads", "refs/tags", "refs/remotes", env=env):
        return "it has commits that are on no branch"
    return work_in_submodules(top, env)


def _has_uncommitted_work(top: str, env: Mapping[str, str]) -> bool:
    """Say whether a commit would take anything, which it would not of what `copy` and `setup` made."""
    copied = json.loads(record.read_text()) if (record := Path(git_directory(top), COPIED_FILE)).exists() else []
    committed = files_at(top, "HEAD", env)
    return tree_of_work(top, copied, committed["head"], env) != committed["tree"]
