"""`skill` nodes. A built-in skill is a program like any other, so a crash never makes one run twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from foxflow.executors.command import run_command
from foxflow.executors.kind import Kind, Site
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.skills.catalog import find_skill, home_of
from foxflow.executors.skills.reply import read_reply, reported_error
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, has_template
from foxflow.model.policy import Policy
from foxflow.model.settings import Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object, encode


@dataclass(frozen=True, kw_only=True)
class SkillCall(ProcessSettings):
    skill: Annotated[str, Language.TEXT]


class SkillKind(Kind[SkillCall]):
    shapes = (SkillCall,)

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        return Traits("process", policy.timeout)

    def review(self, config: Object, site: Site) -> Iterator[Problem]:
        if not has_template(config["skill"]):
            try:
                find_skill(str(config["skill"]), site.workspace, home_of(site.env))
            except FoxflowError as error:
                yield Problem(("skill",), error.message, error.code)

    async def execute(self, settings: SkillCall, work: Work) -> Json:
        limits = work.run.config.limits
        skill = find_skill(settings.skill, Path(work.run.workspace.root), home_of(work.run.env))
        if skill.command is None:
            raise FoxflowError("EARG", f"the skill {skill.name!r} has no entry program (metadata.entry)")
        env = {"FOXFLOW_VALUE_SIZE": str(int(limits.value_size))}
        finished = await run_command(Processes(work, settings), skill.command, encode(work.data), env)
        stdout = finished.output("stdout")
        if finished.exit.code != 0:
            raise reported_error(stdout, skill.name) or finished.error(f"the skill {skill.name!r}")
        result = read_reply(stdout, skill.name)
        return limits.admit(result, f"the result of the skill {skill.name!r}")
