"""Running a program on pipes to its end: what `exec` nodes and skills have in common."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foxflow.executors.process import Exit, Process, Processes
from foxflow.executors.progress import log_output
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object
from foxflow.terminal.text import plain_text

_DETAIL_BYTES = 2**16
_TEMPLATE_IN_SHELL = re.compile(
    r"\{\{-?\s*((?:data|inputs|item|nodes|index|iteration|previous|worktree)\b[^{}]*?)\s*-?\}\}"
)


class CommandResult(NamedTuple):
    process: Process
    exit: Exit

    def output(self, stream: str) -> str:
        return self.process.text(stream).removeprefix("\ufeff")

    def error(self, subject: str) -> FoxflowError:
        details = _details(self.process)
        last_words = plain_text(details["stderr"]).strip().rpartition("\n")[2][:300]
        message = f"{subject} {self.exit}{': ' if last_words else ''}{last_words}"
        return FoxflowError("EEXEC", message, {"exit_code": self.exit.code, **details})


def as_argv(run: list[str] | str) -> list[str]:
    return ["/bin/sh", "-c", run] if isinstance(run, str) else run


def template_in_shell(run: Json) -> str | None:
    """What to tell someone who takes a line of shell for a template."""
    if isinstance(run, str) and (found := _TEMPLATE_IN_SHELL.search(run)):
        remedy = f'env: {{VALUE: "{{{{ {found[1]} }}}}"}}, and "$VALUE" in the command'
        return f"a shell command is not a template; pass the value with {remedy}"
    return None


async def run_command(
    processes: Processes, argv: Sequence[str], stdin: str, env: Mapping[str, str] | None = None
) -> CommandResult:
    """It ends when its process does. Children left in the background go on until the run ends."""
    limit = processes.context.run.config.limits.value_size
    process = await processes.start(argv, text=stdin, env=env)
    while await log_output(process) and process.sizes["stdout"] <= limit:
        pass
    if process.sizes.get("stdout", 0) > limit:
        raise FoxflowError("ELIMIT", f"{argv[0]!r} printed more than the {limit:,} bytes of limits.value_size")
    assert process.exit
    return CommandResult(process, process.ran(**_details(process) if process.exit.stopped else {}))


def _details(process: Process) -> Object:
    return {
        stream: process.context.run.mask.text(process.text(stream, -_DETAIL_BYTES)) for stream in ("stdout", "stderr")
    }
