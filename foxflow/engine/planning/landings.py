"""What planning adds to a `land` node, and what it checks of one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from foxflow.engine.plan import Graph
from foxflow.executors.agents.settings import Agent
from foxflow.model.flow import Node
from foxflow.model.settings import Problem, languages
from foxflow.model.values import Object

_NO_WORK = "has no work to land: give it `from`, or put it in a `flow` with a `worktree` and give it none of its own"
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


def problems(graph: Graph, subflows: list[Graph], *, is_in_worktree: bool = False) -> Iterator[Problem]:
    """Yield a problem for each `land` node that would land nothing: it has no work, or no wait for it, or is cached."""
    for step in graph.steps:
        own, at = step.policy.worktree, ("nodes", step.label)
        if step.subflow is not None:
            inside = problems(subflows[step.subflow], subflows, is_in_worktree=is_in_worktree or bool(own))
            yield from (problem.under(*at) for problem in inside)
            if step.policy.cache and _lands(subflows[step.subflow], subflows):
                yield Problem((*at, "cache"), "would skip the `land` inside; cache the nodes before that one")
        elif not step.traits.lands or step.settings.get("from") or (own and own.base):
            continue
        elif own or not is_in_worktree:
            yield Problem(at, _NO_WORK)
        elif not graph.incoming.get(step.label) and (beside := _first_writers(graph)):
            yield Problem(at, f"would land before {beside[0]!r} has done its work: add `needs`")


def _lands(graph: Graph, subflows: list[Graph]) -> bool:
    inner = (subflows[step.subflow] for step in graph.steps if step.subflow is not None)
    return any(step.traits.lands for step in graph.steps) or any(_lands(each, subflows) for each in inner)


def _first_writers(graph: Graph) -> list[str]:
    first = (step for step in graph.steps if not graph.incoming.get(step.label))
    return [step.label for step in first if (step.uses_files or step.subflow is not None) and not step.traits.lands]
