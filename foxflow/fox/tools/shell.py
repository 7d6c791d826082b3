"""Running commands."""

from typing import Annotated

from pydantic import Field
from pydantic_ai import RunContext

from foxflow.executors.agents.adapter import PUSH_PREFIX
from foxflow.fox.job import Job
from foxflow.fox.programs import run_program
from foxflow.fox.sandbox import confined
from foxflow.model.errors import FoxflowError


async def shell(ctx: RunContext[Job], command: str, timeout: Annotated[float, Field(gt=0, le=3600)] = 120) -> str:
    """Run a bash command in the working directory, with no input, for at most `timeout` seconds."""
    job = ctx.deps
    done = await run_program(confined(["bash", "-c", command], job), job.cwd, timeout)
    output = done.stdout + done.stderr
    if done.exit_code:
        raise FoxflowError("EEXEC", f"{output.rstrip()}\n[It exited with status {done.exit_code}.]".lstrip())
    job.record.pushed |= command.lstrip().startswith(PUSH_PREFIX)
    return output or "[It printed nothing.]"
