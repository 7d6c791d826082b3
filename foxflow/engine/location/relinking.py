"""Bringing worktrees up to date after the workspace or its state has moved. Every step can be repeated."""

import asyncio
import json
import os

from foxflow.engine.store.database import Database
from foxflow.git.links import relink_worktrees
from foxflow.git.removal import list_worktrees
from foxflow.model.concurrency import background_tasks
from foxflow.model.events import WorktreeOpened
from foxflow.model.marker import DATABASE
from foxflow.model.values import encode
from foxflow.model.workspace import Workspace
from foxflow.model.worktree import Worktree

_OPEN_WORKTREES = """
SELECT run_id, seq, coalesce(events.value, large_values.value)
FROM runs JOIN events ON run_id = runs.id LEFT JOIN large_values USING (run_id, digest)
WHERE ended_at IS NULL AND kind = ?
"""


async def relink(workspace: Workspace) -> None:
    """Make git's links and the open runs' paths lead to where the worktrees are now."""
    state = workspace.look_again()
    if not state or state.is_in_marker or state.worktrees_know == (state.path, state.root):
        return
    directory = workspace.path("worktrees")
    if checkouts := [str(path) for paths in list_worktrees(directory).values() for path in paths]:
        await asyncio.to_thread(relink_worktrees, workspace.root, checkouts)
        await _correct_journals(workspace.path(DATABASE), directory)
    state._replace(worktrees_know=(state.path, state.root)).write()


async def _correct_journals(path: str, directory: str) -> None:
    """Rewrite where the open runs' worktrees are. This is the only change that is ever made to an event."""
    async with Database.open(path) as database, background_tasks(database.serve()):
        for run_id, seq, stored in await database.read(_OPEN_WORKTREES, WorktreeOpened.name):
            worktree: Worktree = json.loads(stored)
            top = os.path.join(directory, *worktree["top"].split(os.sep)[-2:])
            moved = {**worktree, "top": top, "path": top + worktree["path"].removeprefix(worktree["top"])}
            row = (encode(moved), run_id, seq)
            database.write("UPDATE events SET value = ?, digest = NULL WHERE run_id = ? AND seq = ?", row)
        await database.committed()
