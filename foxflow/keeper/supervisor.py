"""Starting daemons. While a keeper lives only it does that, or a daemon could be an agent's child and die with it."""

import asyncio
import logging
import time
from contextlib import suppress

from foxflow.keeper.launch import launch, start_failure
from foxflow.model.errors import Failure, as_failure
from foxflow.model.workspace import Workspace

log = logging.getLogger(__name__)

_FIRST_DELAY, _LONGEST_DELAY = 0.02, 30.0
_HEALTHY_LIFE = 2.0


class DaemonSupervisor:
    def __init__(self, workspace: Workspace) -> None:
        self.command: list[str] = []
        self.present = False
        self._workspace = workspace
        self._starting = asyncio.Lock()
        self._due: float | None = None
        self._changed = asyncio.Event()
        self._delay = 0.0
        self._arrived_at = 0.0

    def arrived(self, command: list[str]) -> None:
        self.command, self.present, self._arrived_at = command, True, time.monotonic()
        self._set_due(None)

    def left(self, wake_at: float | None) -> None:
        self.present = False
        self._set_due(wake_at)

    def vanished(self) -> None:
        if time.monotonic() - self._arrived_at > _HEALTHY_LIFE:
            self._delay = 0.0
        self.present = False
        self._back_off()

    def needed(self) -> None:
        if not self.present:
            self._set_due(time.time())

    async def summon(self, command: list[str]) -> Failure | None:
        """Returns once a daemon is listening, or with why none is.

        One that is `present` may be on its way out, and deaf. Its successor waits for it at the workspace's lock.
        """
        just_started = self._starting.locked()
        async with self._starting:
            if just_started and self.present:
                return None
            try:
                return start_failure(await self._start(command), self._workspace)
            except OSError as error:
                return as_failure(error)

    async def wait_until_due(self) -> None:
        while self._due is None or self._due > time.time():
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), self._due and self._due - time.time())
        self._due = None

    async def revive(self) -> None:
        if not self.present and (error := await self.summon(self.command)):
            log.error("could not start a daemon: %s", error["message"])
            self._back_off()

    async def _start(self, command: list[str]) -> bytes:
        daemon = launch(command, self._workspace.path("daemon.log"))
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
