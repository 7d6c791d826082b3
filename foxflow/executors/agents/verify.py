"""`verify`: fix until green."""

import shlex

from foxflow.executors.agents.conversation import Conversation
from foxflow.executors.agents.prompt import fenced
from foxflow.executors.agents.results import obtain
from foxflow.executors.agents.settings import Agent, Verify
from foxflow.executors.command import as_argv, run_command
from foxflow.executors.narration import announce
from foxflow.executors.process import Processes
from foxflow.executors.terminal_text import plain
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json

_FED_BACK = 10_000


async def until_green(
    verify: Verify, result: Json, conversation: Conversation, agent: Agent, processes: Processes
) -> Json:
    shown = verify.run if isinstance(verify.run, str) else shlex.join(verify.run)
    fixes = 0
    while True:
        await processes.dismiss_latest()
        finished = await run_command(processes, as_argv(verify.run), "")
        passed = finished.exit.code == 0
        announce(
            finished.process,
            {"type": "verify", "text": f"verify {'passed' if passed else 'failed'}: {shown}", "ok": passed},
        )
        if passed:
            return result
        error = finished.error(f"verify ({shown})")
        if fixes == verify.max:
            message = f"{error.message}; the agent had {fixes} {'go' if fixes == 1 else 'goes'} at it (verify.max)"
            raise FoxflowError("ELIMIT", message, error.details)
        fixes += 1
        printed = (plain(error.details[stream])[-_FED_BACK:].strip() for stream in ("stdout", "stderr"))
        output = fenced("\n".join(filter(None, printed)))
        again = " Then report your result again, as before." if agent.output_mode == "push" else ""
        message = f"Your work was checked with `{shown}`, which {finished.exit}:\n\n{output}\n\nFix the cause.{again}"
        result = await obtain(conversation, message, agent, processes.work, [result])
