"""Removing the worktrees of runs that are gone. Branches stay, and so does any worktree with work of its own."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from foxflow.executors.worktrees.git import git
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object
from foxflow.model.workspace import Workspace


def worktrees_by_run(workspace: Workspace) -> dict[str, list[Path]]:
    shelves = Path(workspace.path("worktrees")).glob("*/")
    return {shelf.name: sorted(shelf.iterdir()) for shelf in shelves if shelf.is_dir()}


def remove_clean(
    worktrees: Collection[Path], workspace: Workspace, env: Mapping[str, str], *, dry_run: bool
) -> list[Object]:
    outcomes = []
    for path in worktrees:
        try:
            reason = _reason_to_keep(str(path), env)
            if reason is None and not dry_run:
                git(workspace.root, "worktree", "remove", str(path), env=env)
                with suppress(OSError):  # the run has others
                    path.parent.rmdir()
        except FoxflowError as error:
            reason = error.message
        outcomes.append({"path": str(path), "removed": reason is None, "reason": reason})
    return outcomes


def _reason_to_keep(path: str, env: Mapping[str, str]) -> str | None:
    if not os.path.isfile(os.path.join(path, ".git")):
        return "it is not a git worktree"
    if git(path, "status", "--porcelain", "--untracked-files=normal", env=env):
        return "it has uncommitted work"
    if not git(path, "for-each-ref", "--count=1", "--contains", "HEAD", env=env):
        return "it has commits that are on no branch"
    return None
