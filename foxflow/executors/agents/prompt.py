"""What an agent is told."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from foxflow.executors.agents.adapter import PUSH_PREFIX
from foxflow.executors.agents.settings import Agent
from foxflow.executors.context import AttemptContext
from foxflow.executors.skills.catalog import Skill, find_skill, home_of
from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.front_matter import read_front_matter
from foxflow.model.values import Json

_INLINE_DATA = 20_000


def compose(agent: Agent, context: AttemptContext, input_file: str) -> str:
    workspace = Path(context.run.project)
    sections = [
        agent.role and role_text(agent.role, workspace, context.run.env),
        *(skill_text(name, workspace, context.run.env) for name in agent.skills),
        agent.prompt,
        _data(context, input_file),
        how_to_push(context) if agent.output_mode == "push" else None,
    ]
    return "\n\n".join(section for section in sections if section)


def how_to_push(context: AttemptContext) -> str:
    """The command is wholly literal, so that it passes an agent's allow rules and needs no variables."""
    where = ["--node", context.address, "--attempt", context.attempt_id, "--workspace", context.run.workspace.root]
    command = f"{PUSH_PREFIX} {context.run.run_id} {shlex.join(where)} --data '<JSON>'"
    schema = context.policy.schema
    paragraphs = [
        "## Reporting your result",
        "When your work is done, report the result by running this shell command, with your JSON in place of <JSON>:",
        command,
        "Write an apostrophe inside the JSON as \\u0027. For a large result, save it in a file and pass --data @FILE.",
        *(() if schema is None else ("The result must satisfy this JSON Schema:", fenced(schema))),
        "If the command reports an error, mend what it names and run it again. Once it succeeds, you are done.",
    ]
    return "\n\n".join(paragraphs)


def _data(context: AttemptContext, input_file: str) -> str | None:
    if context.prompt_has_data or context.data in (None, {}):
        return None
    shown = fenced(context.data)
    return f"## Your input\n\n{shown if len(shown) <= _INLINE_DATA else f'It is in the JSON file {input_file}'}"


def fenced(value: Json) -> str:
    language, text = (
        ("", value) if isinstance(value, str) else ("json", json.dumps(value, indent=2, ensure_ascii=False))
    )
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


_SHELVES = (".agents/agents", ".claude/agents")


def role_files(workspace: Path, env: Mapping[str, str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for root in filter(None, (workspace, home_of(env))):
        for file in (file for shelf in _SHELVES for file in sorted(root.glob(f"{shelf}/*.md"))):
            found.setdefault(file.stem, file)
    return found


def role_text(role: str, workspace: Path, env: Mapping[str, str]) -> str:
    """The body of the role file with this name, else the role itself. The name is never joined to a path."""
    if file := role_files(workspace, env).get(role):
        return read_front_matter(file)[1].strip()
    return f"Your role: {role}"


def skill_text(name: str, workspace: Path, env: Mapping[str, str]) -> str:
    skill: Skill = find_skill(name, workspace, home_of(env))
    if skill.path is None:
        raise FoxflowError("EARG", f"{name!r} is built in, and has no instructions for an agent; use a `skill` node")
    return instructions_of(skill)


def instructions_of(skill: Skill) -> str:
    where = f"The paths that it mentions are under {skill.path}."
    return "\n\n".join(filter(None, [f"## The skill `{skill.name}`", skill.description, where, skill.instructions]))
