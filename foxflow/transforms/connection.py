"""The daemon's end of one worker process."""

import asyncio
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import cast

from foxflow.transforms.wire import HEADER, EvaluatorJob, Reply, frame

_COMMAND = (sys.executable, "-P", "-m", "foxflow.transforms.worker")


class Connection(asyncio.Protocol):
    """Making one starts the process. `serve` must then be awaited, to hear from it and to reap it."""

    _transport: asyncio.Transport

    def __init__(self, on_reply: Callable[["Connection", Reply], None]) -> None:
        self._on_reply = on_reply
        self._received = bytearray()
        self._closed = asyncio.Event()
        self._socket, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    _COMMAND, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
                )
            except OSError:
                self._socket.close()
                raise

    async def serve(self) -> int:
        """Deliver replies until the process ends, and return its exit status."""
        try:
            await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=self._socket)
            await self._closed.wait()
        finally:
            self.kill()  # a process that is already dying keeps its own status
            status = self._process.wait()
        return status

    def send(self, job: EvaluatorJob) -> None:
        self._transport.write(frame(job))

    def kill(self) -> None:
        self._process.kill()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        # A worker has one job at a time, so the buffer never holds more than one reply.
        self._received += data
        if (size := len(self._received) - HEADER.size) >= 0 and HEADER.unpack_from(self._received) == (size,):
            reply = pickle.loads(memoryview(self._received)[HEADER.size :])
            self._received = bytearray()
            self._on_reply(self, reply)

    def connection_lost(self, error: Exception | None) -> None:
        self._closed.set()
