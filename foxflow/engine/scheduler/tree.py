"""The part of the fold that grows the tree of instances, and carries endings along edges and up to parents."""

from foxflow.engine.plan import Step
from foxflow.engine.scheduler import edges, fanouts
from foxflow.engine.scheduler.state import Instance, Layer, NodeState, Repetition, Scope
from foxflow.model.outcome import Verdict
from foxflow.model.values import Json


def open_scope(scope: Scope) -> Scope:
    run, owner = scope.run, scope.node
    prefix, rank = (f"{owner.address}/", owner.rank) if owner else ("", ())
    scope.unsettled = len(scope.graph.steps)
    run.size += scope.unsettled
    for step in scope.graph.steps:
        layer = Layer.ITEMS if step.policy.for_each else _within_item(step)
        instance = scope.nodes[step.label] = _enrol(Instance(scope, step, prefix + step.label, layer, rank))
        instance.stale = owner.stale if owner else None
        if step.label not in scope.graph.incoming:
            _join(instance, Verdict(True, scope.data))
    return scope


def open_subflow(instance: Instance, inputs: Json) -> None:
    """`inputs` has the defaults of a file that declares some."""
    assert instance.attempt
    assert instance.step.subflow is not None
    run = instance.scope.run
    graph = run.plan.subflows[instance.step.subflow]
    data = instance.data if graph.inputs is None else inputs
    instance.inner = open_scope(
        Scope(run, graph, data, instance.scope.inputs if graph.inline else data, instance.attempt)
    )
    run.touch(instance.attempt)


def forget_children(instance: Instance) -> None:
    """A `flow` node's next attempt takes over the addresses of its last."""
    for child in instance.children:
        forget_children(child)
        del instance.scope.run.instances[child.address]
    instance.inner = None


def open_items(whole: Instance, values: list[Json]) -> None:
    whole.repetition = Repetition(len(values), values)
    whole.scope.run.size += len(values)
    _open_more_items(whole, whole.repetition)


def open_rounds(whole: Instance, most: int | None) -> None:
    whole.repetition = Repetition(most, [])
    open_round(whole)


def open_round(whole: Instance) -> Instance:
    whole.scope.run.size += 1
    return _open_member(whole, len(whole.members) + 1, whole.data, Layer.WORK, whole.rank)


def member_ended(whole: Instance, member: Instance) -> None:
    assert whole.repetition
    was_doomed = whole.layer is Layer.ITEMS and fanouts.cannot_succeed(whole)
    whole.repetition.ended += 1
    whole.repetition.failed += member.state is not NodeState.COMPLETED
    if whole.layer is Layer.ITEMS:
        _open_more_items(whole, whole.repetition)
    if whole.repetition.ended == len(whole.members) or (
        whole.layer is Layer.ITEMS and fanouts.cannot_succeed(whole) > was_doomed
    ):
        whole.scope.run.touch(whole)


def node_ended(instance: Instance) -> None:
    if instance.joined is None:
        _release_sources(instance)
    delivery = Verdict(True, edges.offered(instance))
    for edge in edges.outgoing(instance):
        if edges.triggered(instance, edge):
            if edge.plain:
                decide(instance, edge.target, delivery)
            else:
                instance.in_transit += 1
    if not instance.in_transit:
        settle(instance)


def decide(source: Instance, label: str, verdict: Verdict) -> None:
    target = source.scope.nodes[label]
    target.inbox[source.step.label] = verdict
    target.stale = target.stale or _staleness_after(source)
    if target.joined is None and (joined := edges.join(target, verdict)) is not None:
        _join(target, joined)


def settle(source: Instance) -> None:
    """The edges that are left are dead. This waits for the others, since those say whether a failure is handled."""
    scope = source.scope
    source.in_transit = 0
    if scope.crashed is None and edges.unhandled(source):
        scope.crashed = source
        scope.run.touch(scope)
    if left := [edge for edge in edges.outgoing(source) if edges.verdict_of(source, edge) is None]:
        dead = Verdict(crash=edges.crash_behind(source))
        for edge in left:
            decide(source, edge.target, dead)
    scope.unsettled -= 1
    if not scope.unsettled:
        scope.run.touch(scope.owner or scope.run)


def _join(instance: Instance, verdict: Verdict) -> None:
    policy = instance.step.policy
    instance.joined, instance.data = verdict, verdict.value
    instance.prepared = policy.when is None and policy.input is None
    instance.scope.run.touch(instance)
    if policy.join == "any":
        _release_sources(instance)


def _release_sources(instance: Instance) -> None:
    """It waits no longer, which may leave a source with no reason to go on, in a race that was won earlier."""
    scope = instance.scope
    sources = (scope.nodes[edge.source] for edge in scope.graph.incoming.get(instance.step.label, ()))
    if not scope.halt and any(not (source.ended or source.halt) for source in sources):
        for node in scope.nodes.values():
            if node.step.policy.cancel_rest:
                scope.run.touch(node)


def _open_more_items(whole: Instance, items: Repetition) -> None:
    assert whole.step.policy.for_each
    if whole.halt or fanouts.cannot_succeed(whole):
        return
    wanted = min(len(items.values), items.ended + (whole.step.policy.for_each.parallel or len(items.values)))
    for index in range(len(items.members), wanted):
        _open_member(whole, index, items.values[index], _within_item(whole.step), (*whole.rank, index))


def _open_member(whole: Instance, number: int, data: Json, layer: Layer, rank: tuple[int, ...]) -> Instance:
    member = _enrol(Instance(whole.scope, whole.step, f"{whole.address}.{number}", layer, rank, whole, number))
    member.joined, member.prepared, member.data = whole.joined, True, data
    member.stale = _staleness_after(whole.members[-1]) if whole.layer is Layer.ROUNDS and whole.members else whole.stale
    whole.members.append(member)
    whole.scope.run.touch(member)
    return member


def _staleness_after(instance: Instance) -> str | None:
    return instance.address if instance.fresh else instance.stale


def _within_item(step: Step) -> Layer:
    return Layer.ROUNDS if step.policy.repeat else Layer.WORK


def _enrol(instance: Instance) -> Instance:
    run = instance.scope.run
    run.instances[instance.address] = instance
    instance.push = run.kept.pop(instance.address, None)
    return instance
