"""One open run: journals what its scheduler decides, and keeps a task going for each outstanding command."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from foxflow.engine.reuse.resolver import ResultResolver
from foxflow.engine.runtime.attempt_log import JournalAttemptLog
from foxflow.engine.runtime.commands import CommandExecutor
from foxflow.engine.scheduler.commands import Collect, Command, Execute, Expand, Interrupt, LookUpResult, RunHook, Timer
from foxflow.engine.scheduler.core import Decision, Scheduler
from foxflow.engine.scheduler.state import Attempt, HookRun, Run
from foxflow.engine.store.database import Database
from foxflow.engine.store.journal import Journal
from foxflow.engine.store.large_values import LargeValues
from foxflow.executors.context import RunContext
from foxflow.executors.process import release_attempt
from foxflow.model.events import Event, EventType
from foxflow.model.secrets import Mask

_YIELDING = (Execute, Expand, Collect, LookUpResult)
"""Their outcomes are values that the run keeps."""


class Runner:
    def __init__(
        self,
        run: Run,
        run_context: RunContext,
        database: Database,
        tasks: asyncio.TaskGroup,
        on_finished: Callable[["Runner"], None],
    ) -> None:
        self.run = run
        self.run_context = run_context
        self.committed_seq = run.seq
        self.finished = asyncio.Event()
        """Set once the run's last event is on disk."""
        self._scheduler = Scheduler(run, partial(redact_event, run_context.mask))
        self._actions = CommandExecutor(
            run_context, self._ledger_of, ResultResolver(run.plan, run_context, Journal(database))
        )
        self._database = database
        self._journal = Journal(database)
        self._values = LargeValues(database, run.id)
        self._group = tasks
        self._tasks: dict[Command, asyncio.Task[None]] = {}
        self._news = asyncio.Event()
        self._has_environment = asyncio.Event()
        self._on_finished = on_finished
        self._suspended = False

    def record(self, *events: Event) -> None:
        self._act(self._scheduler.record(events, time.time()))

    async def committed_beyond(self, seq: int) -> None:
        while self.committed_seq <= seq and not self.finished.is_set():
            self._news.clear()
            await self._news.wait()

    def suspend(self) -> float | None:
        """Stop acting, and leave processes as they are. Gives the time by which a daemon is needed again."""
        self._suspended = True
        for task in self._tasks.values():
            task.cancel()
        due = (each for each in self._tasks if self._has_environment.is_set() or isinstance(each, Timer))
        return min((at for command in due if (at := _needed_at(command)) is not None), default=None)

    def _ledger_of(self, attempt: Attempt) -> JournalAttemptLog:
        return JournalAttemptLog(attempt, self.run_context.evaluator, self.record, self.committed_beyond)

    def _act(self, decision: Decision) -> None:
        if decision.events:
            self._journal.append(self.run, decision.events, self._values)
            self._database.after_commit(partial(self._committed, self.run.seq))
            if self.run.ended_at is not None or any(map(_is_hosted, decision.issued)):
                self._database.flush()  # so the commit that a process needs goes on while it is prepared
        if self.run.stranded and not self.run.halt:
            self._has_environment.clear()
        else:
            self._has_environment.set()
        for command in decision.withdrawn:
            if task := self._tasks.pop(command, None):
                task.cancel()
        for command in () if self._suspended else decision.issued:
            self._tasks[command] = self._group.create_task(self._carry_out(command))

    async def _carry_out(self, command: Command) -> None:
        has_processes = _is_hosted(command) or isinstance(command, RunHook)  # an outcome changes an attempt's lane
        if _needs_environment(command):
            await self._has_environment.wait()
        outcome = await self._actions.perform(command)
        del self._tasks[command]
        if isinstance(command, _YIELDING) and (value := self._values.shared(outcome.value)) is not outcome.value:
            outcome = outcome._replace(value=value)
        self._act(self._scheduler.resolve(command, outcome, time.time()))
        if has_processes and isinstance(attempt := command.subject, Attempt | HookRun):
            self._database.after_commit(partial(release_attempt, self.run_context, attempt.id))

    def _committed(self, seq: int) -> None:
        self.committed_seq = seq
        self._news.set()
        if self.run.ended_at is not None and seq == self.run.seq:
            self.finished.set()
            self._on_finished(self)


def _is_hosted(command: Command) -> bool:
    return isinstance(command, Execute) and command.subject.lane == "process"


def _needs_environment(command: Command) -> bool:
    """To evaluate, or to reach Temporal. An attempt that was lost with the environment ends without it."""
    if isinstance(command, Execute):
        return command.subject.sent or not _is_hosted(command)
    return not isinstance(command, Timer | Interrupt)


def _needed_at(command: Command) -> float | None:
    """The keeper sends for a daemon when a process exits. Work that it does not host is picked up shortly."""
    if isinstance(command, Timer):
        return command.at
    return None if _is_hosted(command) else time.time() + 1


_SHOWN_ONLY = (EventType.NODE_PROGRESS, EventType.NODE_WAITING)


def redact_event(mask: Mask, event: Event) -> None:
    if mask.pattern is None:
        return
    if event.kind in _SHOWN_ONLY and event.value:
        event.value = event.value | {
            key: mask.value(event.value[key]) for key in ("text", "prompt", "preview") if key in event.value
        }
    if event.error:
        event.error = mask.failure(event.error)
