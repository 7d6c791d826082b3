"""The evaluator processes, and the queue in front of them.

A worker is starting, idle or busy with one job. One of them serves quick jobs in order. Another starts only when a job
is waiting and every worker has been on its own for `_PATIENCE`. At most one stays idle, so retiring takes no timer.
"""

import asyncio
import signal
from collections import deque
from typing import Any, NamedTuple, Self

from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.transforms.connection import Connection
from foxflow.transforms.wire import EvaluatorJob, Reply

_PATIENCE = 0.2
_CANCEL_GRACE = 0.25


class _Request(NamedTuple):
    job: EvaluatorJob
    outcome: asyncio.Future[Any]

    def settle(self, result: Any = None, error: Exception | None = None) -> None:
        if self.outcome.cancelled():
            return
        if error is None:
            self.outcome.set_result(result)
        else:
            self.outcome.set_exception(error)


class EvaluatorPool:
    """Belongs to one event loop. On Linux its workers end with that loop's thread, however the thread ends."""

    def __init__(self, max_workers: int = 8) -> None:
        self._max_workers = max_workers
        self._queue: deque[_Request] = deque()
        self._starting: Connection | None = None
        self._idle: Connection | None = None
        self._busy: dict[Connection, _Request] = {}
        self._served: dict[Connection, asyncio.Task[None]] = {}
        self._kill_timers: dict[Connection, asyncio.TimerHandle] = {}
        self._growth_timer: asyncio.TimerHandle | None = None
        self._last_sent = 0.0
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._closed = True
        self._stop_growing()
        stopped = FoxflowError("ECANCELED", "the evaluators have been stopped")
        self._fail_queue(stopped)
        for worker in self._served:
            if request := self._release(worker):
                request.settle(error=stopped)
            worker.kill()
        await asyncio.gather(*self._served.values())

    def warm(self) -> None:
        """Start the first worker now, so that the first job need not wait for it."""
        if not (self._closed or self._starting or self._idle or self._busy):
            self._start_worker()

    async def run(self, job: EvaluatorJob) -> Any:
        """Cancelling drops a job that is waiting, and kills the worker of one that does not end promptly."""
        if self._closed:
            raise FoxflowError("ECANCELED", "the evaluators have been stopped")
        request = _Request(job, asyncio.get_running_loop().create_future())
        self._queue.append(request)
        self._dispatch()
        try:
            return await request.outcome
        except asyncio.CancelledError:
            self._abandon(request)
            raise

    def _dispatch(self) -> None:
        while self._queue and (self._idle or self._queue[0].outcome.cancelled()):
            request = self._queue.popleft()
            if self._idle and not request.outcome.cancelled():
                self._send(self._idle, request)
        if not self._queue:
            self._stop_growing()
        elif not (self._starting or self._growth_timer):
            self._grow()

    def _send(self, worker: Connection, request: _Request) -> None:
        try:
            worker.send(request.job)
        except Exception as error:  # a job that cannot be pickled is its caller's fault, and must not stall the queue
            request.settle(error=error)
        else:
            self._idle = None
            self._busy[worker] = request
            self._last_sent = asyncio.get_running_loop().time()

    def _grow(self) -> None:
        loop = asyncio.get_running_loop()
        wait = self._last_sent + _PATIENCE - loop.time()
        if self._busy and wait > 0:
            self._growth_timer = loop.call_later(wait, self._reconsider)
        elif len(self._busy) < self._max_workers:
            self._start_worker()

    def _reconsider(self) -> None:
        self._growth_timer = None
        self._dispatch()

    def _stop_growing(self) -> None:
        if self._growth_timer:
            self._growth_timer.cancel()
            self._growth_timer = None

    def _start_worker(self) -> None:
        try:
            worker = self._starting = Connection(self._on_reply)
        except OSError as error:
            self._on_failed_start(str(error))
        else:
            self._served[worker] = asyncio.create_task(self._serve(worker))

    async def _serve(self, worker: Connection) -> None:
        status = await worker.serve()
        del self._served[worker]
        if worker is self._starting:
            self._on_failed_start(_ending(status))
        if request := self._release(worker):
            request.settle(error=_cause_of_death(request.job, status))
        self._stop_growing()
        self._dispatch()

    def _on_reply(self, worker: Connection, reply: Reply) -> None:
        if worker is not self._starting and worker not in self._busy:
            return  # it was killed while the reply was on its way
        request = self._release(worker)
        if self._idle:
            worker.kill()
        else:
            self._idle = worker
            self._dispatch()
        if request:
            result, failure = reply
            request.settle(result, FoxflowError.of(failure) if failure else None)

    def _on_failed_start(self, cause: str) -> None:
        """Jobs keep waiting if some worker may yet come free."""
        self._last_sent = asyncio.get_running_loop().time()
        if not self._busy:
            self._fail_queue(FoxflowError("EEXEC", f"an evaluator process could not start: {cause}"))

    def _fail_queue(self, error: FoxflowError) -> None:
        while self._queue:
            self._queue.popleft().settle(error=FoxflowError.of(error.failure))

    def _abandon(self, request: _Request) -> None:
        for worker, current in self._busy.items():
            if current is request:
                self._kill_timers[worker] = asyncio.get_running_loop().call_later(_CANCEL_GRACE, self._kill, worker)
        self._dispatch()

    def _kill(self, worker: Connection) -> None:
        self._release(worker)
        worker.kill()

    def _release(self, worker: Connection) -> _Request | None:
        """Take a worker out of whichever state it is in, and return the request that it had."""
        if worker is self._starting:
            self._starting = None
        if worker is self._idle:
            self._idle = None
        if timer := self._kill_timers.pop(worker, None):
            timer.cancel()
        return self._busy.pop(worker, None)


def _cause_of_death(job: EvaluatorJob, status: int) -> FoxflowError:
    if status == -signal.SIGALRM:
        allowed = format_duration(job.timeout)
        return FoxflowError("ETIMEOUT", f"{job.what} took longer than the {allowed} of {job.timeout_setting}")
    return FoxflowError(
        "ELIMIT", f"{job.out_of_memory()}, or recurses too deeply (its process ended: {_ending(status)})"
    )


def _ending(status: int) -> str:
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"
