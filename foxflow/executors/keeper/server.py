"""The keeper's socket and its lifetime.

A request is one line, `{"id", "op", "args"}`, and its reply is `{"id", "result"}` or `{"id", "error"}`. Requests begin
in the order in which they were sent. The operations are the three of `Keeper`, and those of `Host` listed below.
"""

import asyncio
import json
import logging
import os
import shutil
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

from foxflow.executors.keeper import LINE_LIMIT, PROTOCOL
from foxflow.executors.keeper.host import Host
from foxflow.executors.keeper.summoner import Summoner
from foxflow.model.errors import explain
from foxflow.model.workspace import Workspace

log = logging.getLogger(__name__)

_HOSTED = ("hold", "drop", "start", "watch", "type_line", "dismiss", "stop", "sweep", "release")
_HOSTED_FOR_VIEWERS = ("observe", "press", "resize")
_LAST_GRACE = 5.0


class Keeper:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.socket_directory()
        self._instance = os.urandom(8).hex()
        self._summoner = Summoner(workspace)
        self._host = Host(workspace.root, on_news=self._summoner.needed)
        self._connections: set[asyncio.StreamWriter] = set()
        self._conversations: set[asyncio.Task[None]] = set()
        self._daemon: asyncio.StreamWriter | None = None
        self._done = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        """Returns when nobody is connected and no group is held. If it must go sooner, it ends its processes first."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGCHLD, self._host.reap)
        loop.add_signal_handler(signal.SIGTERM, self._done.set)
        server = await asyncio.start_unix_server(self._accept, sock=listener, limit=LINE_LIMIT)
        async with asyncio.TaskGroup() as tasks:
            sweeping = tasks.create_task(self._host.sweeper.serve())
            reviving = tasks.create_task(self._revive())
            await self._done.wait()
            server.close()
            reviving.cancel()
            for connection in self._connections:
                connection.close()
            await asyncio.gather(*(self._host.sweep(group, _LAST_GRACE) for group in self._host.groups))
            sweeping.cancel()

    async def _hello(self, connection: asyncio.StreamWriter, command: list[str]) -> dict[str, Any]:
        """A daemon takes over. Whatever its predecessor had sent, and is not yet read, is discarded."""
        if self._daemon:
            self._daemon.close()
        self._daemon = connection
        self._summoner.arrived(command)
        return {"protocol": PROTOCOL, "instance": self._instance, "pid": os.getpid(), "groups": self._host.holdings()}

    async def _goodbye(self, wake_at: float | None) -> None:
        """The daemon is leaving on purpose. It is started again at `wake_at`, or when a process exits."""
        self._daemon = None
        self._summoner.left(wake_at)
        if self._host.has_unreported_exit():
            self._summoner.needed()

    async def _revive(self) -> None:
        while True:
            await self._summoner.wait_until_due()
            if self._workspace.socket_directory() != self._home:
                log.error("the workspace is gone")
                shutil.rmtree(str(self._home), ignore_errors=True)  # nothing else knows of it now
                self._done.set()
            elif self._host.groups:
                await self._summoner.revive()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A task of asyncio's own making would log a traceback if the keeper's exit canceled it."""
        conversation = asyncio.create_task(self._converse(reader, writer))
        self._conversations.add(conversation)
        conversation.add_done_callback(self._conversations.discard)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        hosted = (*_HOSTED, *_HOSTED_FOR_VIEWERS)
        operations: dict[str, Callable[..., Awaitable[Any]]] = {name: getattr(self._host, name) for name in hosted}
        operations |= {"hello": partial(self._hello, writer), "goodbye": self._goodbye, "summon": self._summoner.summon}
        self._connections.add(writer)
        answers: set[asyncio.Task[None]] = set()
        try:
            with closing(writer), suppress(ConnectionError):
                while (line := await reader.readline()).endswith(b"\n") and not writer.is_closing():
                    answer = asyncio.create_task(_answer(operations, json.loads(line), writer))
                    answers.add(answer)
                    answer.add_done_callback(answers.discard)
        finally:
            for answer in answers:
                answer.cancel()
            self._hung_up(writer)

    def _hung_up(self, connection: asyncio.StreamWriter) -> None:
        self._connections.discard(connection)
        if connection is self._daemon and not self._summoner.command:  # a worker, whose attempts are lost with it
            self._done.set()
        elif connection is self._daemon:
            self._daemon = None
            self._summoner.vanished()
        if not self._connections and not self._host.groups:
            self._done.set()


async def _answer(
    operations: dict[str, Callable[..., Awaitable[Any]]], request: dict[str, Any], writer: asyncio.StreamWriter
) -> None:
    try:
        reply = {"result": await operations[request["op"]](**request["args"])}
    except Exception as error:
        log.exception("%s failed", request["op"])
        reply = {"error": explain(error)}
    if request["id"] is not None and not writer.is_closing():
        writer.write(json.dumps({"id": request["id"], **reply}).encode() + b"\n")
