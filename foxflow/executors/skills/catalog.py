"""Finding skills: built in, then in the workspace, then in the home directory, then from plug-ins."""

import inspect
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from foxflow.executors.skills.builtin.registry import BUILT_IN
from foxflow.executors.skills.function import command_for, is_skill
from foxflow.model.errors import Failure, FoxflowError, as_failure, suggest
from foxflow.model.flowfile.front_matter import read_front_matter
from foxflow.model.plugins import Plugin, find_plugin, plugin_names
from foxflow.model.values import Json, as_text

if TYPE_CHECKING:
    from foxflow.protocol.workspace import SkillInfo, SkillList

Source = Literal["built-in", "workspace", "home", "plug-in", "function"]

_MANIFEST = "SKILL.md"
_SKILL_FOLDERS = (".agents/skills", ".claude/skills")
_INTERPRETERS = {".py": sys.executable, ".sh": "sh"}


@dataclass(frozen=True)
class Skill:
    """A skill that has been found: its instructions, its program, or both."""

    name: str
    description: str
    source: Source
    path: Path | None
    """The skill's folder."""
    command: list[str] | None
    """The argv of its entry program, good in any directory. None if the skill is only instructions."""
    instructions: str


def find_skill(name: str, workspace: Path, home: Path | None) -> Skill:
    """Return the first skill of that name. Names are compared with those of folders, and never joined to a path."""
    if name in BUILT_IN:
        return _built_in(name)
    folders = _folders(workspace, home)
    if name in folders:
        return _from_folder(*folders[name])
    if plugin := find_plugin("skill", name):
        return _from_plugin(plugin)
    message = f"no skill {name!r} is built in or under {' or '.join(_SKILL_FOLDERS)}"
    raise FoxflowError("ENOTFOUND", message + suggest(name, [*BUILT_IN, *folders, *plugin_names("skill")]))


def function_skill(reference: str, workspace: Path) -> Skill:
    """Return the skill that a node's `function` names."""
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise FoxflowError("EARG", f"{reference!r} should be a file and a function in it, as in tools.py:count")
    if not os.path.isfile(workspace / file):
        raise FoxflowError("ENOTFOUND", f"there is no file {file!r}")
    return Skill(name, "", "function", None, command_for(f"{workspace.absolute() / file}:{name}"), "")


def list_skills(workspace: Path, home: Path | None) -> tuple[list[Skill], list[Failure]]:
    """Return the skills that `find_skill` gives, in search order, and why each broken one cannot be used."""
    skills = [_built_in(name) for name in BUILT_IN]
    broken = []
    folders = _folders(workspace, home)
    for name in dict.fromkeys([*folders, *plugin_names("skill")]):
        try:
            if name in folders:
                skills.append(_from_folder(*folders[name]))
            elif name not in BUILT_IN and (plugin := find_plugin("skill", name)):
                skills.append(replace(_from_plugin(plugin), description=_plugin_description(plugin)))
        except (FoxflowError, OSError) as error:
            broken.append(as_failure(error))
    return skills, broken


def describe_skills(workspace: str, env: Mapping[str, str]) -> "SkillList":
    """Return the `data` of `skill list`."""
    skills, broken = list_skills(Path(workspace), home_of(env))
    described: list[SkillInfo] = [
        {
            "name": skill.name,
            "description": skill.description,
            "source": skill.source,
            "path": str(skill.path) if skill.path else None,
            "has_entry": skill.command is not None,
        }
        for skill in skills
    ]
    return {"skills": described, "broken": broken}


def home_of(env: Mapping[str, str]) -> Path | None:
    """Return the home directory that an environment names, if it names one."""
    return Path(env["HOME"]) if env.get("HOME") else None


def _built_in(name: str) -> Skill:
    # -P keeps the node's directory off sys.path, where a project's own json.py would be imported in place of Python's.
    command = [sys.executable, "-P", "-m", "foxflow.executors.skills.builtin", name]
    return Skill(name, BUILT_IN[name].description, "built-in", None, command, "")


def _from_plugin(plugin: Plugin) -> Skill:
    """Return a plug-in's skill without its description, so that running it imports nothing into the daemon."""
    return Skill(plugin.name, "", "plug-in", None, command_for(plugin.target), "")


def _plugin_description(plugin: Plugin) -> str:
    if not is_skill(function := plugin.load()):
        raise plugin.invalid_error("is not marked @foxflow.skill")
    return inspect.getdoc(function) or ""


def _folders(workspace: Path, home: Path | None) -> dict[str, tuple[Path, Source]]:
    roots: dict[Source, Path] = {"workspace": workspace, "home": home or workspace}
    found: dict[str, tuple[Path, Source]] = {}
    for source, root in roots.items():
        for parent in _SKILL_FOLDERS:
            for manifest in sorted(root.absolute().glob(f"{parent}/*/{_MANIFEST}")):
                found.setdefault(manifest.parent.name, (manifest.parent, source))
    return found


def _from_folder(folder: Path, source: Source) -> Skill:
    fields, body = read_front_matter(folder / _MANIFEST)
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) and "entry" in as_text(metadata):
        raise FoxflowError("EARG", f"{folder / _MANIFEST}: metadata should be an object, as in {{entry: run.py}}")
    command = _entry_command(folder, metadata["entry"]) if isinstance(metadata, dict) and "entry" in metadata else None
    description = as_text(fields.get("description") or "").strip()
    return Skill(folder.name, description, source, folder, command, body.strip())


def _entry_command(folder: Path, entry: Json) -> list[str]:
    """Return the argv that runs a skill's `metadata.entry`."""
    subject = f"{folder / _MANIFEST}: metadata.entry"
    if not isinstance(entry, str) or "\0" in entry:
        raise FoxflowError("EARG", f"{subject} should be a program's path, as in scripts/run.py")
    path, _, function = entry.rpartition(":") if ".py:" in entry else (entry, "", "")
    program = Path(os.path.realpath(folder / path))
    if not program.is_relative_to(folder.resolve()):
        raise FoxflowError("EPOLICY", f"{subject} {entry!r} is outside the skill's folder")
    if not program.is_file():
        raise FoxflowError("ENOTFOUND", f"{subject} {entry!r} is not a file in the skill's folder")
    if function:
        return command_for(f"{program}:{function}")
    with program.open("rb") as file:
        first_line = file.readline(1024).decode("utf-8-sig", "replace")
    # The kernel would insist on the executable bit and on LF, which archives and editors do not always keep.
    if first_line.startswith("#!") and (interpreter := first_line[2:].split()):
        return [*interpreter, str(program)]
    if program.suffix in _INTERPRETERS:
        return [_INTERPRETERS[program.suffix], str(program)]
    if os.access(program, os.X_OK):
        return [str(program)]
    raise FoxflowError("EEXEC", f"{subject} {entry!r} cannot be run; give it a #! line, or make it executable")
