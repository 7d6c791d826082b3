"""fox's own tools, of which each job is offered those that it names."""

from pydantic_ai.toolsets import AbstractToolset, FunctionToolset

from foxflow.fox.job import Job
from foxflow.fox.tools import files, skills
from foxflow.fox.tools.ask import ask
from foxflow.fox.tools.shell import shell
from foxflow.fox.tools.task import task


def own_tools() -> AbstractToolset[Job]:
    tools = FunctionToolset[Job](
        [files.read, files.search, files.write, files.edit, shell, skills.skill, skills.run_skill, task, ask]
    )
    tools.add_function(files.list_, name="list")
    return tools.filtered(lambda ctx, tool: tool.name in ctx.deps.tools)
