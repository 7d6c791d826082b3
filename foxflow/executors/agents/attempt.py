"""One attempt of an agent node: each agent that it names, in order, until one gives a result."""

import os
from pathlib import Path

from foxflow.executors.agents.controls import controls_in
from foxflow.executors.agents.conversation import Conversation
from foxflow.executors.agents.prompt import compose
from foxflow.executors.agents.registry import Cli, default_agent, find_cli, own_cli
from foxflow.executors.agents.results import PUSHED, obtain
from foxflow.executors.agents.settings import USUAL_LEVEL, Agent
from foxflow.executors.agents.shim import install_shim
from foxflow.executors.agents.turn import TurnRunner
from foxflow.executors.agents.verify import until_green
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import Processes, prompt_path, stop_attempt
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, encode


async def run_agent(agent: Agent, context: AttemptContext) -> Json:
    processes = Processes(context, agent)
    input_file = processes.file("input.json", encode(context.data))
    processes.env |= {
        "FOXFLOW_INPUT_FILE": input_file,
        "PATH": os.pathsep.join([install_shim(processes), *os.get_exec_path(processes.env)]),
        "TERM": processes.env.get("TERM", "xterm-256color"),
    }
    prompt = compose(agent, context, input_file)
    _keep(prompt, context)
    conversation, result = await _first_result(agent, processes, prompt)
    if agent.verify:
        result = await until_green(agent.verify, result, conversation, agent, processes)
    await stop_attempt(context.run, context.attempt_id)
    return None if result is PUSHED else context.run.config.limits.check(result, "the agent's result")


def _keep(prompt: str, context: AttemptContext) -> None:
    """For people to read later, so with its secrets masked."""
    path = Path(prompt_path(context.run.workspace, context.attempt_id))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(context.run.mask.text(prompt), "utf-8", "replace")


async def _first_result(agent: Agent, processes: Processes, prompt: str) -> tuple[Conversation, Json]:
    """`model` is the first agent's, since a model's name means nothing to another vendor's CLI."""
    failures: list[tuple[str, FoxflowError]] = []
    for cli in _clis(agent, processes.context):
        conversation = Conversation(TurnRunner(cli, None if failures else agent.model, agent, processes), processes)
        if failures:
            name, cause = failures[-1]
            conversation.note(f"{cli.name} takes over from {name} ({cause.message})")
        try:
            return conversation, await obtain(conversation, prompt, agent, processes.context)
        except FoxflowError as error:
            if error.code not in ("EAGENT", "EEXEC"):
                raise
            failures.append((cli.name, error))
        await processes.dismiss_latest()
    raise failures[0][1] if len(failures) == 1 else _all_failed(failures)


def _all_failed(failures: list[tuple[str, FoxflowError]]) -> FoxflowError:
    """The details are those of the last agent that could start, so that a retry heeds its usage limit."""
    details = next((error.details for _, error in reversed(failures) if error.code == "EAGENT"), {})
    causes = "".join(f"\n{number}. {error.message}" for number, (_, error) in enumerate(failures, 1))
    names = ", ".join(name for name, _ in failures)
    return FoxflowError("EAGENT", f"none of {names} gave a result:{causes}", details)


def _clis(agent: Agent, context: AttemptContext) -> list[Cli]:
    """A name or a level that came from a template has not been validated, and a level is never quietly dropped."""
    if agent.cli_cmd is not None:
        clis = [own_cli(agent.cli_cmd)]
    else:
        named = agent.agent or default_agent(context.run.config, context.run.env, context.run.workspace.root)
        clis = [find_cli(name, context.run.config) for name in (named if isinstance(named, list) else [named])]
    for cli in clis:
        if agent.permissions != USUAL_LEVEL and (objection := cli.objection(agent.permissions, agent.allow)):
            raise FoxflowError("EPOLICY", objection)
        if objection := next(filter(None, map(cli.objection_to_control, controls_in(vars(agent)))), None):
            raise FoxflowError("EPOLICY", objection)
    return clis
