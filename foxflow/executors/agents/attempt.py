"""One attempt of an agent node: each agent that it names, in order, until one gives a result."""

import os

from foxflow.executors.agents.conversation import Conversation
from foxflow.executors.agents.prompt import compose
from foxflow.executors.agents.results import PUSHED, obtain
from foxflow.executors.agents.roster import Cli, find_cli, own_cli
from foxflow.executors.agents.settings import Agent
from foxflow.executors.agents.shim import install_shim
from foxflow.executors.agents.speaker import Speaker
from foxflow.executors.agents.verify import until_green
from foxflow.executors.process import Processes, stop_attempt
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, encode


async def run_agent(agent: Agent, work: Work) -> Json:
    processes = Processes(work, agent)
    input_file = processes.file("input.json", encode(work.data))
    processes.env |= {
        "FOXFLOW_INPUT_FILE": input_file,
        "PATH": os.pathsep.join([install_shim(processes), *os.get_exec_path(processes.env)]),
        "TERM": processes.env.get("TERM", "xterm-256color"),
    }
    conversation, result = await _first_result(agent, processes, compose(agent, work, input_file))
    if agent.verify:
        result = await until_green(agent.verify, result, conversation, agent, processes)
    await stop_attempt(work.run, work.attempt_id)
    return None if result is PUSHED else work.run.config.limits.admit(result, "the agent's result")


async def _first_result(agent: Agent, processes: Processes, prompt: str) -> tuple[Conversation, Json]:
    """`model` is the first agent's, since a model's name means nothing to another vendor's CLI."""
    clis, notice = _clis(agent, processes.work), None
    for cli in clis:
        conversation = Conversation(
            Speaker(cli, agent.model if cli is clis[0] else None, agent, processes), processes, notice
        )
        try:
            return conversation, await obtain(conversation, prompt, agent, processes.work, [])
        except FoxflowError as error:
            if error.code not in ("EAGENT", "EEXEC"):
                raise
            if cli is clis[-1]:
                raise FoxflowError(
                    error.code, f"{notice}: {error.message}" if notice else error.message, error.details
                ) from None
            notice = f"{notice}: {error.message}; falling back" if notice else f"{error.message}; falling back"
            await processes.dismiss_latest()
    raise AssertionError("an agent node names at least one agent")


def _clis(agent: Agent, work: Work) -> list[Cli]:
    if agent.cli_cmd is not None:
        return [own_cli(agent.cli_cmd)]
    return [
        find_cli(name, work.run.config)
        for name in (agent.agent if isinstance(agent.agent, list) else [str(agent.agent)])
    ]
