"""The socket at which a worker's agents push. It stands where a daemon's would, so `flow output` is the same."""

import asyncio
import socket

from foxflow.cluster.worker.context import WorkerContext
from foxflow.keeper.process_tag import attempt_of
from foxflow.model.config import Limits
from foxflow.model.errors import FoxflowError
from foxflow.model.settings import load
from foxflow.model.values import Json
from foxflow.protocol.methods import FLOW_OUTPUT
from foxflow.protocol.server import Caller, RpcConnection, longest_line


class PushServer:
    """Serves `flow.output`, and no other method."""

    def __init__(self, worker: WorkerContext) -> None:
        self._worker = worker

    async def serve(self, listener: socket.socket) -> asyncio.AbstractServer:
        return await asyncio.start_unix_server(
            lambda reader, writer: RpcConnection(self, reader, writer).serve(),
            sock=listener,
            limit=longest_line(Limits()),
        )

    async def call(self, name: str, params: Json, caller: Caller) -> Json:
        if name != FLOW_OUTPUT.name or not isinstance(params, dict):
            remedy = "run other commands in the workspace where the flow was started"
            raise FoxflowError("ESTATE", f"this is the worker {self._worker.name}, which only takes pushes; {remedy}")
        push = load(FLOW_OUTPUT.params_type, {key: value for key, value in params.items() if key != "meta"}, name)
        sender = attempt_of(caller.pid, self._worker.workspace.first_root, self._worker.attempts)
        for attempt in self._worker.attempts.values():
            job = attempt.job
            if (push.run, push.node) == (job.run_id, job.address) and push.attempt in (None, job.attempt_id):
                if sender not in (None, job.attempt_id):
                    raise FoxflowError("EPOLICY", f"this process is another node's, and cannot push for {push.node!r}")
                return await attempt.log.push(push.data)
        raise FoxflowError(
            "ESTATE", f"node {push.node!r} of the run {push.run!r} has no attempt running on this worker"
        )
