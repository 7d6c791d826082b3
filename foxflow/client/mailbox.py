"""Pushing through files, from a sandbox that forbids sockets. The agent's executor reads the mailbox."""

import errno
import json
import os
import time

from foxflow.model.attempt import PushReceipt
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json
from foxflow.model.workspace import WAKE_FIFO
from foxflow.protocol.framing import result_of

_PAUSE = 0.02
_CHECKS_PER_WAKE = 50


def push_by_mailbox(mailbox: str, value: Json) -> PushReceipt:
    """Write a push to the mailbox, and wait for its reply. The daemon is woken repeatedly, in case it is restarting."""
    stem = os.path.join(mailbox, os.urandom(8).hex())
    try:
        with open(f"{stem}.part", "wb") as file:
            file.write(json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace"))
        os.rename(f"{stem}.part", f"{stem}.request")
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        remedy = "end your turn with the JSON alone as your final message, which is then taken as the result"
        raise FoxflowError("EPOLICY", f"this sandbox lets no push out; {remedy}") from None
    while True:
        _wake_daemon(os.path.join(mailbox, WAKE_FIFO))
        for _ in range(_CHECKS_PER_WAKE):
            if os.path.exists(f"{stem}.reply"):
                with open(f"{stem}.reply", "rb") as file:
                    receipt: PushReceipt = result_of(json.load(file))
                return receipt
            time.sleep(_PAUSE)


def _wake_daemon(path: str) -> None:
    try:
        with open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as fifo:
            fifo.write(b"!")
    except OSError as error:
        raise FoxflowError("ESTATE", f"the attempt takes no more pushes ({error.strerror})") from None
