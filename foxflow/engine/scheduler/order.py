"""Which instances of a run come before which, by its edges and its loops."""

from collections.abc import Iterator

from foxflow.engine.scheduler.dependencies import all_awaited
from foxflow.engine.scheduler.state import Instance, Layer
from foxflow.model import graph


def upstream(instance: Instance, *, earlier_members: bool = True) -> Iterator[Instance]:
    """Yield each instance that had to end before this one could begin, with all that is inside it.

    `earlier_members` takes in the rounds before its own, and the items that its own waits for.
    """
    for each in instance.lineage():
        if each.parent is None:
            labels = graph.reach(each.scope.graph.predecessors, each.step.label)
            before = [node for label in labels if (node := each.scope.nodes[label]).ended]
        else:
            is_round = each.parent.layer is Layer.ROUNDS
            before = (
                (each.parent.members[: each.number - 1] if is_round else all_awaited(each)) if earlier_members else []
            )
        for node in before:
            yield from node.subtree()


def are_ordered(one: Instance, other: Instance) -> bool:
    """Say whether one of two instances always ends before the other begins."""
    chains = zip(reversed(list(one.lineage())), reversed(list(other.lineage())), strict=False)
    a, b = next(((a, b) for a, b in chains if a is not b), (one, one))
    if a is b or a.scope is not b.scope:  # the one holds the other, or they are of two attempts of a sub-flow
        return True
    if a.parent:
        for_each = a.step.policy.for_each
        is_in_turn = a.parent.layer is Layer.ROUNDS or bool(for_each and for_each.parallel == 1)
        return is_in_turn or a in all_awaited(b) or b in all_awaited(a)
    links, first, second = a.scope.graph.predecessors, a.step.label, b.step.label
    return first in graph.reach(links, second) or second in graph.reach(links, first)
