"""The socket at which a worker's agents push. It stands where a daemon's would, so `flow output` is the same."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from foxflow.cluster.worker.context import WorkerContext
from foxflow.daemon.methods.output import Output
from foxflow.model.config import Limits
from foxflow.model.errors import FoxflowError
from foxflow.model.settings import load
from foxflow.model.values import Json
from foxflow.protocol import SOCKET
from foxflow.protocol.server import Notify, RpcConnection, longest_line


class PushServer:
    def __init__(self, station: WorkerContext) -> None:
        self._station = station

    @asynccontextmanager
    async def listening(self, directory: str) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(
            lambda reader, writer: RpcConnection(self, reader, writer).serve(),
            os.path.join(directory, SOCKET),
            limit=longest_line(Limits()),
        )
        try:
            yield
        finally:
            server.close()

    async def call(self, name: str, params: Json, notify: Notify, caller_gone: asyncio.Event) -> Json:
        if name != "flow.output" or not isinstance(params, dict):
            remedy = "run other commands in the workspace where the flow was started"
            raise FoxflowError("ESTATE", f"this is the worker {self._station.name}, which only takes pushes; {remedy}")
        push = load(Output, {key: value for key, value in params.items() if key != "meta"}, name)
        for duty in self._station.duties.values():
            job = duty.job
            if (push.run, push.node) == (job.run_id, job.address) and push.attempt in (None, job.attempt_id):
                return await duty.log.push(push.data)
        raise FoxflowError(
            "ESTATE", f"node {push.node!r} of the run {push.run!r} has no attempt running on this worker"
        )
