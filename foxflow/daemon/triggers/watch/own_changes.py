"""Telling a flow's own changes from others, by their time, since the kernel does not say who changed a file."""

import math
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import NamedTuple

import psutil

from foxflow.engine.engine import Engine
from foxflow.engine.scheduler.state import Interval
from foxflow.engine.store.database import DamagedError

_CLOCK_TICK = 0.02
"""A file's times come from a coarse clock, which lags by up to this."""
MAX_RUNS_IN_A_ROW = 3
_RECENT_RUNS = 16


def change_time(path: str, changed_at: float, heard: Mapping[str, float]) -> float:
    """Return when a file changed, from its own time and from when the kernel's reports were `heard`."""
    if path in heard:
        return max(changed_at, min(changed_at + _CLOCK_TICK, heard[path]))
    directory = _nearest_heard(path, heard)  # a file keeps its time when its directory is moved in
    return max(changed_at, heard[directory]) if directory else changed_at


def removal_time(path: str, directory_changed_at: float, heard: Mapping[str, float]) -> float:
    """Return when a file was removed. Its directory may have changed again since the kernel's report."""
    reported = _nearest_heard(path, heard)
    return min(directory_changed_at + _CLOCK_TICK, heard[reported]) if reported else directory_changed_at


def _nearest_heard(path: str, heard: Mapping[str, float]) -> str:
    while path and path not in heard:
        path = path.rpartition("/")[0]
    return path


class RunTimes(NamedTuple):
    """When a run worked in the workspace itself, and when it had processes anywhere."""

    run_id: str
    previous_id: str | None
    """The flow's run before it."""
    in_workspace: list[Interval]
    with_processes: list[Interval]


async def run_times(engine: Engine, flow_id: str, since: float) -> list[RunTimes]:
    """Return the times of a flow's latest runs, if they had not ended by `since`."""
    found, summaries = [], await engine.journal.summaries(flow_id, _RECENT_RUNS)
    for summary, previous in zip_longest(summaries, [each.id for each in summaries[1:]]):
        if (end := summary.ended_at or math.inf) >= since:
            try:
                run = await engine.runs.state(summary.id)
                in_workspace, with_processes = run.workspace_times, run.process_times
            except DamagedError:  # its own commands report that
                in_workspace, with_processes = [Interval(summary.started_at, end)], []
            found.append(RunTimes(summary.id, previous, _until(end, in_workspace), _until(end, with_processes)))
    return found


def _until(last: float, intervals: Iterable[Interval]) -> list[Interval]:
    """Cut intervals off at `last`. One that a reboot ended is cut off there, since its end was journalled later."""
    boot = psutil.boot_time()
    return [Interval(begin, min(end, last, boot if begin < boot else end)) for begin, end in intervals]


class OwnChanges(NamedTuple):
    """The changes that are taken for a flow's own."""

    paths: set[str]
    looping: set[str]
    """Those among them that came while no node was meant to work in the workspace, but came with run after run."""


class _Streak(NamedTuple):
    run_id: str
    length: int


class OwnChangeDetector:
    """Takes a change for a run's own if that run was working in the workspace at the time.

    A process can reach the workspace from its worktree too. So a change is also the flow's own if its runs seem to
    be setting each other off: for several runs in a row, changes have come only while those had processes.
    """

    def __init__(self) -> None:
        self._streak: _Streak | None = None

    def find(self, changed_at: Mapping[str, float], runs: list[RunTimes]) -> OwnChanges:
        own = OwnChanges(set(), set())
        for path, at in changed_at.items():
            if any(_is_within(at, run.in_workspace) for run in runs):
                own.paths.add(path)
            elif (run := next((each for each in runs if _is_within(at, each.with_processes)), None)) is None:
                self._streak = None
            elif self._extend_streak(run) > MAX_RUNS_IN_A_ROW:
                own.paths.add(path)
                own.looping.add(path)
        return own

    def _extend_streak(self, run: RunTimes) -> int:
        """Note a change during a run, and return how many runs in a row have had one."""
        if self._streak is None or self._streak.run_id not in (run.run_id, run.previous_id):
            self._streak = _Streak(run.run_id, 1)
        elif self._streak.run_id == run.previous_id:
            self._streak = _Streak(run.run_id, self._streak.length + 1)
        return self._streak.length


def _is_within(at: float, intervals: Iterable[Interval]) -> bool:
    return any(begin - _CLOCK_TICK <= at <= end for begin, end in intervals)
