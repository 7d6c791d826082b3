"""`daemon.status` and `daemon.stop`. Every release keeps these two as they are, so that any client can use them."""

import asyncio
import os

from foxflow import __version__
from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import Nothing
from foxflow.model.values import Object
from foxflow.protocol import SOCKET


async def status(call: Call, params: Nothing) -> Object:
    return {
        "running": True,
        "pid": os.getpid(),
        "keeper_pid": call.engine.keeper.pid,
        "socket": os.path.join(call.engine.workspace.socket_directory() or "", SOCKET),
        "version": __version__,
        "open_runs": len(call.engine.runners),
    }


async def then_stop(call: Call, params: Nothing, last_status: Object) -> Object:
    asyncio.get_running_loop().call_soon(call.stopping.set)  # after this reply has been written
    return last_status
