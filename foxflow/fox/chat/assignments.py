"""The assignment that the adapter wrote, or the one that the options describe."""

from dataclasses import asdict
from pathlib import Path

from foxflow.executors.agents.assignment import Assignment
from foxflow.model.config import AgentEntry, read_config
from foxflow.model.errors import FoxflowError
from foxflow.model.settings import load
from foxflow.model.values import Object, parse
from foxflow.model.workspace import Workspace
from foxflow.transforms import schemas


def read_assignment(path: Path) -> Assignment:
    return load(Assignment, parse(path.read_text("utf-8", "replace"), str(path)), str(path))


def make_assignment(options: Object, workspace: Workspace, *, in_person: bool) -> Assignment:
    config = read_config(Path(workspace.root))
    given = {key: value for key, value in options.items() if value is not None}
    if "schema" in given and (faults := schemas.faults(given["schema"])):
        raise FoxflowError("EARG", f"--schema: {faults[0][1]}")
    if "tools" in given:
        given["tools"] = given["tools"].replace(",", " ").split()
    usual = {
        "model": config.agents.get("fox", AgentEntry()).model,
        "approval": "ask" if in_person else "deny",
        "session": given.pop("resume", None),
        "mcp": {name: asdict(server) for name, server in config.mcp.items()},
        "hook_timeout": config.limits.hook_timeout,
    }
    return load(Assignment, usual | given | {"allow": list(given["allow"])})
