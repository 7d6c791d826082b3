"""Makes pytest-timeout's limit, `timeout` in pyproject.toml, hold for every test and its fixtures.

On its own, that plug-in raises once, stops its timer at a test's first failure, and ends no process.
"""

import asyncio
import signal
from contextlib import suppress
from functools import partial

import psutil
import pytest

_SETTINGS = pytest.StashKey()
_REPEAT_SECONDS = 10


@pytest.hookimpl(wrapper=True)
def pytest_timeout_set_timer(item, settings):
    """Repeat the alarm, since what it raises may be caught, or lead into a `finally` that hangs too."""
    item.stash[_SETTINGS] = settings
    result = yield
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.signal(signal.SIGALRM, partial(_on_alarm, signal.getsignal(signal.SIGALRM)))
        signal.setitimer(signal.ITIMER_REAL, settings.timeout, min(settings.timeout, _REPEAT_SECONDS))
    return result


def _on_alarm(fail_test, number, frame):
    """Fail the test. An event loop may log that exception and carry on, so its tasks are canceled too."""
    try:
        fail_test(number, frame)
    except pytest.fail.Exception as timeout:
        with suppress(RuntimeError):  # no loop is running
            for task in asyncio.all_tasks():
                task.cancel(timeout.msg)
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """Give the fixtures' teardown a limit of its own."""
    if settings := item.stash.get(_SETTINGS, None):
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)
    return (yield)


@pytest.fixture(scope="session", autouse=True)
def _kill_leftover_processes():
    """Kill what this process started and a test that was cut short left running. A workbench ends its own."""
    yield
    leftovers = psutil.Process().children(recursive=True)
    for process in leftovers:
        with suppress(psutil.NoSuchProcess):
            process.kill()
