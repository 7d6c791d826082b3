"""The keeper's groups, attempts and children. Every operation is safe to repeat.

Each picks its process, and starts or ends it, as it is called and not once it is awaited. So none overtakes another.
"""

import asyncio
import os
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from foxflow.keeper import spawn
from foxflow.keeper.child import Child, Watcher
from foxflow.keeper.killer import ProcessKiller
from foxflow.keeper.process_tag import set_tag, tag_for
from foxflow.terminal.recording import Recording


@dataclass
class _Attempt:
    turns: dict[int, Child] = field(default_factory=dict)
    recording: Recording | None = None
    takes_keys: bool = False
    strokes: deque[str | None] = field(default_factory=lambda: deque(maxlen=256))


@dataclass
class _Group:
    value: Any
    attempts: dict[str, _Attempt] = field(default_factory=dict)
    closed: set[str] = field(default_factory=set)
    """Attempts that were stopped or released, known or not. A late or repeated start of one does nothing."""


class Host:
    def __init__(self, workspace: str, on_news: Callable[[], None]) -> None:
        self.groups: dict[str, _Group] = {}
        self._workspace = workspace
        self.sweeper = ProcessKiller(workspace)
        self._living: dict[int, Child] = {}
        self._on_news = on_news
        self._attempts_changed = asyncio.Event()

    def holdings(self) -> dict[str, Any]:
        return {name: {"value": group.value, "attempts": list(group.attempts)} for name, group in self.groups.items()}

    def has_unreported_exit(self) -> bool:
        attempts = (attempt for group in self.groups.values() for attempt in group.attempts.values())
        return any(all(child.exit for child in attempt.turns.values()) for attempt in attempts)

    def hold(self, group: str, value: Any) -> None:
        self.groups.setdefault(group, _Group(value)).value = value

    def drop(self, group: str) -> None:
        for attempt in list(self.groups[group].attempts) if group in self.groups else ():
            self.release(group, attempt)
        self.groups.pop(group, None)
        self._attempts_changed.set()

    def start(self, group: str, attempt: str, turn: int, process: dict[str, Any]) -> None:
        owner = self.groups[group]
        record = owner.attempts.setdefault(attempt, _Attempt())
        if turn in record.turns:
            return
        child = record.turns[turn] = Child(self.reap)
        self._attempts_changed.set()
        if attempt in owner.closed:
            child.stopped = True
            child.ended(None)
            return
        try:
            set_tag(tag_for(self._workspace, attempt))
            self._spawn(child, record, **process)
        except Exception as error:  # whatever it is, a child without an exit would be waited for forever
            child.ended(None, _reason(error))
        finally:
            set_tag(None)

    def watch(
        self, watcher: Watcher, group: str, attempt: str, turn: int, beyond: int | None, timeout: float | None
    ) -> None:
        self._child(group, attempt, turn).watch(watcher, beyond, timeout)

    def type_line(self, group: str, attempt: str, turn: int, key: str, line: str) -> Awaitable[int]:
        return self._child(group, attempt, turn).type_line(key, line)

    async def observe(self, group: str, attempt: str, beyond: int) -> bool:
        """Wait for an attempt's recording, begun or not, to grow beyond an offset. False if it will grow no more."""
        while (recording := self._recording(group, attempt)) is None:
            if group not in self.groups or attempt in self.groups[group].closed:
                return False
            self._attempts_changed.clear()
            await self._attempts_changed.wait()
        await recording.wait_beyond(beyond)
        return True

    def press(self, group: str, attempt: str, keys: str, stroke: str | None) -> Awaitable[bool] | bool:
        """Type into the latest turn's terminal, once for each `stroke`. False if that is not the turn's stdin."""
        if not self._recording(group, attempt) or not (record := self.groups[group].attempts[attempt]).takes_keys:
            return False
        if stroke is not None and stroke in record.strokes:
            return True
        record.strokes.append(stroke)
        return _pressed(self._latest(group, attempt), keys)

    def resize(self, group: str, attempt: str, rows: int, columns: int) -> None:
        """Later turns start at this size too."""
        if recording := self._recording(group, attempt):
            recording.resize(rows, columns)
            self._latest(group, attempt).resize(rows, columns)

    def stop(self, group: str, attempt: str, grace: float) -> Awaitable[None]:
        """Done once all of the attempt's processes are gone, even those that an earlier keeper started."""
        self.groups[group].closed.add(attempt)
        return self._sweep(group, [attempt], attempt.__eq__, grace)

    def dismiss(self, group: str, attempt: str, turn: int | None, grace: float) -> Awaitable[None] | None:
        """End what the latest turn started, and leave the attempt open. Naming an earlier turn does nothing."""
        record = self.groups[group].attempts.get(attempt)
        if not record or turn not in (None, latest := max(record.turns)):
            return None
        child = record.turns[latest]
        child.dismissed = child.exit is None
        pids = [child.pid] if child.pid and child.dismissed else []
        return self.sweeper.sweep(pids, [attempt], attempt.__eq__, grace)

    def sweep(self, group: str, grace: float) -> Awaitable[None]:
        """The same for every attempt that the group ever had. An attempt's id begins with its group's."""
        known = {*self.groups[group].attempts, *self.groups[group].closed}
        return self._sweep(group, known, lambda name: name.rpartition("-")[0] == group, grace)

    def release(self, group: str, attempt: str) -> None:
        """Forget an attempt whose outcome is in the journal."""
        if owner := self.groups.get(group):
            owner.closed.add(attempt)
            self._attempts_changed.set()
            if (record := owner.attempts.pop(attempt, None)) and record.recording:
                record.recording.close()

    def reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if child := self._living.pop(pid, None):
                child.ended(os.waitstatus_to_exitcode(status))
                self._on_news()

    def _child(self, group: str, attempt: str, turn: int) -> Child:
        return self.groups[group].attempts[attempt].turns[turn]

    def _latest(self, group: str, attempt: str) -> Child:
        turns = self.groups[group].attempts[attempt].turns
        return turns[max(turns)]

    def _recording(self, group: str, attempt: str) -> Recording | None:
        record = self.groups[group].attempts.get(attempt) if group in self.groups else None
        return record.recording if record else None

    def _spawn(
        self,
        child: Child,
        attempt: _Attempt,
        *,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        stdin: str | None,
        spool: str,
        spool_limit: int,
        recording: dict[str, Any] | None,
        bell: str | None = None,
        text: str | None = None,
    ) -> None:
        """A process gets a terminal if, and only if, it is to be recorded."""
        if "\0" in "".join([*argv, *env, *env.values()]):
            raise ValueError("an argument or a variable holds a NUL character")
        attempt.takes_keys = bool(recording) and stdin is None
        if bell:
            child.listen(bell, self._on_news)
        if recording:
            attempt.recording = attempt.recording or Recording(**recording)
            pid, descriptors = spawn.in_terminal(argv, cwd, env, stdin, attempt.recording.dimensions)
        else:
            pid, descriptors = spawn.on_pipes(argv, cwd, env, stdin, text)
        child.began(pid, descriptors, spool, spool_limit, attempt.recording if recording else None)
        self._living[pid] = child

    def _sweep(self, group: str, known: Iterable[str], claims: Callable[[str], bool], grace: float) -> Awaitable[None]:
        attempts = self.groups[group].attempts
        running = [child for name in attempts if claims(name) for child in attempts[name].turns.values()]
        running = [child for child in running if child.exit is None]
        for child in running:
            child.stopped = True
        return self.sweeper.sweep([child.pid for child in running if child.pid], known, claims, grace)


async def _pressed(child: Child, keys: str) -> bool:
    await child.send(keys.encode())
    return True


def _reason(error: Exception) -> str:
    """Never empty. An `OSError` that pexpect brings back from its fork has no `strerror`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error) or type(error).__name__
