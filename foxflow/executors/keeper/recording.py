"""An attempt's terminal, recorded as asciicast v2."""

import codecs
import json
import os
import time

from foxflow.executors.keeper.spool import Spool

ROWS, COLUMNS = 40, 120


class Recording:
    def __init__(self, path: str, limit: int) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._spool = Spool(path, limit)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._began = time.monotonic()
        self._line({"version": 2, "width": COLUMNS, "height": ROWS, "timestamp": int(time.time())})

    def write(self, data: bytes) -> None:
        if text := self._decoder.decode(data):
            self._line([round(time.monotonic() - self._began, 3), "o", text])

    def close(self) -> None:
        self._spool.close()

    def _line(self, entry: object) -> None:
        self._spool.write(json.dumps(entry, ensure_ascii=False).encode() + b"\n")
