"""What befalls a workspace from outside, while its daemons are being killed from within."""

import random
import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.recovery.faults import Faults
from tests.workbench import eventually

TIMED = "timed"
"""The node that is running, alone, at a freeze or a reboot."""
_FREEZE = 21
"""Seconds, which outlast that node's timeout."""
_CHANCE = 0.05


class Accidents:
    """Removes the marker and empties the temporary directory at random. The first runs are frozen, and rebooted."""

    def __init__(self, fox, seed=None):
        """Without a seed nothing happens."""
        self.done = Counter()
        self._fox = fox
        self._draw = random.Random(seed)
        self._is_calm = seed is None

    def after_an_entry(self):
        for accident in () if self._is_calm else (self._remove_marker, self._empty_temporary_directory):
            if self._draw.random() < _CHANCE:
                accident()

    def while_timed_runs(self, follower):
        """Freeze and reboot, unless that has been done. Say whether the node's process was lost."""
        if self._is_calm or self.done["reboot"]:
            return False
        with Faults(self._fox).frozen():
            time.sleep(_FREEZE)
        self.done["freeze"] += 1
        eventually(lambda: self._fox.logs("chaos", "run.suspended") or self._fox.states("chaos")[TIMED] != "running")
        self._reboot(follower)
        return True

    def _remove_marker(self):
        shutil.rmtree(self._fox.root / ".foxflow", ignore_errors=True)  # it may be gone, or on its way back
        self.done["marker"] += 1

    def _empty_temporary_directory(self):
        for path in Path(self._fox.env["TMPDIR"]).iterdir():
            shutil.rmtree(path, ignore_errors=True)
        self.done["temporary directory"] += 1

    def _reboot(self, follower):
        """Kill all but the follower, which stands for a person who comes back."""
        with Faults(self._fox).frozen():
            while victims := [process for process in self._fox.processes() if process.pid != follower.pid]:
                for victim in victims:
                    with suppress(psutil.NoSuchProcess):
                        victim.kill()
            self._empty_temporary_directory()
        self.done["reboot"] += 1
