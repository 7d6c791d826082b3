"""Whether `permissions` and `allow` permit a call. Commands and writes go to the guard that the other agents ask."""

import os
from pathlib import Path
from typing import NamedTuple

from foxflow.executors.agents.adapter import Called, Denied
from foxflow.executors.agents.guard import Guard, Tools
from foxflow.fox.destructive import harm_of
from foxflow.fox.job import Job

MCP = "mcp__"
"""What the names of MCP servers' tools begin with."""
_GUARDED = Tools(shell="shell", writing=("write", "edit"), path="path")


class Objection(NamedTuple):
    reason: str
    denial: Denied
    final: bool = False
    """No person is asked to overrule it."""


def objection_to(call: Called, job: Job) -> Objection | None:
    match call:
        case Called("shell", {"command": str(command)}):
            return _to_command(call, command, job)
        case Called("write" | "edit"):
            writable = None if job.assignment.permissions == "read" else str(job.cwd)
            reason = Guard(_GUARDED, (), writable).fault(*call)
            return Objection(reason, Denied(call.tool)) if reason else None
        case Called("read" | "list" | "search", {"path": str(path)}) if not _is_readable(path, job):
            return Objection(f"only files in {job.workspace.root} may be read", Denied(call.tool))
        case Called("run_skill", {"name": str(name)}):
            return _unless_allowed(call, [f"skill:{name}"], job)
        case Called(tool) if tool.startswith(MCP):
            servers = [name for name in job.assignment.mcp if tool.startswith(f"{MCP}{name}__")]
            server = max(servers, key=len)
            return _unless_allowed(call, [f"mcp:{server}", f"mcp:{server}:{tool[len(f'{MCP}{server}__') :]}"], job)
    return None


def could_call(server: str, job: Job) -> bool:
    """Whether any tool of this MCP server might be permitted."""
    return "mcp" in job.tools and (is_granted(server, job) or job.assignment.approval == "ask")


def is_granted(server: str, job: Job) -> bool:
    """Whether any tool of this MCP server is permitted without a question."""
    is_named = any(each.split(":")[:2] == ["mcp", server] for each in job.assignment.allow)
    return is_named or job.assignment.permissions == "full"


def _to_command(call: Called, command: str, job: Job) -> Objection | None:
    allow = job.assignment.allow
    if job.assignment.permissions == "full":
        return None
    if harm := harm_of(command, job.cwd):
        return Objection(f"it {harm}, and so needs `permissions: full`", Denied(f"`{command}`"), final=True)
    reason = Guard(_GUARDED, allow, None).fault(*call) if allow else "no command is in `allow`"
    return Objection(reason, Denied(call.tool, command)) if reason else None


def _unless_allowed(call: Called, entries: list[str], job: Job) -> Objection | None:
    if job.assignment.permissions == "full" or any(entry in job.assignment.allow for entry in entries):
        return None
    return Objection(f"{entries[-1]} is not in `allow`", Denied(call.tool, entries[-1]))


def _is_readable(path: str, job: Job) -> bool:
    place = Path(os.path.realpath(job.cwd / path))
    roots = (job.cwd, Path(job.workspace.root), *(skill.path for skill in job.skills.values() if skill.path))
    return any(place.is_relative_to(os.path.realpath(root)) for root in roots)
