"""The parts of a prompt that come from files: a role, and skills."""

from collections.abc import Mapping
from pathlib import Path

from foxflow.executors.skills.catalog import Skill, find_skill, home_of
from foxflow.model.errors import FoxflowError
from foxflow.model.front_matter import read_front_matter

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
