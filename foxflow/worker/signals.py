"""Being told to stop: the first time after its attempts, the second time with them, and the third time at once."""

import asyncio
import signal

_TO_STOP = (signal.SIGINT, signal.SIGTERM)


class Signals:
    def __init__(self) -> None:
        self.finish = asyncio.Event()
        self.abort = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        for number in _TO_STOP:
            self._loop.add_signal_handler(number, self._first)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            self._loop.add_signal_handler(signal.SIGHUP, self.finish.set)

    def _first(self) -> None:
        self.finish.set()
        for number in _TO_STOP:
            self._loop.add_signal_handler(number, self._second)

    def _second(self) -> None:
        """What is left to do needs Temporal and the git remote, and either may be out of reach."""
        self.abort.set()
        for number in _TO_STOP:
            self._loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
