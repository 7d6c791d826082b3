"""Roles: finding their files as claude does, and holding an agent to a role's tools."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foxflow.executors.skills.catalog import home_of
from foxflow.model.config import Level
from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.front_matter import read_front_matter
from foxflow.model.values import Json, as_text

if TYPE_CHECKING:
    from foxflow.executors.agents.registry import Cli

_FOLDERS = (".agents/agents", ".claude/agents")
_EDITING = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_TOOL = re.compile(r"[\w*-]+(?:\([^)]*\))?")
_SIMILARITY = 0.8


@dataclass(frozen=True)
class Role:
    """Who an agent is. Tools have claude's names, with any pattern after them, as in `Bash(git diff:*)`."""

    instructions: str
    description: str = ""
    model: str | None = None
    tools: tuple[str, ...] | None = None
    """None if it has them all."""
    disallowed_tools: tuple[str, ...] = ()

    def has_tool(self, name: str) -> bool:
        """Say whether it may use a tool, if only for some calls."""
        is_listed = self.tools is None or any(tool.partition("(")[0] == name for tool in self.tools)
        return is_listed and name not in self.disallowed_tools

    @property
    def may_edit(self) -> bool:
        """Whether it has a tool that changes files. One that is denied `Edit` and `Write` is not meant to."""
        return any(map(self.has_tool, _EDITING)) and not {"Edit", "Write"} <= set(self.disallowed_tools)

    def level_within(self, level: Level) -> Level:
        """Return the highest level, up to this one, that its tools reach. A shell with no pattern can do anything."""
        if level == "full" and self.has_tool("Bash") and (self.tools is None or "Bash" in self.tools):
            return level
        return "edit" if self.may_edit and level != "read" else "read"

    def problem_for(self, cli: "Cli", level: Level) -> str | None:
        """Say why a CLI cannot be held to its tools, on a node of this level. None if it can."""
        lowered = self.level_within(level)
        problem = cli.permissions_problem(lowered, ()) if lowered != level else None
        return problem and f"the role's `tools` limit it to `{lowered}`, and {problem}"


def find_role(name: str, workspace: Path, env: Mapping[str, str]) -> Role:
    """Return the role in the file of this name, else one that is the name itself. That is never joined to a path."""
    file = role_files(workspace, env).get(name)
    return read_role(file) if file else Role(f"Your role: {name}")


def read_role(file: Path) -> Role:
    fields, body = read_front_matter(file)
    model, tools = as_text(fields.get("model") or "").strip(), fields.get("tools")
    disallowed = _tool_names(fields.get("disallowedTools"))
    if isinstance(tools, dict):  # opencode's form, which switches single tools off
        disallowed += _tool_names([name for name, is_on in tools.items() if not is_on])
        tools = None
    return Role(
        body.strip(),
        as_text(fields.get("description") or ""),
        None if model in ("", "inherit") else model,
        None if tools is None or "*" in _tool_names(tools) else _tool_names(tools),
        disallowed,
    )


def role_files(workspace: Path, env: Mapping[str, str]) -> dict[str, Path]:
    """Return each role's file, by its `name` and then by its stem. The workspace's come before the home directory's."""
    found: dict[str, Path] = {}
    for root in filter(None, (workspace, home_of(env))):
        for folder in _FOLDERS:
            files = list(_markdown_files(root / folder))
            for name, file in [*((_declared_name(file), file) for file in files), *((f.stem, f) for f in files)]:
                found.setdefault(name, file)
    return found


def misspelling(name: str, workspace: Path, env: Mapping[str, str]) -> str | None:
    """Return a warning if a role has no file, but is close to the name of one."""
    if name in (files := role_files(workspace, env)):
        return None
    known = {each.casefold(): each for each in files}
    typed = name.removesuffix(".md").rpartition("/")[2].casefold()[:100]
    if not (nearest := difflib.get_close_matches(typed, known, n=1, cutoff=_SIMILARITY)):
        return None
    return f"the role {name!r} has no file, so the agent is told only that name; did you mean {known[nearest[0]]!r}?"


def _markdown_files(folder: Path) -> Iterator[Path]:
    """Yield the Markdown files at any depth, following each link to a folder once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".md"))


def _declared_name(file: Path) -> str:
    with suppress(FoxflowError, OSError):  # a broken file is an error only for a node that names it
        return as_text(read_front_matter(file)[0].get("name") or file.stem).strip()
    return file.stem


def _tool_names(written: Json) -> tuple[str, ...]:
    text = ",".join(map(as_text, written)) if isinstance(written, list) else as_text(written or "")
    return tuple(name if name.startswith("mcp__") else name[0].upper() + name[1:] for name in _TOOL.findall(text))
