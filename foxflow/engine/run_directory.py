"""Where a run works: in the workspace, or in the worktree from which it was started.

A run's `directory` is None for the former. For the latter it is a path from the workspace's folder of worktrees, which
begins with the id of the run that made the worktree, and so holds when the workspace is renamed.
"""

import asyncio
import os

from foxflow.git.repository import prefix_of
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace


async def directory_for(workspace: Workspace, cwd: str | None) -> str | None:
    """Return the `directory` of a run whose caller is in `cwd`: the workspace's own folder in that worktree, if any."""
    if not cwd or "\0" in cwd or not workspace.has_state:
        return None
    parts = os.path.relpath(os.path.realpath(cwd), os.path.realpath(workspace.path("worktrees"))).split(os.sep)
    if len(parts) < 2 or parts[0] == os.pardir:
        return None
    return os.path.normpath(os.path.join(*parts[:2], await asyncio.to_thread(prefix_of, workspace.root)))


def root_of(workspace: Workspace, directory: str | None) -> str:
    """Return the path at which a run with this `directory` works."""
    return workspace.path("worktrees", directory) if directory else workspace.root


def existing_root(workspace: Workspace, directory: str | None) -> str:
    """Like `root_of`, for a run that is about to start. Raises ESTATE if its worktree has been removed."""
    if not os.path.isdir(root := root_of(workspace, directory)):
        raise FoxflowError("ESTATE", f"the run would work in the worktree {root}, which is gone; start the flow anew")
    return root


def owner_of(directory: str) -> str:
    """Return the id of the run that made the worktree."""
    return directory.partition(os.sep)[0]
