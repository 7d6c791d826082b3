"""One remote attempt's workflow, from its start to the worker's last report."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

from temporalio.client import Client

from foxflow.cluster.channel import Channel, Sign
from foxflow.cluster.messages import (
    AnswerSignal,
    Asking,
    Cast,
    Ended,
    Entry,
    Job,
    KeptFile,
    Logged,
    Pushed,
    Report,
    Spending,
    Taken,
)
from foxflow.engine.scheduler.state import Attempt
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import KEPT_FILES, recording_path
from foxflow.model.concurrency import background_tasks
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.events import Event, EventType
from foxflow.model.waits import Question
from foxflow.terminal.spool import Spool

_QUIET = 3.0
"""How long the history has to stand still before the wait for a worker is explained."""


class RemoteAttempt:
    def __init__(
        self,
        attempt: Attempt,
        context: AttemptContext,
        client: Client,
        recalled: asyncio.Event,
        record: Callable[[Event], None],
    ) -> None:
        self._attempt = attempt
        self._context = context
        self._recalled = recalled
        self._record = record
        self._queue = str(attempt.instance.step.policy.runs_on)
        self._channel = Channel(client, attempt.id, self._outage)
        self._scribe = ReportApplier(attempt, context, record)
        self._explaining: asyncio.TimerHandle | None = None
        self._asking: asyncio.Task[None] | None = None

    async def send(self, job: Job) -> None:
        await self._context.run.committed()
        if halt := self._attempt.halt:
            with suppress(FoxflowError):  # most likely it never left, but a crash may have come right after that
                await self._channel.terminate()
            raise FoxflowError.of(halt)
        await self._channel.start(job, self._queue)
        self._record(self._attempt.event(EventType.ATTEMPT_SENT, queue=self._queue))

    async def follow(self) -> Ended:
        """If this fails, the worker is made to give up too, or it would work beside the node's next attempt."""
        try:
            async with background_tasks(self._heed_recall()) as tasks:
                return await self._read(tasks)
        except Exception:
            if not self._recalled.is_set():
                await self._unless_ended(self._channel.terminate())
            raise
        finally:
            self._explain(None)

    async def _read(self, tasks: asyncio.TaskGroup) -> Ended:
        number = 0
        async for news in self._channel.follow():
            if news is Sign.LOST:
                raise self._lost()
            if not isinstance(news, Report):
                self._explain(news if self._attempt.is_queued and isinstance(news, Sign) else None)
            elif news.number > number:
                number = news.number
                self._explain(None)
                if ended := await self._take(news, tasks):
                    return ended
        raise FoxflowError("ELOST", "the attempt's workflow was ended before a worker had finished it")

    async def _take(self, report: Report, tasks: asyncio.TaskGroup) -> Ended | None:
        for entry in report.entries:
            if isinstance(entry, Asking | Ended) and self._asking:
                self._asking.cancel()
            if isinstance(entry, Ended):
                return entry
            if isinstance(entry, Asking) and entry.question is not None:
                self._asking = tasks.create_task(self._ask(entry.key, entry.question))
            else:
                await self._scribe.write(entry)
        return None

    async def _ask(self, key: str, question: Question) -> None:
        try:
            answer = (await self._context.log.ask(key, question))._asdict()
        except FoxflowError as error:
            answer = {"error": error.failure}
        await self._unless_ended(self._channel.send(AnswerSignal(key, answer)))

    async def _heed_recall(self) -> None:
        await self._recalled.wait()
        await self._unless_ended(self._channel.recall())

    async def _unless_ended(self, call: Awaitable[None]) -> None:
        """If it has ended, the history is about to say how."""
        try:
            await call
        except FoxflowError as error:
            if error.code != "ELOST":
                raise

    def _explain(self, sign: Sign | None) -> None:
        if self._explaining:
            self._explaining.cancel()
        if sign:
            queue = shlex.quote(self._queue)
            absent = f"no worker is on the queue {queue}; `foxflow worker --queue {queue}` starts one"
            text = absent if sign is Sign.CALLED else f"waiting for a free slot on the queue {queue}"
            self._explaining = asyncio.get_running_loop().call_later(_QUIET, self._scribe.note, text)

    def _outage(self, fault: str) -> None:
        self._explain(None)
        if not self._recalled.is_set():
            self._scribe.note(f"{fault}; trying again")
            return
        if self._attempt.sent:
            self._scribe.note(f"{fault}, so this may go on; `temporal workflow cancel -w {self._attempt.id}` stops it")
        raise FoxflowError("EIO", fault)

    def _lost(self) -> FoxflowError:
        worker = self._attempt.instance.worker
        limit = format_duration(self._context.run.config.cluster.worker_timeout)
        who = f"the worker {worker}" if worker else "the worker that took it"
        return FoxflowError("ELOST", f"{who} was silent for the {limit} of cluster.worker_timeout", {"worker": worker})


class ReportApplier:
    def __init__(self, attempt: Attempt, context: AttemptContext, record: Callable[[Event], None]) -> None:
        self._attempt = attempt
        self._context = context
        self._record = record
        self._progress = 0
        self._cast = 0
        self._noted: str | None = None

    async def write(self, entry: Entry) -> None:
        attempt_log, self._noted = self._context.log, None
        match entry:
            case Taken(worker) if self._attempt.is_queued:
                self._record(self._attempt.event(EventType.ATTEMPT_TAKEN, worker=worker))
            case Logged(progress):
                self._progress += 1
                if self._progress > (attempt_log.cursor or {}).get("relayed", 0):
                    attempt_log.report(progress, {"relayed": self._progress})
            case Spending(turn, agent, model, usage):
                attempt_log.spend(turn, agent, model, usage)
            case Pushed(value):
                # It is refused if the attempt is being stopped, or a person has pushed. The ending has the value too.
                with suppress(FoxflowError):
                    await attempt_log.push(value)
            case Asking(key):
                attempt_log.withdraw(key)
            case Cast(lines):
                self._extend_recording(lines.encode())
            case KeptFile(file, text):
                path = Path(KEPT_FILES[file](self._context.run.workspace, self._attempt.id))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")

    def note(self, text: str) -> None:
        """Log something of the daemon's own, once for as long as it holds."""
        if text != self._noted:
            self._noted = text
            self._context.log.report({"type": "notice", "text": text}, self._context.log.cursor)

    def _extend_recording(self, data: bytes) -> None:
        run = self._context.run
        path = recording_path(run.workspace, run.run_id, self._attempt.id)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with closing(Spool(path, run.config.limits.recording_size)) as recording:
            recording.size = recording.measure()
            recording.write(data[max(recording.size - self._cast, 0) :])
        self._cast += len(data)
