"""Taking a workspace, to be its only daemon or worker."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from foxflow.client.lock import locked
from foxflow.engine.location.migration import move_out_of_marker
from foxflow.engine.location.relinking import relink
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.marker import DATABASE
from foxflow.model.workspace import Workspace

log = logging.getLogger(__name__)


@asynccontextmanager
async def claimed(workspace: Workspace) -> AsyncIterator[None]:
    """Hold the workspace's lock, with its state in its place and its worktrees in order. Raises if either is gone."""
    if workspace.has_state and not (workspace.record.is_in_marker or workspace.record.is_of(workspace.root)):
        remedy = "if it has been renamed, run `foxflow daemon start` there"
        raise FoxflowError("ENOTFOUND", f"the workspace {workspace.root} is gone; {remedy}")
    workspace.create()
    if workspace.record.is_in_marker:
        await _migrate(workspace)
    if not (workspace.record.is_in_marker or os.path.exists(workspace.path(DATABASE))):
        remedy = "restore it from a backup or, to start with no flows or runs, make it an empty file"
        raise FoxflowError("EIO", f"{workspace.path(DATABASE)} should be there, and is not; {remedy}")
    async with locked(workspace):
        os.chmod(workspace.state, 0o700)
        await relink(workspace)
        yield


async def _migrate(workspace: Workspace) -> None:
    """Move the state out of the marker. If that cannot be done now, it is served there, and the next daemon tries."""
    async with locked(workspace):
        if (state := workspace.look_again()) and state.is_in_marker:
            try:
                await asyncio.to_thread(move_out_of_marker, workspace)
            except (FoxflowError, OSError) as error:
                log.warning("the state stays in %s for now: %s", workspace.marker, as_failure(error)["message"])
    workspace.create()
