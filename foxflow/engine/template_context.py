"""What the names in an expression stand for, cut down to the parts that it reads."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from foxflow.engine.scheduler.dependencies import awaited
from foxflow.engine.scheduler.state import Instance, Layer, NodeState, Scope
from foxflow.model.envelope import timestamp
from foxflow.model.language import KeyPath
from foxflow.model.values import Json, Object

_STATUS = {NodeState.COMPLETED: "ok", NodeState.ERRORED: "error"}

_NAMES: dict[str, Callable[[Scope], Json]] = {
    "inputs": lambda scope: scope.inputs,
    "run": lambda scope: {"id": scope.run.id, "usage": scope.run.usage.report()},
    "flow": lambda scope: {"id": scope.run.plan.flow_id, "name": scope.run.plan.flow_name},
    "now": lambda scope: timestamp(time.time()),
}

EVERYWHERE = frozenset({"data", "env", "nodes", "node", *_NAMES})
IN_FOR_EACH = ("item", "index")
IN_REPEAT = ("iteration", "previous")


def template_context(
    reads: Iterable[KeyPath], scope: Scope, instance: Instance | None, data: Json, env: Mapping[str, str]
) -> Object:
    """Return the names that some templates read. Sent whole, each item of a fan-out would get the whole list."""
    paths = list(reads)
    if not paths:
        return {}
    names: Object = {"data": data, "env": env}
    for member in reversed(list(_enclosing(instance or scope.inline_in))):
        names |= _loop_names(member)
    names |= {name: _NAMES[name](scope) for name, *_ in paths if name in _NAMES}
    names["nodes"] = _results(scope, [str(path[1]) for path in paths if path[0] == "nodes" and len(path) > 1])
    if instance := instance or scope.node:
        names["node"] = {"id": instance.step.id, "label": instance.step.label}
        if worktree := instance.active_worktree:
            names["worktree"] = {"path": worktree.path, "branch": worktree.branch}
    pruned: Object = _pruned(names, [path for path in paths if path[0] in names])
    return pruned


def _enclosing(instance: Instance | None) -> Iterator[Instance]:
    """Yield an instance and those whose names it sees, innermost first, as far as the edge of the file."""
    while instance:
        yield instance
        instance = instance.parent or instance.scope.inline_in


def _loop_names(member: Instance) -> Object:
    if (whole := member.parent) is None:
        return {}
    if whole.layer is Layer.ROUNDS:
        earlier = whole.members[member.number - 2] if member.number > 1 else None
        return {"iteration": member.number, "previous": earlier and earlier.result}
    assert whole.step.policy.for_each
    names = {"item": member.data, "index": member.number}
    if whole.step.policy.for_each.after:
        names["after"] = {str(each.key): each.result for each in awaited(member)}
    return names | {whole.step.policy.for_each.as_ or "item": member.data}


def _results(scope: Scope, labels: list[str]) -> Object:
    ended = (node for label in labels if (node := scope.nearest(label)) and node.ended)
    return {node.step.label: _result(node) for node in ended}


def _result(node: Instance) -> Object:
    status = _STATUS.get(node.state, "skipped")
    result = {"data": node.result, "status": status, "error": node.error if status == "error" else None}
    if node.step.policy.worktree:
        result["worktree"] = _worktree(node)
    return result | {"answer": _answer(node)} if node.step.traits.asks else result


def _worktree(node: Instance) -> Json:
    if node.layer is Layer.ITEMS:
        return [_worktree(item) for item in node.members]
    if (worktree := node.worktree) is None:
        return None
    changed_files = worktree.committed["changed_files"] if worktree.committed else None
    return {"path": worktree.path, "branch": worktree.branch, "commit": worktree.commit, "changed_files": changed_files}


def _answer(gate: Instance) -> Json:
    if gate.layer is Layer.ITEMS:
        return [_answer(item) for item in gate.members]
    if gate.members:
        return _answer(gate.members[-1])
    return gate.work.answer and {"approved": gate.work.answer.approved, "comment": gate.work.answer.comment}


def _pruned(value: Json, paths: list[KeyPath]) -> Json:
    """Return the parts of a value that the paths lead to. It stays whole where one ends, or names a missing key."""
    if not isinstance(value, dict) or not all(path and path[0] in value for path in paths):
        return value
    rests: dict[str | int, list[KeyPath]] = {}
    for path in paths:
        rests.setdefault(path[0], []).append(path[1:])
    return {key: _pruned(value[key], rest) for key, rest in rests.items()}
