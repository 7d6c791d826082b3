"""The keeper's socket and its lifetime.

Each handler is called as its request arrives. It returns its result or, if it has to wait, something to await or a
`Subscription`.
"""

import asyncio
import logging
import os
import shutil
import signal
import socket
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from foxflow.keeper import PROTOCOL, SOCKET, messages
from foxflow.keeper.connection import KeeperConnection
from foxflow.keeper.messages import Greeting, KeeperRequest, KeeperResponse
from foxflow.keeper.processes import ProcessTable
from foxflow.keeper.supervisor import DaemonSupervisor
from foxflow.keeper.suspensions import Suspensions
from foxflow.model.concurrency import background_tasks
from foxflow.model.directories import HeldDirectory
from foxflow.model.errors import Failure, FoxflowError, as_failure
from foxflow.model.workspace import Workspace
from foxflow.sockets.directory import socket_directory
from foxflow.sockets.listening import listening

log = logging.getLogger(__name__)

_SHUTDOWN_GRACE = 5.0
_SIGNALS_AT_ONCE = 4096


class Keeper:
    """Serves a workspace's process table to its daemon, and starts that daemon again when it is needed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._root = HeldDirectory(workspace.root)
        self._instance = os.urandom(8).hex()
        self._supervisor = DaemonSupervisor(workspace)
        self._processes = ProcessTable(workspace, on_change=self._supervisor.on_needed)
        self._suspensions = Suspensions(
            lambda: any(held["attempts"] for held in self._processes.held_groups().values())
        )
        self._peers: set[_Peer] = set()
        self._daemon: _Peer | None = None
        self._done = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        """Serve until nobody is connected and no group is held. If it must go sooner, it ends its processes first."""
        _handle_signals({signal.SIGCHLD: self._processes.reap, signal.SIGTERM: self._done.set})
        signal.signal(signal.SIGTERM, self._withhold_replies)
        serve = partial(asyncio.get_running_loop().create_unix_server, self._accept)
        async with asyncio.TaskGroup() as tasks:
            killing = tasks.create_task(self._processes.killer.serve())
            async with (
                listening(self._workspace, SOCKET, lambda own: serve(sock=own), listener),
                background_tasks(self._supervise()),
            ):
                await self._done.wait()
            for peer in self._peers:
                peer.connection.close()
            await asyncio.gather(*(self._processes.sweep(group, _SHUTDOWN_GRACE) for group in self._processes.groups))
            killing.cancel()

    def _withhold_replies(self, *_: object) -> None:
        """Report nothing more. This runs ahead of the loop, which may first see an exit that the shutdown caused."""
        for peer in self._peers:
            peer.takes_replies = False

    def _handlers(self, peer: "_Peer") -> list[tuple[str, Callable[..., Any]]]:
        def hello(command: list[str]) -> Greeting:
            return self._hello(peer, command)

        def start(*arguments: Any, **keys: Any) -> Any:
            self._suspensions.watch()
            return processes.start(*arguments, **keys)

        processes = self._processes
        return [
            messages.hello.handled_by(hello),
            messages.goodbye.handled_by(self._goodbye),
            messages.summon.handled_by(self._summon),
            messages.hold.handled_by(processes.hold),
            messages.drop.handled_by(processes.drop),
            messages.start.handled_by(start),
            messages.watch.handled_by(processes.watch),
            messages.type_line.handled_by(processes.type_line),
            messages.dismiss.handled_by(processes.dismiss),
            messages.stop.handled_by(processes.stop),
            messages.sweep.handled_by(processes.sweep),
            messages.release.handled_by(processes.release),
            messages.observe.handled_by(processes.observe),
            messages.press.handled_by(processes.press),
            messages.resize.handled_by(processes.resize),
        ]

    def _hello(self, peer: "_Peer", command: list[str]) -> Greeting:
        """Let a daemon take over. Whatever its predecessor had sent, and is not yet read, is discarded."""
        if self._daemon:
            self._daemon.connection.close()
        self._daemon = peer
        self._supervisor.on_hello(command)
        groups = self._processes.held_groups()
        return {
            "protocol": PROTOCOL,
            "instance": self._instance,
            "pid": os.getpid(),
            "groups": groups,
            "suspensions": self._suspensions.seen(),
        }

    def _goodbye(self, wake_at: float | None) -> None:
        self._daemon = None
        self._supervisor.on_goodbye(wake_at)
        if self._processes.has_unreported_exit():
            self._supervisor.on_needed()

    async def _supervise(self) -> None:
        """Start a daemon whenever one is due. With none running, only this process sees the workspace go."""
        sockets = socket_directory(self._workspace)
        while True:
            is_due = await self._supervisor.wait_until_due()
            if not self._follow_workspace():
                log.error("the workspace is gone")
                shutil.rmtree(str(sockets), ignore_errors=True)  # nothing else knows of it now
                self._done.set()
            elif is_due and self._processes.groups:
                await self._supervisor.restart()

    async def _summon(self, command: list[str]) -> Failure | None:
        self._follow_workspace()
        return await self._supervisor.start_daemon(command)

    def _follow_workspace(self) -> bool:
        """Record where the workspace is now, and say whether it and its state are still there."""
        workspace, root = self._workspace, self._root.path()
        try:
            if root and workspace.record.is_in_marker:
                workspace.look_again()
            elif root and root != workspace.root:
                workspace.move_to(root)
        except (FoxflowError, OSError) as error:
            log.error("could not follow the workspace to %s: %s", root, error)
        return root is not None and workspace.has_state and os.path.isdir(workspace.state)

    def _accept(self) -> KeeperConnection:
        peer = _Peer()
        peer.handlers.update(self._handlers(peer))
        self._peers.add(peer)
        peer.connection.closed.add_done_callback(lambda _: self._on_disconnect(peer))
        return peer.connection

    def _on_disconnect(self, peer: "_Peer") -> None:
        self._peers.remove(peer)
        peer.cancel_requests()
        if peer is self._daemon and not self._supervisor.command:  # a worker, whose attempts are lost with it
            self._done.set()
        elif peer is self._daemon:
            self._daemon = None
            self._supervisor.on_crash()
        if not self._peers and not self._processes.groups:
            self._done.set()


class _Peer:
    """A connected daemon or client: runs the handler of each of its requests, and replies."""

    def __init__(self) -> None:
        self.connection = KeeperConnection(self._on_request)
        self.handlers: dict[str, Callable[..., Any]] = {}
        self.takes_replies = True
        self._unanswered: dict[int, Callable[[], object]] = {}
        """For each request that is waiting, by its `id()`, the function that cancels it."""

    def cancel_requests(self) -> None:
        while self._unanswered:
            _, cancel = self._unanswered.popitem()
            cancel()

    def _on_request(self, request: KeeperRequest) -> None:
        try:
            result = self.handlers[request["op"]](**request["args"])
        except Exception as error:
            self._fail(request, error)
            return
        if hasattr(result, "__await__"):
            future = asyncio.ensure_future(result)
            self._unanswered[id(request)] = future.cancel
            future.add_done_callback(partial(self._on_done, request))
        elif callable(result):
            self._unanswered[id(request)] = lambda: None
            unsubscribe = result(partial(self._reply, request))
            if id(request) in self._unanswered:  # else it was answered at once
                self._unanswered[id(request)] = unsubscribe
        else:
            self._reply(request, result)

    def _on_done(self, request: KeeperRequest, future: asyncio.Future[Any]) -> None:
        if future.cancelled():
            return
        if isinstance(error := future.exception(), Exception):
            self._fail(request, error)
        else:
            self._reply(request, future.result())

    def _reply(self, request: KeeperRequest, result: object) -> None:
        self._unanswered.pop(id(request), None)
        if request["id"] is not None and self.takes_replies:
            self.connection.send(KeeperResponse(id=request["id"], result=result))

    def _fail(self, request: KeeperRequest, error: Exception) -> None:
        log.error("%s failed", request["op"], exc_info=error)
        self._unanswered.pop(id(request), None)
        if request["id"] is not None:
            self.connection.send(KeeperResponse(id=request["id"], error=as_failure(error)))


def _handle_signals(handlers: Mapping[int, Callable[[], None]]) -> None:
    """Have the running loop read signals from a pipe, for as long as it lasts and in place of its own handling.

    uvloop's `add_signal_handler` refuses SIGCHLD, and `call_soon_threadsafe` would cost each exit a turn of the loop.
    """

    def dispatch() -> None:
        for number in handlers.keys() & os.read(source, _SIGNALS_AT_ONCE):
            handlers[number]()

    source, sink = os.pipe()
    os.set_blocking(sink, False)
    signal.set_wakeup_fd(sink)
    asyncio.get_running_loop().add_reader(source, dispatch)
    for number in handlers:
        signal.signal(number, lambda *_: None)  # Python writes the number of any signal that has a handler
