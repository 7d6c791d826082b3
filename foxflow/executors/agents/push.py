"""How an agent's result is pushed: the instruction in its prompt, the `foxflow` on its PATH, and its mailbox.

The agent runs `foxflow flow output`, which calls the daemon's `flow.output`. From a sandbox that forbids sockets, the
command leaves a request file in the mailbox instead. Either way the engine journals the push, and `attempt.py` asks
`AttemptLog.end_turn` whether there was one when the turn ends. `unpushed.py` has what is done for a push that did not
get out.
"""

import asyncio
import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from foxflow.executors.agents.prompt import fenced
from foxflow.executors.agents.push_spelling import PUSH_COMMAND
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import Processes, WakeFifo
from foxflow.keeper.launch import module_command
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Json, encode, parse
from foxflow.model.workspace import WAKE_FIFO
from foxflow.sockets.directory import make_socket_directory

RESULT_FILE = "result.json"


def result_file(context: AttemptContext) -> str:
    """Return the file in which an agent may write its result at every level. It is outside the workspace's tree."""
    return os.path.join(context.run.workspace.mailbox(context.attempt_id), RESULT_FILE)


def push_instructions(context: AttemptContext) -> str:
    """Return the section of a prompt that tells the agent how to push.

    The command is wholly literal, so that it passes an agent's allow rules and needs no variables.
    """
    where = ["--node", context.address, "--attempt", context.attempt_id, "--workspace", context.run.workspace.root]
    command = f"{PUSH_COMMAND} {context.run.run_id} {shlex.join(where)} --data '<JSON>'"
    schema = context.policy.schema
    paragraphs = [
        "## Reporting your result",
        "When your work is done, report the result by running this shell command, with your JSON in place of <JSON>:",
        command,
        "Write an apostrophe inside the JSON as \\u0027. For a large result, or if the command is refused, "
        "save the JSON in this file, which you may always write, and give --data its path with an @ before it:",
        result_file(context),
        *(() if schema is None else ("The result must satisfy this JSON Schema:", fenced(schema))),
        "If the command reports an error, mend what it names and run it again. Once it succeeds, you are done.",
    ]
    return "\n\n".join(paragraphs)


def install_push_command(processes: Processes) -> str:
    """Write a `foxflow` script that runs this very installation, and return its directory, for the agent's PATH."""
    workspace, directory = processes.context.run.workspace, os.path.join(processes.directory, "bin")
    if os.pathsep in directory:  # PATH cannot quote its separator
        directory = os.path.join(make_socket_directory(workspace), "bin")
    state = shlex.quote(workspace.state)  # some CLIs keep variables from their commands
    script = f'#!/bin/sh\nFOXFLOW_STATE={state} exec {shlex.join(module_command("foxflow"))} "$@"\n'
    os.chmod(processes.write_small_file(os.path.join(directory, "foxflow"), script), 0o700)
    return directory


class Mailbox:
    """A directory that takes an attempt's pushes as files. `client/mailbox.py` is the sender's side.

    The agent can write here, so nothing in it is trusted: no link is followed, and a request file can only push to the
    attempt that the mailbox belongs to.
    """

    def __init__(self, context: AttemptContext) -> None:
        self._context = context
        self.directory = context.run.workspace.mailbox(context.attempt_id)

    def open(self) -> WakeFifo:
        """Create the directory, and return the FIFO by which a sender announces a push."""
        os.makedirs(self.directory, exist_ok=True)
        return WakeFifo(os.path.join(self.directory, WAKE_FIFO), self._take_pushes)

    async def _take_pushes(self) -> None:
        for request_file in await asyncio.to_thread(self._request_files):
            reply: Json
            try:
                value = await asyncio.to_thread(self._read_push, request_file)
                reply = {"result": await self._context.log.push(value)}
            except (FoxflowError, OSError) as error:
                reply = {"error": {"data": as_failure(error)}}
            await self._context.run.committed()
            await asyncio.to_thread(self._write_reply, request_file, reply)

    def _request_files(self) -> list[str]:
        with self._opened() as folder:
            return sorted(name for name in os.listdir(folder) if name.endswith(".request"))

    def _read_push(self, request_file: str) -> Json:
        limit = self._context.run.config.limits.value_size
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with self._opened() as folder, open(os.open(request_file, flags, dir_fd=folder), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
                raise FoxflowError("ELIMIT", f"a push is a file of at most the {limit:,} bytes of limits.value_size")
            return parse(file.read(limit).decode("utf-8", "replace"), "the push")

    def _write_reply(self, request_file: str, reply: Json) -> None:
        draft, reply_file = f"{os.urandom(8).hex()}.part", f"{request_file.removesuffix('.request')}.reply"
        with self._opened() as folder:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                file.write(encode(reply).encode())
            os.rename(draft, reply_file, src_dir_fd=folder, dst_dir_fd=folder)
            with suppress(FileNotFoundError):
                os.unlink(request_file, dir_fd=folder)

    @contextmanager
    def _opened(self) -> Iterator[int]:
        """Open the directory. Each thread has its own descriptor, since it outlives a task that is canceled."""
        folder = os.open(self.directory, os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield folder
        finally:
            os.close(folder)
