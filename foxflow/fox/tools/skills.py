"""foxflow's skills. The instructions list them by description, and the rest is loaded when it is wanted."""

from pydantic_ai import RunContext

from foxflow.executors.agents.prompt import instructions_of
from foxflow.executors.skills.catalog import Skill
from foxflow.executors.skills.reply import read_reply, reported_error
from foxflow.fox.job import Job
from foxflow.fox.programs import run_program
from foxflow.fox.sandbox import confined
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.values import Json, as_text, encode

_SECONDS = 600


def skill(ctx: RunContext[Job], name: str) -> str:
    """Load a skill's instructions. Do so before any work that its description covers."""
    found = _find(name, ctx.deps)
    return instructions_of(found) if found.path else found.description


async def run_skill(ctx: RunContext[Job], name: str, input: Json = None) -> str:
    """Run the program of a skill that has one, on this JSON input."""
    job = ctx.deps
    if (command := _find(name, job).command) is None:
        raise FoxflowError("EARG", f"{name} has no program; load it with `skill`, and follow its instructions")
    env = {"FOXFLOW_WORKSPACE": job.workspace.root}
    done = await run_program(confined(command, job), job.cwd, _SECONDS, stdin=encode(input), env=env)
    if done.exit_code:
        failure = FoxflowError("EEXEC", f"{name} exited with status {done.exit_code}: {done.stderr.strip()}")
        raise reported_error(done.stdout, name) or failure
    return as_text(read_reply(done.stdout, name))


def _find(name: str, job: Job) -> Skill:
    if name not in job.skills:
        raise FoxflowError("ENOTFOUND", f"there is no skill {name!r}{suggest(name, job.skills)}")
    return job.skills[name]
