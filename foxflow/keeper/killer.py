"""Ending everything that an attempt started, in whatever session it now is.

An attempt's processes are those with its brand, or its `FOXFLOW_ATTEMPT` and this workspace, and their descendants.
psutil checks a process's start time before each signal, so a pid that has been reused is left alone.
"""

import asyncio
import logging
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain

import psutil

from foxflow.keeper.process_tag import NO_BRAND, tag_for, tag_of

log = logging.getLogger(__name__)

_PAUSE = 0.02
"""Nothing portable tells of the end of a process that is not one's child, so this is the one place that looks again."""
_unless_gone_or_foreign = partial(suppress, psutil.Error, OSError)


@dataclass(eq=False)
class _Sweep:
    claims: Callable[[str], bool]
    brands: set[int]
    kill_at: float
    roots: list[psutil.Process]
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)
    signalled: set[psutil.Process] = field(default_factory=set)
    beyond_reach: set[psutil.Process] = field(default_factory=set)


class _Census:
    """One look at the process table. Most find nothing to end, and never have to read who is whose child."""

    def __init__(self, workspace: str) -> None:
        self._pids = set(psutil.pids()) - {os.getpid()}
        self.branded = defaultdict[int | None, list[psutil.Process]](list)
        self.marked = defaultdict[str, list[psutil.Process]](list)
        for pid in self._pids:
            with _unless_gone_or_foreign():
                if _is_plainly_unmarked(pid):
                    continue
                process = psutil.Process(pid)
                self.branded[tag_of(pid)].append(process)
                env = process.environ()
                if env.get("FOXFLOW_WORKSPACE") == workspace and "FOXFLOW_ATTEMPT" in env:
                    self.marked[env["FOXFLOW_ATTEMPT"]].append(process)

    @cached_property
    def children(self) -> defaultdict[int, list[psutil.Process]]:
        """Those that are alive, by their parent's pid."""
        children = defaultdict[int, list[psutil.Process]](list)
        for pid in self._pids:
            with _unless_gone_or_foreign():
                if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    children[process.ppid()].append(process)
        return children

    @cached_property
    def alive(self) -> set[psutil.Process]:
        return set(chain.from_iterable(self.children.values()))


class ProcessKiller:
    """One look at the process table serves every sweep that is under way."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._sweeps: set[_Sweep] = set()
        self._wanted = asyncio.Event()

    def sweep(
        self, children: Iterable[int], attempts: Iterable[str], claims: Callable[[str], bool], grace: float
    ) -> Awaitable[None]:
        """TERM, then KILL after `grace`. `children` are not yet reaped, so their pids can be trusted.

        `claims` also recognises attempts that are not among `attempts`, because an earlier keeper had them.
        """
        brands = {tag_for(self._workspace, attempt) for attempt in attempts}
        sweep = _Sweep(claims, brands, time.monotonic() + grace, [psutil.Process(pid) for pid in children])
        self._sweeps.add(sweep)
        self._wanted.set()
        return asyncio.shield(sweep.done)  # it goes on though whoever asked for it hangs up

    async def serve(self) -> None:
        while await self._wanted.wait():
            census = _Census(self._workspace)
            for sweep in list(self._sweeps):
                if not _signal_members(sweep, census):
                    self._sweeps.remove(sweep)
                    sweep.done.set_result(None)
            if self._sweeps:
                await asyncio.sleep(_PAUSE)
            else:
                self._wanted.clear()


def _is_plainly_unmarked(pid: int) -> bool:
    """Nearly all processes are, and this says so in a fraction of the time that psutil takes."""
    if sys.platform != "linux" or tag_of(pid) != NO_BRAND:
        return False
    with open(f"/proc/{pid}/environ", "rb", buffering=0) as environ:
        return b"FOXFLOW_ATTEMPT=" not in environ.read()


def _signal_members(sweep: _Sweep, census: _Census) -> bool:
    """Whether there were any."""
    members = _members(sweep, census)
    overdue = time.monotonic() >= sweep.kill_at
    for process in members if overdue else [each for each in members if each not in sweep.signalled]:
        sweep.signalled.add(process)
        try:
            process.send_signal(signal.SIGKILL if overdue else signal.SIGTERM)
            process.send_signal(signal.SIGCONT)
        except psutil.NoSuchProcess:
            continue
        except psutil.AccessDenied:
            log.warning("process %d runs as another user, and cannot be ended", process.pid)
            sweep.beyond_reach.add(process)
    return bool(members)


def _members(sweep: _Sweep, census: _Census) -> list[psutil.Process]:
    """Parents come before their children, so that none sees a child die and starts another."""
    marked = (process for attempt, found in census.marked.items() if sweep.claims(attempt) for process in found)
    branded = (process for brand, found in census.branded.items() if brand in sweep.brands for process in found)
    members = [
        each for each in dict.fromkeys([*sweep.roots, *sweep.signalled, *marked, *branded]) if each in census.alive
    ]
    seen = set(members)
    for process in members:
        members += [child for child in census.children[process.pid] if child not in seen]
        seen.update(census.children[process.pid])
    return [process for process in members if process not in sweep.beyond_reach]
