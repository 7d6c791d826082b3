"""The log of a daemon or a keeper."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from foxflow.model.errors import LOG_FORMAT, FoxflowError


def log_to_stderr(path: Callable[[], str]) -> None:
    """Log to stderr. If that is a file and it has been deleted, the one at `path()` takes its place."""

    def reopen(record: logging.LogRecord) -> bool:
        if os.fstat(sys.stderr.fileno()).st_nlink == 0 and sys.stderr.seekable():
            with suppress(OSError, FoxflowError), open(path(), "ab") as file:  # the state may be gone altogether
                os.dup2(file.fileno(), sys.stderr.fileno())
        return True

    (handler := logging.StreamHandler()).addFilter(reopen)
    logging.basicConfig(format=LOG_FORMAT, handlers=[handler])
