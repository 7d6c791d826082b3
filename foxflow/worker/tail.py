"""The end of what is new in a terminal's recording, as lines of a shorter recording."""

import json

from foxflow.executors.keeper.spool import Spool
from foxflow.executors.playback.cast import entries, whole_lines

_LOOKED_AT = 2**20
_KEPT_CHARACTERS = 2**14
_LONGEST_HEADER = 1024


class Tail:
    def __init__(self, recording: Spool) -> None:
        self._recording = recording
        self._offset = 0

    def take(self) -> str:
        size, header = self._recording.measure(), ""
        if not self._offset:
            line, newline, _ = self._recording.read(0, min(size, _LONGEST_HEADER)).partition(b"\n")
            if not newline:
                return ""
            header, self._offset = f"{line.decode()}\n", len(line) + 1
        new = []
        for offset, lines in whole_lines(self._recording, max(self._offset, size - _LOOKED_AT), size):
            self._offset = offset
            new += entries(lines)
        text = "".join(printed for _, _, printed in new)[-_KEPT_CHARACTERS:]
        return header + (json.dumps([new[-1][0], "o", text], ensure_ascii=False) + "\n" if text else "")
