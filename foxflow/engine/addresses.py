"""Finding the instance that a user means."""

from foxflow.engine.scheduler.state import Instance, Run
from foxflow.model.errors import FoxflowError, suggest


def find_instance(run: Run, name: str) -> Instance:
    """By address, label or node id."""
    found = run.instances.get(name) or next((each for each in run.instances.values() if each.step.id == name), None)
    if found is None:
        raise FoxflowError("ENOTFOUND", f"the run has no node {name!r}{suggest(name, run.root.nodes)}")
    return found
