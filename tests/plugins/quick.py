"""`pytest --quick`: run only the tests that start no process.

No test has to be marked. One that uses a fixture in `PROCESS_FIXTURES` is deselected, and any other is skipped at the
moment that it tries to start a process, which an audit hook sees. So that list only saves time, and cannot go stale.
"""

import sys

import pytest

PROCESS_FIXTURES = {"fox", "evaluator", "skills"}
_START_EVENTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
_REASON = "it starts a process"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the tests that start no process")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(_ProcessFilter())


class _ProcessFilter:
    def __init__(self):
        self._in_test = False
        self._tried_to_start = False
        sys.addaudithook(self._audit)

    def _audit(self, event, _arguments):
        if event in _START_EVENTS and self._in_test:
            self._tried_to_start = True
            pytest.skip(_REASON)

    def pytest_collection_modifyitems(self, config, items):
        config.hook.pytest_deselected(items=[item for item in items if PROCESS_FIXTURES & set(item.fixturenames)])
        items[:] = [item for item in items if not PROCESS_FIXTURES & set(item.fixturenames)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self):
        self._in_test, self._tried_to_start = True, False
        try:
            return (yield)
        finally:
            self._in_test = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        """Report the skip even if the test caught it, or a task group wrapped it."""
        report = yield
        if self._tried_to_start and (call.when == "call" or report.failed):
            report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], _REASON)
        return report
