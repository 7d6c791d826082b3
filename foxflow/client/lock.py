"""The lock that makes a daemon its workspace's only one. The kernel drops it however the daemon ends."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET
from foxflow.sockets.connecting import connect

_TRIES, _PAUSE = 1500, 0.02


@asynccontextmanager
async def locked(workspace: Workspace) -> AsyncIterator[None]:
    """Hold the workspace's lock, or raise `EALREADY` beside a running daemon.

    A daemon that holds the lock and is not listening is on its way in or out, and is waited for.
    """
    with open(workspace.path("daemon.lock"), "w") as file:
        for _ in range(_TRIES):
            if connection := connect(workspace, SOCKET):
                connection.close()
                raise FoxflowError("EALREADY", "a daemon is already running here; `foxflow daemon stop` ends it")
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(_PAUSE)
        else:
            raise FoxflowError("EIO", f"another process holds {file.name}, but is not answering")
        yield
