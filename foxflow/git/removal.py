"""Removing the checkouts that hold no work of their own."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from foxflow.git.command import git
from foxflow.git.repository import is_on_a_ref
from foxflow.git.worktrees import locked
from foxflow.model.errors import FoxflowError


class Removal(TypedDict):
    """What `remove_if_clean` did with one worktree."""

    path: str
    removed: bool
    reason: str | None
    """Why it stays."""


def list_worktrees(root: str) -> dict[str, list[Path]]:
    """Return the worktrees in each directory under `root`, by that directory's name."""
    return {each.name: sorted(each.iterdir()) for each in Path(root).glob("*/") if each.is_dir()}


def remove_if_clean(
    repository: str, worktrees: Collection[Path], env: Mapping[str, str], *, dry_run: bool
) -> list[Removal]:
    """Remove the worktrees that hold no work of their own. Their branches stay."""
    removals: list[Removal] = []
    for path in worktrees:
        try:
            reason = _reason_to_keep(str(path), env)
            if reason is None and not dry_run:
                with locked(str(path.parent)):
                    git(repository, "worktree", "remove", str(path), env=env)
                with suppress(OSError):  # it holds others
                    path.parent.rmdir()
        except FoxflowError as error:
            reason = error.message
        removals.append({"path": str(path), "removed": reason is None, "reason": reason})
    return removals


def _reason_to_keep(path: str, env: Mapping[str, str]) -> str | None:
    if not os.path.isfile(os.path.join(path, ".git")):
        return "it is not a git worktree"
    if git(path, "status", "--porcelain", "--untracked-files=normal", env=env):
        return "it has uncommitted work"
    if not is_on_a_ref(path, "HEAD", env, under="refs/heads"):
        return "it has commits that are on no branch"
    return None
