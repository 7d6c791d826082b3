"""An evaluator process. It takes one job at a time over the socket that is its standard input.

Past its deadline the process dies of SIGPROF, and the pool reads the cause from the exit status. The kernel sends that
for processor time, because jq can run for ever without returning to Python. A job that waits is timed by an alarm.
Neither counts a freeze.
"""

import ctypes
import pickle
import resource
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pkgutil import resolve_name
from typing import Any

from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.umask import with_umask
from foxflow.model.working_clock import alarm
from foxflow.transforms.wire import HEADER, EvaluatorJob, frame

_PR_SET_PDEATHSIG = 1
_BATCH_TIME = 0.1
_SHORTEST_ALARM = 1e-6  # zero would mean no alarm
_RECURSION_LIMIT = 4000  # a schema check takes several frames for each of a value's 200 levels

_resolve = cache(resolve_name)


def main() -> None:
    _prepare()
    # A broken connection means that the daemon has gone, and nobody is left to tell.
    with suppress(ConnectionError), open(0, "rb") as jobs, open(0, "wb", closefd=False) as replies:
        replies.write(frame((None, None)))
        replies.flush()
        while jobs.read(HEADER.size):
            replies.write(_run_job(EvaluatorJob(*pickle.load(jobs))))
            replies.flush()


def run_quick_jobs(work: list[tuple[str, tuple[Any, ...]]]) -> list[Any]:
    """Run a batch, and return the results that are soon done. It stops at a job that fails."""
    results, until = [], time.monotonic() + _BATCH_TIME
    with suppress(FoxflowError):
        for function, arguments in work:
            results.append(_resolve(function)(*arguments))
            if time.monotonic() > until:
                break
    return results


def _prepare() -> None:
    # If the daemon died before this, no job has been sent, and the closed socket ends the process.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a shutdown must not fail a job; this ends with the daemon
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM, signal.SIGPROF])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.setrecursionlimit(_RECURSION_LIMIT)


def _run_job(job: EvaluatorJob) -> bytes:
    """Run a job, and return the reply to send."""
    try:
        function = _resolve(job.function)  # imports are not the job's time
        with _limited(job), with_umask(job.umask):
            return frame((function(*job.arguments), None))
    except MemoryError:
        return frame((None, job.out_of_memory().failure))
    except Exception as error:
        if not isinstance(error, FoxflowError):
            traceback.print_exc()
        return frame((None, as_failure(error)))


@contextmanager
def _limited(job: EvaluatorJob) -> Iterator[None]:
    """Hold the block to the job's memory limit and deadline."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    with suppress(ValueError):  # refused on macOS, and where the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_AS, (job.memory, hard))
    signal.setitimer(signal.ITIMER_PROF, max(job.timeout, _SHORTEST_ALARM))
    try:
        with alarm(job.timeout, lambda: signal.raise_signal(signal.SIGPROF)):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


if __name__ == "__main__":
    main()
