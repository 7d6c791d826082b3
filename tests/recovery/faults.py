from contextlib import suppress

import psutil

from tests.workbench import eventually, is_alive


class Faults:
    """Each ends processes of one workbench, by the pids that its own daemon gives."""

    def __init__(self, fox):
        self._fox = fox

    def kill_daemon(self):
        self._kill("pid")

    def kill_keeper(self):
        self._kill("keeper_pid")

    def kill_both(self):
        """What they started lives on, as a stray."""
        self._kill("pid", "keeper_pid")

    def reboot(self):
        status = self._fox.ok("daemon", "status")
        strays = psutil.Process(status["keeper_pid"]).children(recursive=True)
        self.kill_both()
        for stray in strays:
            with suppress(psutil.NoSuchProcess):
                stray.kill()

    def _kill(self, *keys):
        status = self._fox.ok("daemon", "status")
        victims = [psutil.Process(status[key]) for key in keys if status["running"]]
        assert victims
        for victim in victims:
            victim.suspend()  # or one would see the other die, and replace it
        for victim in victims:
            victim.kill()
        eventually(lambda: not any(is_alive(victim.pid) for victim in victims))
