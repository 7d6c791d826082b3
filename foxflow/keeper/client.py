"""The daemon's connection to its keeper, which it replaces if the keeper dies."""

import asyncio
import itertools
import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from foxflow.keeper import PROTOCOL, SOCKET
from foxflow.keeper.connection import KeeperConnection
from foxflow.keeper.launch import launch, module_command
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace

LOST = "the process was lost with the keeper that held it"


class KeeperClient:
    instance: str
    """Random, and different for each keeper. An attempt that began under another one is lost."""
    pid: int
    protocol: int

    def __init__(self, workspace: Workspace, *, revives: bool = True) -> None:
        """A keeper that has no daemon to revive ends its processes, and itself, when this link breaks."""
        self._revival = module_command("foxflow.daemon", workspace.root) if revives else []
        self.groups: dict[str, Any] = {}
        """What the keeper holds for each group. A new keeper is given it again."""
        self._workspace = workspace
        self._path = os.path.join(workspace.make_socket_directory(), SOCKET)
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._watches: dict[int, tuple[str, float | None]] = {}
        self._up = asyncio.Event()
        self._child: subprocess.Popen[bytes] | None = None

    async def open(self) -> dict[str, list[str]]:
        """Adopt the keeper, or start one. Gives the attempts that it holds, by group."""
        try:
            greeting = await self._greet(_connect(self._path))
        except (ConnectionError, FileNotFoundError):
            try:
                greeting = await self._greet(self._start())
            except ConnectionError:
                log = self._workspace.path("keeper.log")
                raise FoxflowError("EEXEC", f"the keeper exited as it started; see {log}") from None
        if greeting["protocol"] > PROTOCOL:
            raise FoxflowError("ESTATE", "a newer foxflow has runs open in this workspace; use that version")
        self.instance, self.pid, self.protocol = greeting["instance"], greeting["pid"], greeting["protocol"]
        self._up.set()
        for group, value in self.groups.items():
            self.notify("hold", group=group, value=value)
        self.groups = {group: held["value"] for group, held in greeting["groups"].items()} | self.groups
        return {group: held["attempts"] for group, held in greeting["groups"].items()}

    async def serve(self, on_replaced: Callable[[], None]) -> None:
        while True:
            cause = await asyncio.shield(self._wire.closed)
            if cause and not isinstance(cause, ConnectionError):  # the keeper lives, so its processes are not lost
                raise cause
            self._up.clear()
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(FoxflowError("ELOST", LOST))
            await self.open()
            on_replaced()

    async def call(self, op: str, **args: Any) -> Any:
        """Raises ELOST if the keeper dies before it answers."""
        await self._up.wait()
        request = next(self._ids)
        self._replies[request] = asyncio.get_running_loop().create_future()
        if op == "watch":
            self._watches[request] = args["attempt"], None if args["timeout"] is None else time.time() + args["timeout"]
        try:
            self._send(request, op, args)
            return await self._replies[request]
        finally:
            del self._replies[request]
            self._watches.pop(request, None)

    def watched(self) -> dict[str, float | None]:
        """The attempts that are only waiting for a process, each with the time at which it would stop waiting."""
        return dict(self._watches.values())

    async def call_with_retry(self, op: str, **args: Any) -> Any:
        """`call`, of as many keepers as it takes."""
        while True:
            try:
                return await self.call(op, **args)
            except FoxflowError as error:
                if error.code != "ELOST":
                    raise

    def notify(self, op: str, **args: Any) -> None:
        """Send a request that needs no reply, and that means nothing to another keeper."""
        if self._up.is_set():
            self._send(None, op, args)

    def holds(self, instance: str | None) -> bool:
        return self._up.is_set() and instance == self.instance

    async def hold(self, group: str, value: Any) -> None:
        self.groups[group] = value
        await self.call_with_retry("hold", group=group, value=value)

    def drop(self, group: str) -> None:
        self.groups.pop(group, None)
        self.notify("drop", group=group)

    async def leave(self, wake_at: float | None) -> None:
        """Say goodbye, once `serve` has been canceled. A keeper that holds nothing exits."""
        if self._up.is_set():
            with suppress(ConnectionError):
                await self._exchange("goodbye", wake_at=wake_at)
                self._wire.close()
                await asyncio.shield(self._wire.closed)
        if self._child and not self.groups:
            with suppress(subprocess.TimeoutExpired):  # a client is still talking to it; it exits after that
                await asyncio.to_thread(self._child.wait, 2)

    def _send(self, request: int | None, op: str, args: dict[str, Any]) -> None:
        self._wire.send({"id": request, "op": op, "args": args})

    def _deliver(self, wire: KeeperConnection, message: dict[str, Any]) -> None:
        reply = self._replies.get(message["id"])
        if reply is None or reply.done():
            return
        if "error" in message:
            reply.set_exception(FoxflowError.of(message["error"]))
        else:
            reply.set_result(message["result"])

    async def _greet(self, connection: socket.socket) -> Any:
        loop = asyncio.get_running_loop()
        _, self._wire = await loop.create_unix_connection(lambda: KeeperConnection(self._deliver), sock=connection)
        return await self._exchange("hello", command=self._revival)

    async def _exchange(self, op: str, **args: Any) -> Any:
        """`call`, while `serve` is not there to notice that the keeper has gone."""
        reply = self._replies[request := next(self._ids)] = asyncio.get_running_loop().create_future()
        try:
            self._send(request, op, args)
            await asyncio.wait([reply, self._wire.closed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._replies[request]
        if not reply.done():
            raise ConnectionResetError
        return reply.result()

    def _start(self) -> socket.socket:
        """The socket is bound and connected to first, so there is nothing to wait or poll for."""
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self._path)
            listener.listen()
            connection = _connect(self._path)
            command = module_command("foxflow.keeper", self._workspace.root, str(listener.fileno()))
            self._child = launch(command, self._workspace.path("keeper.log"), [listener.fileno()])
        assert self._child.stdout
        self._child.stdout.close()
        return connection


def _connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(path)
    except OSError:
        connection.close()
        raise
    return connection
