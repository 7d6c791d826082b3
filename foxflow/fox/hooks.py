"""The `before_tool` and `after_tool` hooks. They are the user's own, and so run outside the sandbox."""

import json
from typing import Literal

from foxflow.executors.agents.adapter import Called
from foxflow.fox.job import Job
from foxflow.fox.programs import run_program
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json


async def complaint_of(hook: Literal["before_tool", "after_tool"], call: Called, job: Job, **more: Json) -> str | None:
    """What the hook said if it failed. One that hangs or cannot start has failed too."""
    if (command := getattr(job.assignment, hook)) is None:
        return None
    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    event = json.dumps({"hook": hook, "tool": call.tool, "input": call.input, **more}, ensure_ascii=False) + "\n"
    try:
        done = await run_program(argv, job.cwd, job.assignment.hook_timeout, stdin=event, env={"FOXFLOW_HOOK": hook})
    except FoxflowError as error:
        said = error.message
    else:
        if done.exit_code == 0:
            return None
        said = (done.stdout + done.stderr).strip() or f"it exited with status {done.exit_code}"
    job.audience.remark(complaint := f"the {hook} hook objects to {call.tool}: {said}")
    return complaint
