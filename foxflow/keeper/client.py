"""The daemon's connection to its keeper, which it replaces if the keeper dies."""

import asyncio
import itertools
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar

from foxflow.keeper import PROTOCOL, SOCKET, messages
from foxflow.keeper.connection import KeeperConnection
from foxflow.keeper.launch import launch, module_command
from foxflow.keeper.messages import Greeting, KeeperRequest, KeeperResponse, Operation
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json
from foxflow.model.workspace import Workspace
from foxflow.sockets.connecting import connect
from foxflow.sockets.listening import bind

P = ParamSpec("P")
R = TypeVar("R")

LOST = "the process was lost with the keeper that held it"
_REPLACEMENT_DELAY = 1.0
"""In a shutdown the daemon is told to leave next. A keeper that it started first would miss the signal, and work on."""


class KeeperClient:
    """Sends the operations of `messages.py`: `await keeper.call(messages.stop, group=..., attempt=..., grace=...)`."""

    instance: str
    """Random, and different for each keeper. An attempt that began under another one is lost."""
    pid: int
    protocol: int
    suspensions: list[tuple[float, float]]

    def __init__(self, workspace: Workspace, *, restarts_daemon: bool = True) -> None:
        """Make a client, which `open` connects.

        Without `restarts_daemon`, the keeper starts no daemon when this connection breaks, but ends with its processes.
        """
        self._daemon_command = module_command("foxflow.daemon", workspace.address) if restarts_daemon else []
        self.groups: dict[str, Json] = {}
        """What the keeper holds for each group. A new keeper is given it again."""
        self._workspace = workspace
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._watches: dict[int, tuple[str, float | None]] = {}
        self._connected = asyncio.Event()
        self._child: subprocess.Popen[bytes] | None = None

    async def open(self) -> dict[str, list[str]]:
        """Adopt the keeper, or start one. Returns the attempts that it holds, by group."""
        greeting = None
        with suppress(ConnectionError):  # it was on its way out
            if running := connect(self._workspace, SOCKET):
                greeting = await self._greet(running)
        if greeting is None:
            try:
                greeting = await self._greet(self._start())
            except ConnectionError:
                log = self._workspace.path("keeper.log")
                raise FoxflowError("EEXEC", f"the keeper exited as it started; see {log}") from None
        if greeting["protocol"] > PROTOCOL:
            raise FoxflowError("ESTATE", "a newer foxflow has runs open in this workspace; use that version")
        self.instance, self.pid, self.protocol = greeting["instance"], greeting["pid"], greeting["protocol"]
        self.suspensions = greeting.get("suspensions", [])
        self._connected.set()
        for group, value in self.groups.items():
            self.notify(messages.hold, group=group, value=value)
        self.groups = {group: held["value"] for group, held in greeting["groups"].items()} | self.groups
        return {group: held["attempts"] for group, held in greeting["groups"].items()}

    async def serve(self, on_replaced: Callable[[], None]) -> None:
        """Whenever the keeper dies, fail the open requests with ELOST, start another, and call `on_replaced`."""
        while True:
            cause = await asyncio.shield(self._connection.closed)
            if cause and not isinstance(cause, ConnectionError):  # the keeper lives, so its processes are not lost
                raise cause
            self._connected.clear()
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(FoxflowError("ELOST", LOST))
            await asyncio.sleep(_REPLACEMENT_DELAY)
            await self.open()
            on_replaced()

    async def call(self, op: Operation[P, R], /, *_: P.args, **args: P.kwargs) -> R:
        """Send a request, and return its result. Raises ELOST if the keeper dies before it answers."""
        await self._connected.wait()
        with self._request(op, args) as reply:
            result: R = await reply
        return result

    async def call_with_retry(self, op: Operation[P, R], /, *_: P.args, **args: P.kwargs) -> R:
        """Like `call`, but if the keeper dies, send the request again to the one that replaces it."""
        while True:
            try:
                return await self.call(op, *_, **args)
            except FoxflowError as error:
                if error.code != "ELOST":
                    raise

    def notify(self, op: Operation[P, R], /, *_: P.args, **args: P.kwargs) -> None:
        """Send a request that needs no reply, and that means nothing to another keeper."""
        if self._connected.is_set():
            self._connection.send(KeeperRequest(id=None, op=op, args=args))

    def watched(self) -> dict[str, float | None]:
        """Return the attempts that are only waiting for a process, each with the time at which it would stop."""
        return dict(self._watches.values())

    def holds(self, instance: str | None) -> bool:
        """Whether the keeper that is connected now is that `instance`."""
        return self._connected.is_set() and instance == self.instance

    async def lasts(self, instance: str | None, seconds: float) -> bool:
        """Wait for this long, unless that `instance` ends sooner. Return whether it is still there."""
        if self.holds(instance):
            await asyncio.wait([self._connection.closed], timeout=seconds)
        return self.holds(instance) and not self._connection.closed.done()

    async def hold(self, group: str, value: Json) -> None:
        """Have the keeper, and any that replaces it, hold a group."""
        self.groups[group] = value
        await self.call_with_retry(messages.hold, group=group, value=value)

    def drop(self, group: str) -> None:
        self.groups.pop(group, None)
        self.notify(messages.drop, group=group)

    async def leave(self, wake_at: float | None) -> None:
        """Say goodbye, once `serve` has been canceled. A keeper that holds nothing exits."""
        if self._connected.is_set():
            with suppress(ConnectionError):
                await self._call_directly(messages.goodbye, wake_at=wake_at)
                self._connection.close()
                await asyncio.shield(self._connection.closed)
        if self._child and not self.groups:
            with suppress(subprocess.TimeoutExpired):  # a client is still talking to it; it exits after that
                await asyncio.to_thread(self._child.wait, 2)

    @contextmanager
    def _request(self, op: str, args: dict[str, Any]) -> Iterator[asyncio.Future[Any]]:
        """Send a request, and yield the future of its result. A reply that comes after the block is dropped."""
        request_id = next(self._ids)
        reply = self._replies[request_id] = asyncio.get_running_loop().create_future()
        if op == messages.watch:
            deadline = None if args["timeout"] is None else time.time() + args["timeout"]
            self._watches[request_id] = args["attempt"], deadline
        try:
            self._connection.send(KeeperRequest(id=request_id, op=op, args=args))
            yield reply
        finally:
            del self._replies[request_id]
            self._watches.pop(request_id, None)

    def _on_response(self, response: KeeperResponse) -> None:
        reply = self._replies.get(response["id"])
        if reply is None or reply.done():
            return
        if "error" in response:
            reply.set_exception(FoxflowError.of(response["error"]))
        else:
            reply.set_result(response["result"])

    async def _greet(self, sock: socket.socket) -> Greeting:
        loop = asyncio.get_running_loop()
        _, self._connection = await loop.create_unix_connection(lambda: KeeperConnection(self._on_response), sock=sock)
        return await self._call_directly(messages.hello, command=self._daemon_command)

    async def _call_directly(self, op: Operation[P, R], /, *_: P.args, **args: P.kwargs) -> R:
        """Like `call`, for when `serve` is not there to notice that the keeper has gone."""
        with self._request(op, args) as reply:
            await asyncio.wait([reply, self._connection.closed], return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise ConnectionResetError
        result: R = reply.result()
        return result

    def _start(self) -> socket.socket:
        """Start a keeper, and return a socket to it. That is connected first, so there is nothing to wait for."""
        with bind(self._workspace, SOCKET) as listener:
            (connection := socket.socket(socket.AF_UNIX)).connect(listener.getsockname())
            command = module_command("foxflow.keeper", self._workspace.address, str(listener.fileno()))
            self._child = launch(command, self._workspace.path("keeper.log"), [listener.fileno()])
        assert self._child.stdout
        self._child.stdout.close()
        return connection
