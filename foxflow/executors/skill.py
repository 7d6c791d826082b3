"""`skill` nodes. A built-in skill is a program like any other, so a crash never makes one run twice."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from foxflow.executors.agents.kind import AgentKind
from foxflow.executors.agents.roster import default_agent
from foxflow.executors.agents.settings import Agent
from foxflow.executors.command import run_command
from foxflow.executors.kind import Kind, Site
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.skills.catalog import Skill, find_skill, function_skill, home_of
from foxflow.executors.skills.reply import read_reply, reported_error
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, has_template
from foxflow.model.policy import Policy
from foxflow.model.settings import Invalid, Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object, encode

_PROMPT = "Carry out the skill above."


@dataclass(frozen=True, kw_only=True)
class SkillCall(ProcessSettings):
    skill: Annotated[str, Language.TEXT]


@dataclass(frozen=True, kw_only=True)
class FunctionCall(ProcessSettings):
    function: Annotated[str, Language.LITERAL]
    """Never a template, so that data cannot choose which file is run."""


class SkillKind(Kind[SkillCall | FunctionCall]):
    shapes = (SkillCall, FunctionCall)

    def read(self, config: Object) -> tuple[type[SkillCall | FunctionCall], Object]:
        if "function" in config and "skill" in config:
            raise Invalid(Problem(("function",), "give `skill` or `function`, not both"))
        return FunctionCall if "function" in config else SkillCall, config

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        with suppress(FoxflowError):  # its name is a template, or `review` reports it
            if _find(config, site).command is None:
                return AgentKind().traits({}, policy, site)
        return Traits("process", policy.timeout, pushes="attempt" if has_template(config.get("skill")) else "none")

    def review(self, config: Object, site: Site) -> Iterator[Problem]:
        if has_template(config.get("skill")):
            return
        try:
            if _find(config, site).command is None and site.starting:
                agent = default_agent(site.config, site.env, str(site.workspace))
                yield from AgentKind().review({"agent": agent, "prompt": _PROMPT}, site)
        except FoxflowError as error:
            yield Problem(("function" if "function" in config else "skill",), error.message, error.code)

    async def execute(self, settings: SkillCall | FunctionCall, work: Work) -> Json:
        limits, root = work.run.config.limits, Path(work.run.project)
        if isinstance(settings, FunctionCall):
            skill = function_skill(settings.function, root)
        else:
            skill = find_skill(settings.skill, root, home_of(work.run.env))
        if skill.command is None:
            agent = Agent(prompt=_PROMPT, skills=[skill.name], cwd=settings.cwd, env=settings.env)
            return await AgentKind().execute(agent, work)
        env = {"FOXFLOW_VALUE_SIZE": str(int(limits.value_size))}
        finished = await run_command(Processes(work, settings), skill.command, encode(work.data), env)
        stdout = finished.output("stdout")
        if finished.exit.code != 0:
            raise reported_error(stdout, skill.name) or finished.error(f"the skill {skill.name!r}")
        result = read_reply(stdout, skill.name)
        return limits.admit(result, f"the result of the skill {skill.name!r}")


def _find(config: Object, site: Site) -> Skill:
    if "function" in config:
        return function_skill(str(config["function"]), site.workspace)
    return find_skill(str(config["skill"]), site.workspace, home_of(site.env))
