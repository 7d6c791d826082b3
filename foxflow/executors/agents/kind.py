"""`agent` nodes: which agent runs, what it is given, and what counts as its result."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from foxflow.executors.agents.conversation import Conversation
from foxflow.executors.agents.headless import Headless
from foxflow.executors.agents.program import Program
from foxflow.executors.agents.prompt import compose
from foxflow.executors.agents.settings import EXTERNAL, Agent
from foxflow.executors.agents.shim import install_shim
from foxflow.executors.agents.table import ADAPTERS
from foxflow.executors.kind import Kind, Site
from foxflow.executors.process import Processes, stop_attempt
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import has_template
from foxflow.model.outcome import Waiting
from foxflow.model.policy import Policy
from foxflow.model.settings import Invalid, Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object, encode


class AgentKind(Kind[Agent]):
    shapes = (Agent,)

    def resolve(self, config: Object, site: Site) -> Object:
        config = {key: value for key, value in config.items() if value is not None}
        if "prompt_file" in config:
            config["prompt"] = _read_prompt(site.workspace / str(config.pop("prompt_file")))
        if str(config.get("cli_cmd")).strip() in ADAPTERS:
            config["agent"] = config.pop("cli_cmd").strip()
        if site.starting and not config.keys() & {"agent", "cli_cmd"}:
            config["agent"] = site.config.agent or _first_installed(site.env)
        return config

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        if config.get("agent") == EXTERNAL:
            return Traits("compute", policy.timeout, pushes="anytime")
        timeout = site.config.limits.agent_timeout if policy.timeout is None else policy.timeout
        return Traits("process", timeout, pushes="attempt" if config.get("output_mode", "push") == "push" else "none")

    def review(self, config: Object, site: Site) -> Iterator[Problem]:
        name = config.get("agent")
        if name == EXTERNAL:
            return
        if not config.keys() & {"prompt", "role", "cli_cmd"}:
            yield Problem(("prompt",), "is required, unless there is a `prompt_file` or a `role`")
        if "cli_cmd" in config:
            key, program = "cli_cmd", shlex.split(str(config["cli_cmd"]))[0]
        elif name is None or has_template(name):
            return
        elif name in ADAPTERS:
            key, program = "agent", ADAPTERS[name].program
        else:
            yield Problem(("agent",), _unknown(str(name)))
            return
        if site.starting and not _installed(program, config, site):
            yield Problem((key,), f"{program!r} is not installed, or is not on PATH", "ENOTFOUND")

    async def execute(self, settings: Agent, work: Work) -> Json | Waiting:
        if settings.agent == EXTERNAL:
            return Waiting("push", {"prompt": settings.prompt})
        processes = Processes(work, settings)
        prompt = _equip(settings, processes)
        work.facts["usage"] = {"unpriced": 1}
        result = await _converse(_conversation(settings, processes), settings, work, prompt)
        await stop_attempt(work.run, work.attempt_id)
        return work.run.config.limits.admit(result, "the agent's result")


async def _converse(conversation: Conversation, agent: Agent, work: Work, prompt: str) -> Json:
    reply = await conversation.begin(prompt)
    if agent.output_mode == "session_summary":
        return {"summary": reply.text, "exit_code": reply.exit_code}
    if agent.output_mode == "ask":
        return {"reply": (await conversation.follow_up(agent.ask)).text}
    if not work.ledger.pushed:
        raise reply.no_result(f"the agent exited with status {reply.exit_code} without running `foxflow flow output`")
    return None


def _conversation(agent: Agent, processes: Processes) -> Conversation:
    if agent.cli_cmd is not None:
        return Program(agent, processes)
    if agent.agent not in ADAPTERS:
        raise FoxflowError("EARG", _unknown(str(agent.agent)))
    return Headless(ADAPTERS[agent.agent], agent, processes)


def _equip(agent: Agent, processes: Processes) -> str:
    """Give the attempt its files, and a `foxflow` that is this very installation. Returns the prompt."""
    input_file = processes.file("input.json", encode(processes.work.data))
    prompt = compose(agent, processes.work, input_file)
    processes.env |= {
        "FOXFLOW_INPUT_FILE": input_file,
        "FOXFLOW_PROMPT_FILE": processes.file("prompt.md", prompt),
        "PATH": os.pathsep.join([install_shim(processes), *os.get_exec_path(processes.env)]),
        "TERM": processes.env.get("TERM", "xterm-256color"),
    }
    return prompt


def _read_prompt(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise Invalid(Problem(("prompt_file",), f"cannot read {path}: {error.strerror}", "ENOTFOUND")) from None


def _first_installed(env: Mapping[str, str]) -> str:
    for name, adapter in ADAPTERS.items():
        if shutil.which(adapter.program, path=env.get("PATH", os.defpath)):
            return name
    remedy = f"install one of {', '.join(ADAPTERS)}, or give the node a `cli_cmd`"
    raise Invalid(Problem(("agent",), f"none is named, and none is installed; {remedy}", "ENOTFOUND"))


def _installed(program: str, config: Object, site: Site) -> bool:
    """A program that is given by path may be made by an earlier node, unless the path is absolute."""
    if "PATH" in config.get("env", {}) or (os.sep in program and not os.path.isabs(program)):
        return True
    path = os.pathsep.join(str(site.workspace / directory) for directory in os.get_exec_path(site.env))
    return shutil.which(program, path=path) is not None


def _unknown(name: str) -> str:
    return f"unknown agent {name!r} (any other program goes in `cli_cmd`){suggest(name, [*ADAPTERS, EXTERNAL])}"
