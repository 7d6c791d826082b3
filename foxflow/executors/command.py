"""Running a program on pipes to its end: what `exec` nodes and skills have in common."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from foxflow.executors.process import Exit, Process, Processes
from foxflow.executors.progress import log_output
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object
from foxflow.terminal.text import plain_text

T = TypeVar("T")

_DETAIL_BYTES = 2**16
_FED_BACK_CHARACTERS = 10_000
_TEMPLATE_IN_SHELL = re.compile(
    r"\{\{-?\s*((?:data|inputs|item|nodes|index|iteration|previous|after|worktree)\b[^{}]*?)\s*-?\}\}"
)


class CommandResult(NamedTuple):
    """A command that has run to its end, with any status."""

    process: Process
    exit: Exit

    async def read(self, stream: str, convert: Callable[[str], T]) -> T:
        """Return `convert` of all the text of a stream, which `str` leaves as it is. See `Process.read`."""
        return await self.process.read(stream, lambda text: convert(text.removeprefix("\ufeff")))

    def error(self, subject: str) -> FoxflowError:
        """Return the error for a failed command: its status, its last line, and the end of each stream."""
        details = _details(self.process)
        last_line = plain_text(details["stderr"]).strip().rpartition("\n")[2][:300]
        message = f"{subject} {self.exit}{': ' if last_line else ''}{last_line}"
        return FoxflowError("EEXEC", message, {"exit_code": self.exit.code, **details})


def printed_by(details: Object) -> str:
    """Return the end of what a failed command printed, from its error's details, for an agent to read."""
    printed = (plain_text(details[name])[-_FED_BACK_CHARACTERS:].strip() for name in ("stdout", "stderr"))
    return "\n".join(filter(None, printed))


def as_argv(run: list[str] | str) -> list[str]:
    """Return the argv of a `run` setting, which is one already or is a line of shell."""
    return ["/bin/sh", "-c", run] if isinstance(run, str) else run


def template_in_shell(run: Json) -> str | None:
    """Return the problem with a line of shell that is written as a template, or None if it is not one."""
    if isinstance(run, str) and (found := _TEMPLATE_IN_SHELL.search(run)):
        remedy = f'env: {{VALUE: "{{{{ {found[1]} }}}}"}}, and "$VALUE" in the command'
        return f"a shell command is not a template; pass the value with {remedy}"
    return None


async def run_command(
    processes: Processes, argv: Sequence[str], stdin: str, env: Mapping[str, str] | None = None
) -> CommandResult:
    """Run a program until it exits, logging its output. Children left in the background go on until the run ends."""
    limit = processes.context.run.config.limits.value_size
    process = await processes.start(argv, text=stdin, env=env)
    while await log_output(process) and process.sizes["stdout"] <= limit:
        pass
    if process.sizes.get("stdout", 0) > limit:
        raise FoxflowError("ELIMIT", f"{argv[0]!r} printed more than the {limit:,} bytes of limits.value_size")
    assert process.exit
    return CommandResult(process, process.check_exit(**_details(process) if process.exit.stopped else {}))


def _details(process: Process) -> Object:
    return {
        stream: process.context.run.mask.text(process.tail(stream, _DETAIL_BYTES)) for stream in ("stdout", "stderr")
    }
