"""Working out the list of a `for_each`, with its keys and dependencies, also from a result that is only offered."""

from foxflow.engine.plan import Step
from foxflow.engine.scheduler.state import Instance, Layer
from foxflow.engine.template_context import template_context
from foxflow.model.errors import FoxflowError
from foxflow.model.items import KeyedItems, ListCheck, keyed
from foxflow.model.policy import ForEach
from foxflow.model.values import Json, Object
from foxflow.transforms.evaluator import Evaluator

_EACH = "foxflow.transforms.rendering:evaluate_for_each"


async def items_of(for_each: ForEach, names: Object, evaluator: Evaluator) -> Json | KeyedItems:
    """Return what `in` gives or, if that is a list and there is a `key`, its checked items."""
    [values] = await evaluator.render([for_each.items], names)
    if not isinstance(values, list):
        return values
    if len(values) > (most := for_each.max_items or len(values)):
        raise FoxflowError("ELIMIT", f"there are {len(values):,} items, and for_each.max_items allows {most:,}")
    if for_each.key is None:
        return values
    arguments = (for_each.per_item, names, values, for_each.as_ or "item")
    keys, *after = await evaluator.call(_EACH, arguments, "rendering for_each.key and for_each.after")
    return keyed(values, keys, after[0] if after else None)


def list_checks(source: Instance) -> list[ListCheck]:
    """Return a check for each later `for_each` that takes its list from an instance's result."""
    fanouts = source.scope.graph.checked_fanouts if source.layer is Layer.WORK and not source.parent else ()
    return [
        ListCheck(source.step.label, fanout.label, fanout.policy.for_each, names)
        for fanout in fanouts
        if fanout.policy.for_each and (names := _other_names(source, fanout)) is not None
    ]


async def check_as_list(checks: list[ListCheck], value: Json, evaluator: Evaluator) -> None:
    """Raise `ESCHEMA` if a later `for_each` would refuse the list that it takes from this result."""
    for check in checks:
        nodes = {**check.names.get("nodes", {}), check.source: {"data": value, "status": "ok", "error": None}}
        try:
            await items_of(check.for_each, check.names | {"data": value, "nodes": nodes}, evaluator)
        except FoxflowError as error:
            message = f"the result cannot be the list of {check.fanout!r}: {error.message}"
            raise FoxflowError("ESCHEMA", message, error.details) from None


def _other_names(source: Instance, fanout: Step) -> Object | None:
    """Return what a `for_each` reads besides a node's result. None if it reads none of that, or what is not known."""
    scope, label = source.scope, source.step.label
    reads, edges = fanout.reads.get("for_each", []), scope.graph.incoming.get(fanout.label, [])
    is_direct = [(edge.source, edge.plain, edge.trigger) for edge in edges] == [(label, True, "ok")]
    reads_data = any(path[0] == "data" for path in reads)
    others = {str(path[1]) for path in reads if path[0] == "nodes" and len(path) > 1}
    if not (reads_data or label in others) or (reads_data and not (is_direct and fanout.policy.input is None)):
        return None
    if any(path[0] == "env" for path in reads):
        return None
    if fanout.policy.when is not None or not all(
        (node := scope.nearest(each)) and node.ended for each in others - {label}
    ):
        return None
    return template_context(reads, scope, scope.nodes[fanout.label], None, {})
