"""`verify`: fix until green."""

import shlex

from foxflow.executors.agents.conversation import Conversation
from foxflow.executors.agents.prompt import fenced
from foxflow.executors.agents.reply import with_denials
from foxflow.executors.agents.results import obtain
from foxflow.executors.agents.settings import Agent, Verify
from foxflow.executors.command import as_argv, run_command
from foxflow.executors.process import Processes
from foxflow.executors.progress import log_notice
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object
from foxflow.terminal.text import plain_text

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
        log_notice(
            finished.process,
            {"type": "verify", "text": f"verify {'passed' if passed else 'failed'}: {shown}", "ok": passed},
        )
        if passed:
            return result
        error = finished.error(f"`{shown}`")
        if fixes == verify.max:
            spent = f"{fixes} {'fix' if fixes == 1 else 'fixes'}"
            message = f"the check still fails after {spent}, which is `verify.max`: {error.message}"
            raise with_denials(FoxflowError("ELIMIT", message, error.details), conversation.denials)
        fixes += 1
        message = _complaint(f"`{shown}`, which {finished.exit}", error.details, agent)
        result = await obtain(conversation, message, agent, processes.context, standing=result)


def _complaint(check: str, streams: Object, agent: Agent) -> str:
    printed = (plain_text(streams[name])[-_FED_BACK:].strip() for name in ("stdout", "stderr"))
    output = "\n".join(filter(None, printed))
    paragraphs = [
        f"Your work was checked with {check}.",
        f"It printed:\n\n{fenced(output)}" if output else "It printed nothing.",
        "Fix the cause, then report your result again, as before." if agent.output_mode == "push" else "Fix the cause.",
    ]
    return "\n\n".join(paragraphs)
