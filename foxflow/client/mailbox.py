"""Pushing through files, from a sandbox that forbids sockets. `executors/agents/mailbox.py` is the other side."""

import errno
import json
import os
import time

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object
from foxflow.model.workspace import WAKE_FIFO

_PAUSE = 0.02
_LOOKS_PER_RING = 50


def push_by_mailbox(mailbox: str, value: Json) -> Object:
    """The reply, shaped as the socket's would be. The bell is rung until it comes, in case the daemon is restarting."""
    letter = os.path.join(mailbox, os.urandom(8).hex())
    try:
        with open(f"{letter}.part", "wb") as file:
            file.write(json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace"))
        os.rename(f"{letter}.part", f"{letter}.request")
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        remedy = "end your turn with the JSON alone as your final message, which is then taken as the result"
        raise FoxflowError("EPOLICY", f"this sandbox lets no push out; {remedy}") from None
    while True:
        _ring(os.path.join(mailbox, WAKE_FIFO))
        for _ in range(_LOOKS_PER_RING):
            if os.path.exists(f"{letter}.reply"):
                with open(f"{letter}.reply", "rb") as file:
                    reply: Object = json.load(file)
                return reply
            time.sleep(_PAUSE)


def _ring(path: str) -> None:
    try:
        with open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as bell:
            bell.write(b"!")
    except OSError as error:
        raise FoxflowError("ESTATE", f"the attempt takes no more pushes ({error.strerror})") from None
