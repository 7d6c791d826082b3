"""Pushes from inside a sandbox that forbids sockets. `daemon/mail.py` is the sender's side.

The agent can write here, so nothing in the directory is trusted: no link is followed, and a letter can only push to
the attempt that the mailbox belongs to.
"""

import os
import stat
from contextlib import suppress

from foxflow.executors.context import AttemptContext
from foxflow.executors.process import WakeFifo
from foxflow.model import values
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.workspace import WAKE_FIFO


class Mailbox:
    def __init__(self, context: AttemptContext) -> None:
        self._context = context
        self.directory = context.run.workspace.mailbox(context.attempt_id)

    def open(self) -> WakeFifo:
        os.makedirs(self.directory, exist_ok=True)
        return WakeFifo(os.path.join(self.directory, WAKE_FIFO), self._collect)

    async def _collect(self) -> None:
        folder = os.open(self.directory, os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for name in sorted(os.listdir(folder)):
                if name.endswith(".request"):
                    await self._answer(folder, name)
        finally:
            os.close(folder)

    async def _answer(self, folder: int, name: str) -> None:
        try:
            reply: values.Object = {"result": await self._context.log.push(self._read(folder, name))}
        except (FoxflowError, OSError) as error:
            reply = {"error": {"data": as_failure(error)}}
        await self._context.run.committed()
        draft = f"{os.urandom(8).hex()}.part"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            file.write(values.encode(reply).encode())
        os.rename(draft, f"{name.removesuffix('.request')}.reply", src_dir_fd=folder, dst_dir_fd=folder)
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)

    def _read(self, folder: int, name: str) -> values.Json:
        limit = self._context.run.config.limits.value_size
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
                raise FoxflowError("ELIMIT", f"a push is a file of at most the {limit:,} bytes of limits.value_size")
            return values.parse(file.read(limit).decode("utf-8", "replace"), "the push")
