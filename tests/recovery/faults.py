"""Crashes to inflict on a workbench."""

from contextlib import contextmanager, suppress

import psutil

from tests.workbench import eventually, is_alive


class Faults:
    """Kills the daemon or the keeper of one workbench, by the pids that its own daemon gives."""

    def __init__(self, fox):
        self._fox = fox

    def kill_daemon(self):
        self._kill("pid")

    def kill_keeper(self):
        self._kill("keeper_pid")

    def kill_both(self):
        """Kill the daemon and the keeper. What they started lives on, as an orphan."""
        self._kill("pid", "keeper_pid")

    def reboot(self):
        status = self._fox.ok("daemon", "status")
        orphans = psutil.Process(status["keeper_pid"]).children(recursive=True)
        self.kill_both()
        for orphan in orphans:
            with suppress(psutil.NoSuchProcess):
                orphan.kill()

    @contextmanager
    def frozen(self):
        """Stop every process for the length of a block, as a machine's sleep does."""
        processes = self._fox.processes()
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def _kill(self, *keys):
        status = self._fox.ok("daemon", "status")
        victims = [psutil.Process(status[key]) for key in keys if status["running"]]
        assert victims
        for victim in victims:
            victim.suspend()  # or one would see the other die, and replace it
        for victim in victims:
            victim.kill()
        eventually(lambda: not any(is_alive(victim.pid) for victim in victims))
