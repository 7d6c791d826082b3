"""The evaluator processes, and the queue in front of them.

A worker is starting, idle or busy with one job. One of them serves quick jobs in order. Another starts only when a job
is waiting and no job has been sent for `_GROWTH_DELAY`. At most one stays idle, so retiring takes no timer.
"""

import asyncio
import pickle
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.transforms.wire import HEADER, EvaluatorJob, Reply, frame

_COMMAND = (sys.executable, "-P", "-m", "foxflow.transforms.worker")
_GROWTH_DELAY = 0.2
_CANCEL_GRACE = 0.25


class _Request(NamedTuple):
    """A job, and the future of its result."""

    job: EvaluatorJob
    outcome: asyncio.Future[Any]

    def resolve(self, result: Any = None, error: Exception | None = None) -> None:
        if self.outcome.cancelled():
            return
        if error is None:
            self.outcome.set_result(result)
        else:
            self.outcome.set_exception(error)


class _Worker(asyncio.Protocol):
    """The pool's end of one evaluator process.

    Making one starts the process. `serve` must then be awaited, to hear from it and to reap it.
    """

    _transport: asyncio.Transport

    def __init__(self, on_reply: Callable[["_Worker", Reply], None]) -> None:
        self._on_reply = on_reply
        self._received = bytearray()
        self._closed = asyncio.Event()
        self._socket, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    _COMMAND, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
                )
            except OSError:
                self._socket.close()
                raise

    async def serve(self) -> int:
        """Deliver replies until the process ends, and return its exit status."""
        try:
            await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=self._socket)
            await self._closed.wait()
        finally:
            self.kill()  # a process that is already dying keeps its own status
            status = self._process.wait()
        return status

    def send(self, job: EvaluatorJob) -> None:
        self._transport.write(frame(job))

    def kill(self) -> None:
        self._process.kill()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        # A worker has one job at a time, so the buffer never holds more than one reply.
        self._received += data
        if (size := len(self._received) - HEADER.size) >= 0 and HEADER.unpack_from(self._received) == (size,):
            reply = pickle.loads(memoryview(self._received)[HEADER.size :])
            self._received = bytearray()
            self._on_reply(self, reply)

    def connection_lost(self, error: Exception | None) -> None:
        self._closed.set()


class EvaluatorPool:
    """Runs jobs in evaluator processes, under their limits.

    It belongs to one event loop. On Linux its workers end with that loop's thread, however the thread ends.
    """

    def __init__(self, max_workers: int = 8) -> None:
        self._max_workers = max_workers
        self._queue: deque[_Request] = deque()
        self._starting: _Worker | None = None
        self._idle: _Worker | None = None
        self._busy: dict[_Worker, _Request] = {}
        self._served: dict[_Worker, asyncio.Task[None]] = {}
        self._kill_timers: dict[_Worker, asyncio.TimerHandle] = {}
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
                request.resolve(error=stopped)
            worker.kill()
        await asyncio.gather(*self._served.values())

    async def run(self, job: EvaluatorJob) -> Any:
        """Run a job, and return its result or raise its error.

        Cancelling drops a job that is waiting, and kills the worker of one that does not end promptly.
        """
        if self._closed:
            raise FoxflowError("ECANCELED", "the evaluators have been stopped")
        request = _Request(job, asyncio.get_running_loop().create_future())
        self._queue.append(request)
        self._dispatch()
        try:
            return await request.outcome
        except asyncio.CancelledError:
            self._cancel(request)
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

    def _send(self, worker: _Worker, request: _Request) -> None:
        try:
            worker.send(request.job)
        except Exception as error:  # a job that cannot be pickled is its caller's fault, and must not stall the queue
            request.resolve(error=error)
        else:
            self._idle = None
            self._busy[worker] = request
            self._last_sent = asyncio.get_running_loop().time()

    def _grow(self) -> None:
        loop = asyncio.get_running_loop()
        wait = self._last_sent + _GROWTH_DELAY - loop.time()
        if self._busy and wait > 0:
            self._growth_timer = loop.call_later(wait, self._on_growth_timer)
        elif len(self._busy) < self._max_workers:
            self._start_worker()

    def _on_growth_timer(self) -> None:
        self._growth_timer = None
        self._dispatch()

    def _stop_growing(self) -> None:
        if self._growth_timer:
            self._growth_timer.cancel()
            self._growth_timer = None

    def _start_worker(self) -> None:
        try:
            worker = self._starting = _Worker(self._on_reply)
        except OSError as error:
            self._on_failed_start(str(error))
        else:
            self._served[worker] = asyncio.create_task(self._serve(worker))

    async def _serve(self, worker: _Worker) -> None:
        status = await worker.serve()
        del self._served[worker]
        if worker is self._starting:
            self._on_failed_start(_describe_status(status))
        if request := self._release(worker):
            request.resolve(error=_exit_error(request.job, status))
        self._stop_growing()
        self._dispatch()

    def _on_reply(self, worker: _Worker, reply: Reply) -> None:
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
            request.resolve(result, FoxflowError.of(failure) if failure else None)

    def _on_failed_start(self, cause: str) -> None:
        """Fail the waiting jobs, unless some worker may yet come free."""
        self._last_sent = asyncio.get_running_loop().time()
        if not self._busy:
            self._fail_queue(FoxflowError("EEXEC", f"an evaluator process could not start: {cause}"))

    def _fail_queue(self, error: FoxflowError) -> None:
        while self._queue:
            self._queue.popleft().resolve(error=FoxflowError.of(error.failure))

    def _cancel(self, request: _Request) -> None:
        for worker, current in self._busy.items():
            if current is request:
                self._kill_timers[worker] = asyncio.get_running_loop().call_later(_CANCEL_GRACE, self._kill, worker)
        self._dispatch()

    def _kill(self, worker: _Worker) -> None:
        self._release(worker)
        worker.kill()

    def _release(self, worker: _Worker) -> _Request | None:
        """Take a worker out of whichever state it is in, and return the request that it had."""
        if worker is self._starting:
            self._starting = None
        if worker is self._idle:
            self._idle = None
        if timer := self._kill_timers.pop(worker, None):
            timer.cancel()
        return self._busy.pop(worker, None)


def _exit_error(job: EvaluatorJob, status: int) -> FoxflowError:
    if status == -signal.SIGPROF:
        allowed = format_duration(job.timeout)
        return FoxflowError("ETIMEOUT", f"{job.what} took longer than the {allowed} of {job.timeout_setting}")
    return FoxflowError(
        "ELIMIT", f"{job.out_of_memory()}, or recurses too deeply (its process ended: {_describe_status(status)})"
    )


def _describe_status(status: int) -> str:
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"
