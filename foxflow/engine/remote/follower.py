"""One remote attempt's workflow, from its start to the worker's last report."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress

from temporalio.client import Client

from foxflow.engine.remote.scribe import Scribe
from foxflow.engine.scheduler.state import Attempt
from foxflow.executors.cluster.channel import Channel, Sign
from foxflow.executors.cluster.messages import Answer, Asking, Ended, Job, Report
from foxflow.executors.work import Work
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.events import Event, Kind
from foxflow.model.tasks import beside
from foxflow.model.values import Object

_QUIET = 3.0
"""How long the history has to stand still before the wait for a worker is explained."""


class Follower:
    def __init__(
        self, attempt: Attempt, work: Work, client: Client, recalled: asyncio.Event, record: Callable[[Event], None]
    ) -> None:
        self._attempt = attempt
        self._work = work
        self._recalled = recalled
        self._record = record
        self._queue = str(attempt.instance.step.policy.runs_on)
        self._channel = Channel(client, attempt.id, self._outage)
        self._scribe = Scribe(attempt, work, record)
        self._explaining: asyncio.TimerHandle | None = None
        self._asking: asyncio.Task[None] | None = None

    async def send(self, job: Job) -> None:
        await self._work.run.committed()
        if halt := self._attempt.halt:
            with suppress(FoxflowError):  # most likely it never left, but a crash may have come right after that
                await self._channel.terminate()
            raise FoxflowError.of(halt)
        await self._channel.start(job, self._queue)
        self._record(self._attempt.event(Kind.ATTEMPT_SENT, queue=self._queue))

    async def follow(self) -> Ended:
        """If this fails, the worker is made to give up too, or it would work beside the node's next attempt."""
        try:
            async with beside(self._heed_recall()) as tasks:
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

    async def _ask(self, key: str, question: Object) -> None:
        try:
            answer = await self._work.ledger.ask(key, question)
        except FoxflowError as error:
            answer = {"error": error.failure}
        await self._unless_ended(self._channel.send(Answer(key, answer)))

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
        limit = format_duration(self._work.run.config.cluster.worker_timeout)
        who = f"the worker {worker}" if worker else "the worker that took it"
        return FoxflowError("ELOST", f"{who} was silent for the {limit} of cluster.worker_timeout", {"worker": worker})
