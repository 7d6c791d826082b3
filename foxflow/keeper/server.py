"""The keeper's socket and its lifetime.

A request is one line, `{"id", "op", "args"}`, and its reply is `{"id", "result"}` or `{"id", "error"}`. The operations
are the three of `Keeper`, `Host.watch`, and those of `Host` listed below. Each is called as its request arrives, and
gives its result or, if it has to wait, something to await. `watch` calls back instead, so that an exit is reported the
moment that it is reaped.
"""

import asyncio
import logging
import os
import shutil
import signal
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

from foxflow.keeper import PROTOCOL
from foxflow.keeper.connection import KeeperConnection
from foxflow.keeper.host import Host
from foxflow.keeper.signals import handle_signals
from foxflow.keeper.supervisor import DaemonSupervisor
from foxflow.model.errors import as_failure
from foxflow.model.workspace import Workspace

log = logging.getLogger(__name__)

_HOSTED = ("hold", "drop", "start", "type_line", "dismiss", "stop", "sweep", "release")
_HOSTED_FOR_VIEWERS = ("observe", "press", "resize")
_LAST_GRACE = 5.0


class Keeper:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.socket_directory()
        self._instance = os.urandom(8).hex()
        self._summoner = DaemonSupervisor(workspace)
        self._host = Host(workspace.root, on_news=self._summoner.needed)
        self._operations: dict[str, Callable[..., Any]] = {
            **{name: getattr(self._host, name) for name in (*_HOSTED, *_HOSTED_FOR_VIEWERS)},
            "goodbye": self._goodbye,
            "summon": self._summoner.summon,
        }
        self._connections: dict[KeeperConnection, set[asyncio.Future[Any]]] = {}
        """Each with the answers that it is waiting for."""
        self._daemon: KeeperConnection | None = None
        self._done = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        """Returns when nobody is connected and no group is held. If it must go sooner, it ends its processes first."""
        handle_signals({signal.SIGCHLD: self._host.reap, signal.SIGTERM: self._done.set})
        server = await asyncio.get_running_loop().create_unix_server(self._accept, sock=listener)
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

    def _hello(self, connection: KeeperConnection, command: list[str]) -> dict[str, Any]:
        """A daemon takes over. Whatever its predecessor had sent, and is not yet read, is discarded."""
        if self._daemon:
            self._daemon.close()
        self._daemon = connection
        self._summoner.arrived(command)
        return {"protocol": PROTOCOL, "instance": self._instance, "pid": os.getpid(), "groups": self._host.holdings()}

    def _goodbye(self, wake_at: float | None) -> None:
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

    def _accept(self) -> KeeperConnection:
        connection = KeeperConnection(self._begin)
        self._connections[connection] = set()
        connection.closed.add_done_callback(lambda _: self._hung_up(connection))
        return connection

    def _begin(self, connection: KeeperConnection, request: dict[str, Any]) -> None:
        op, args = request["op"], request["args"]
        try:
            if op == "watch":
                self._host.watch(lambda news: _reply(connection, request, result=news), **args)
                return
            result = self._hello(connection, **args) if op == "hello" else self._operations[op](**args)
        except Exception as error:
            _refuse(connection, request, error)
            return
        if hasattr(result, "__await__"):
            self._connections[connection].add(answer := asyncio.ensure_future(result))
            answer.add_done_callback(partial(self._finish, connection, request))
        else:
            _reply(connection, request, result=result)

    def _finish(self, connection: KeeperConnection, request: dict[str, Any], answer: asyncio.Future[Any]) -> None:
        if connection in self._connections:
            self._connections[connection].remove(answer)
        if answer.cancelled():
            return
        if isinstance(error := answer.exception(), Exception):
            _refuse(connection, request, error)
        else:
            _reply(connection, request, result=answer.result())

    def _hung_up(self, connection: KeeperConnection) -> None:
        for answer in self._connections.pop(connection):
            answer.cancel()
        if connection is self._daemon and not self._summoner.command:  # a worker, whose attempts are lost with it
            self._done.set()
        elif connection is self._daemon:
            self._daemon = None
            self._summoner.vanished()
        if not self._connections and not self._host.groups:
            self._done.set()


def _refuse(connection: KeeperConnection, request: dict[str, Any], error: Exception) -> None:
    log.error("%s failed", request["op"], exc_info=error)
    _reply(connection, request, error=as_failure(error))


def _reply(connection: KeeperConnection, request: dict[str, Any], **outcome: Any) -> None:
    if request["id"] is not None:
        connection.send({"id": request["id"], **outcome})
