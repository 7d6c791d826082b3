"""Pushing for an agent whose result did not get out: it is in the result file, or in a command that was refused."""

import asyncio
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from foxflow.executors.agents.push import result_file
from foxflow.executors.agents.push_spelling import read_push
from foxflow.executors.agents.reply import AgentReply
from foxflow.executors.process import Processes
from foxflow.model.errors import FoxflowError
from foxflow.model.values import parse


async def push_what_is_left(reply: AgentReply, processes: Processes) -> str | None:
    """Push the result that a turn left behind, unless it has pushed. Say why that is not JSON, if it is not."""
    context, problem = processes.context, None
    if context.log.has_ended_turn(processes.turns):  # before a crash, so the files are a later turn's
        return None
    for text in [] if context.log.has_pushed else await asyncio.to_thread(list, _texts(reply, processes)):
        try:
            value = await asyncio.to_thread(parse, text, "the result")
        except FoxflowError as error:
            problem = error.message
            continue
        with suppress(FoxflowError):  # the log has it as a refused push
            await context.log.push(value)
            break
    if context.log.has_pushed or reply.failure:
        await context.run.committed()
        with suppress(OSError):  # a fix must not find this turn's result there, nor the next agent its draft
            os.unlink(result_file(context))
    return problem


def _texts(reply: AgentReply, processes: Processes) -> Iterator[str]:
    """Yield what is in the result file, unless the turn failed and it may be a draft, and then the last push's JSON."""
    context = processes.context
    if not reply.failure and not reply.exit_code:
        yield from _read(result_file(context), processes)
    push = read_push(reply.push_command, processes.env)
    if push is None or not any(
        own.issubset(part for word in push.arguments for part in word.split("=", 1))
        for own in ({context.attempt_id}, {context.run.run_id, context.address})
    ):
        return
    yield from _read(os.path.join(processes.cwd, push.file), processes) if push.file else [push.text or ""]


def _read(path: str, processes: Processes) -> Iterator[str]:
    """Yield a file's text, if it is a regular one in a place where the agent may write."""
    context = processes.context
    with suppress(OSError, ValueError):
        path, places = os.path.realpath(path), (processes.cwd, context.run.workspace.mailbox(context.attempt_id))
        if any(path.startswith(os.path.join(os.path.realpath(place), "")) for place in places):
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    yield file.read(context.run.config.limits.value_size + 1).decode("utf-8-sig", "replace")
