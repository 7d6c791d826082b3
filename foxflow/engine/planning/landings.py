"""What planning adds to a `land` node, and what it checks of one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from foxflow.engine.plan import Graph
from foxflow.executors.agents.settings import Agent
from foxflow.model.flow import Node
from foxflow.model.settings import languages
from foxflow.model.values import Object

NO_WORK = "has no work to land: give it `from`, or put it in a `flow` with a `worktree` and give it none of its own"
_OF_THE_TASK = {"prompt", "prompt_file", "output_mode", "ask", "session", "verify", "interactive"}
_INHERITED = languages(Agent).keys() - _OF_THE_TASK
_PROGRAM = {"agent", "cli_cmd", "model"}


def completed(node: Node, siblings: Mapping[str, Object], defaults: Object) -> Node:
    """Return a node with what its `resolve` implies.

    That agent is like the one whose session it continues, or else has the flow's defaults. It needs a worktree, so
    one is made at the commit in `from`.
    """
    written = {} if node.config.get("resolve") is True else node.config.get("resolve")
    if node.kind != "land" or not isinstance(written, dict):
        return node
    like = siblings.get(str(written.get("session")), defaults)
    keys = _INHERITED - _PROGRAM if written.keys() & {"agent", "cli_cmd"} else _INHERITED
    config = node.config | {"resolve": {key: like[key] for key in keys if key in like} | written}
    if (source := config.pop("from", None)) is not None:
        own = config.get("worktree")
        config["worktree"] = {"keep": "failed", **(own if isinstance(own, dict) else {}), "base": source}
    return replace(node, config=config)


def without_work(graph: Graph, subflows: list[Graph], *, is_in_worktree: bool = False) -> Iterator[str]:
    """Yield the path of each `land` node that has no `from`, and either no worktree or a new and empty one."""
    for step in graph.steps:
        own = step.policy.worktree
        if step.traits.lands and not (step.settings.get("from") or (own.base if own else is_in_worktree)):
            yield step.label
        elif step.subflow is not None:
            inside = without_work(subflows[step.subflow], subflows, is_in_worktree=is_in_worktree or bool(own))
            yield from (f"{step.label}/{path}" for path in inside)
