"""The variables that a process gets for working in a worktree: its ports, and what has Python import its code."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from foxflow.executors.context import RunContext
from foxflow.executors.ports import claim_ports
from foxflow.model.workspace import Workspace

_PYTHON_STARTUP = str(Path(__file__).with_name("python_startup"))


def checkout_around(workspace: Workspace, directory: str) -> str | None:
    """Return the root of the worktree that a directory is in, if any."""
    worktrees = Path(workspace.path("worktrees"))
    parts = Path(directory).relative_to(worktrees).parts if directory.startswith(f"{worktrees}{os.sep}") else ()
    return str(worktrees.joinpath(*parts[:2])) if len(parts) >= 2 else None


async def worktree_variables(context: RunContext, top: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return what to add to `env` for a process in the checkout at `top`."""
    workspace = context.workspace
    port = await asyncio.to_thread(claim_ports, workspace.home, context.run_id, top)
    given = env["PYTHONPATH"].split(os.pathsep) if env.get("PYTHONPATH") else []
    return {
        "FOXFLOW_PORT": str(port),
        "FOXFLOW_CHECKOUTS": "\n".join((top, workspace.root)),
        "PYTHONPATH": os.pathsep.join(dict.fromkeys([_PYTHON_STARTUP, *given])),
    }
