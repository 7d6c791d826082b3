"""Starting daemons. While a keeper lives only it does that, or a daemon could be an agent's child and die with it."""

import asyncio
import logging
import time

from foxflow.keeper.launch import launch, start_failure
from foxflow.model.errors import Failure, as_failure
from foxflow.model.workspace import Workspace

log = logging.getLogger(__name__)

_FIRST_DELAY, _LONGEST_DELAY = 0.02, 30.0
_HEALTHY_UPTIME = 2.0
_LONGEST_WAIT = 5.0


class DaemonSupervisor:
    """Knows whether a daemon is connected and when one is next needed, and starts it, backing off after crashes."""

    def __init__(self, workspace: Workspace) -> None:
        self.command: list[str] = []
        self._is_connected = False
        self._workspace = workspace
        self._starting = asyncio.Lock()
        self._due: float | None = None
        self._changed = asyncio.Event()
        self._delay = 0.0
        self._connected_at = 0.0

    def on_hello(self, command: list[str]) -> None:
        self.command, self._is_connected, self._connected_at = command, True, time.monotonic()
        self._set_due(None)

    def on_goodbye(self, wake_at: float | None) -> None:
        self._is_connected = False
        self._set_due(wake_at)

    def on_crash(self) -> None:
        if time.monotonic() - self._connected_at > _HEALTHY_UPTIME:
            self._delay = 0.0
        self._is_connected = False
        self._back_off()

    def on_needed(self) -> None:
        if not self._is_connected:
            self._set_due(time.time())

    async def start_daemon(self, command: list[str]) -> Failure | None:
        """Start a daemon, and return once it is listening, or with why it is not.

        A connected one may be on its way out, and no longer listening. Its successor waits at the workspace's lock.
        """
        just_started = self._starting.locked()
        async with self._starting:
            if just_started and self._is_connected:
                return None
            try:
                return start_failure(await self._start(command), self._workspace)
            except OSError as error:
                return as_failure(error)

    async def wait_until_due(self) -> bool:
        """Return True once a daemon is due. While none is connected, return False now and then."""
        while self._due is None or self._due > time.time():
            self._changed.clear()
            longest = None if self._is_connected else _LONGEST_WAIT
            try:
                async with asyncio.timeout(min(self._due - time.time(), _LONGEST_WAIT) if self._due else longest):
                    await self._changed.wait()
            except TimeoutError:
                if self._due is None or self._due > time.time():
                    return False
        self._due = None
        return True

    async def restart(self) -> None:
        if not self._is_connected and (error := await self.start_daemon(self.command)):
            log.error("could not start a daemon: %s", error["message"])
            self._back_off()

    async def _start(self, command: list[str]) -> bytes:
        python, *arguments = command
        daemon = launch([self._workspace.present_path(python), *arguments], self._workspace.path("daemon.log"))
        daemon.returncode = 0  # the keeper reaps all of its children in one place
        report = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(report), daemon.stdout)
        return await report.read()

    def _back_off(self) -> None:
        self._set_due(time.time() + self._delay)
        self._delay = min(max(self._delay * 2, _FIRST_DELAY), _LONGEST_DELAY)

    def _set_due(self, at: float | None) -> None:
        self._due = at
        self._changed.set()
