"""Getting fox's assignment. This does not import pydantic-ai, so that a mistaken option is reported at once."""

from dataclasses import asdict
from pathlib import Path

from foxflow.executors.agents.controls import Assignment
from foxflow.model.config import AgentEntry, read_config
from foxflow.model.errors import FoxflowError
from foxflow.model.settings import load
from foxflow.model.values import Object, parse
from foxflow.model.workspace import Workspace
from foxflow.transforms import schemas


def read_assignment(path: Path) -> Assignment:
    """Read the assignment file that the adapter wrote."""
    return load(Assignment, parse(path.read_text("utf-8", "replace"), str(path)), str(path))


def make_assignment(options: Object, workspace: Workspace, *, interactive: bool) -> Assignment:
    """Build an assignment from the command's options and `foxflow.toml`."""
    config = read_config(Path(workspace.root))
    given = {key: value for key, value in options.items() if value is not None}
    if "schema" in given and (faults := schemas.faults(given["schema"])):
        raise FoxflowError("EARG", f"--schema: {faults[0][1]}")
    if "tools" in given:
        given["tools"] = given["tools"].replace(",", " ").split()
    defaults = {
        "model": config.agents.get("fox", AgentEntry()).model,
        "approval": "ask" if interactive else "deny",
        "session": given.pop("resume", None),
        "mcp": {name: asdict(server) for name, server in config.mcp.items()},
        "hook_timeout": config.limits.hook_timeout,
    }
    return load(Assignment, defaults | given | {"allow": list(given["allow"])})
