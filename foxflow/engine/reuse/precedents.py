"""Results from earlier runs: those that a run retries, and the one that it is a fork of."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from foxflow.engine.addresses import concerning
from foxflow.engine.plan import Plan, Step
from foxflow.engine.reuse.found import Found
from foxflow.engine.reuse.likeness import definition, difference
from foxflow.engine.scheduler.state import Instance, Layer, NodeState, Run
from foxflow.model.values import same

Loader = Callable[[str], Awaitable[Run | None]]


class Precedents:
    def __init__(self, plan: Plan, load: Loader) -> None:
        self._plan = plan
        self._load = load
        self._runs: dict[str, Run | None] = {}
        self._loading = asyncio.Lock()
        self._named = [concerning(plan, name) for name in plan.reuse.again]

    async def run(self, run_id: str) -> Run | None:
        """None if it has been removed."""
        async with self._loading:
            if run_id not in self._runs:
                self._runs[run_id] = await self._load(run_id)
        return self._runs[run_id]

    def is_named(self, address: str) -> bool:
        return any(matches(address) for matches in self._named)

    async def find(self, instance: Instance) -> Found | str | None:
        """An earlier result that still holds, else why there is none. None if there is no earlier run at all."""
        if instance.step.policy.once and (done := await self.done_once(instance)):
            return done
        reason = None
        async for earlier, is_retried in self._counterparts(instance):
            if (objection := self._objection(instance, earlier, is_retried)) is None:
                assert earlier
                return _taken(earlier, is_retried)
            reason = reason or objection
        return reason

    async def commit_for(self, instance: Instance, *, is_given: bool) -> str | None:
        """Where its worktree goes on from, if it is to reuse any of the work that was done in one."""
        if instance.within and not instance.within.get("resumed"):
            return None
        async for earlier, is_retried in self._counterparts(instance):
            if earlier and earlier.worktree and (is_given or self._begins_alike(instance, earlier, is_retried)):
                return earlier.worktree.get("commit")
        return None

    async def _counterparts(self, instance: Instance) -> AsyncIterator[tuple[Instance | None, bool]]:
        """Nearest first, each with whether its run is one that this one retries."""
        reuse = self._plan.reuse
        origin = await self.run(reuse.origin) if reuse.origin else None
        for run_id in (*reuse.retried, *([origin.id, *origin.plan.reuse.retried] if origin else ())):
            if run := await self.run(run_id):
                yield run.instances.get(instance.address), run_id in reuse.retried

    def _objection(self, instance: Instance, earlier: Instance | None, is_retried: bool) -> str | None:
        if not is_retried and self.is_named(instance.address):
            return "it is named by --from"
        if earlier is None or earlier.layer is not Layer.WORK or earlier.inner:
            return "it is new"
        if earlier.state is not NodeState.COMPLETED:
            return f"it was {earlier.state}" if earlier.state is not NodeState.ERRORED else "it failed"
        if earlier.source and earlier.source["by"] == "mock" and not self._plan.reuse.is_mocked:
            return "its result was a mock"
        if changed := difference(instance, earlier):
            return changed
        if instance.stale and not is_retried and not instance.step.traits.asks:
            return f"{instance.stale!r}, upstream, ran again or was set"
        if instance.within and not instance.within.get("resumed"):
            return "its worktree starts afresh"
        return "its sub-flow is being tried again" if _in_later_attempt(instance) else None

    def _begins_alike(self, instance: Instance, earlier: Instance, is_retried: bool) -> bool:
        if instance.layer is Layer.WORK and instance.step.subflow is None:
            return instance.step.policy.once or self._objection(instance, earlier, is_retried) is None
        given_alike = same([instance.data, instance.scope.inputs], [earlier.data, earlier.scope.inputs])
        unchanged = given_alike and (is_retried or not instance.stale) and not _in_later_attempt(instance)
        return unchanged and self._first_work_holds(instance.step, earlier, is_retried)

    def _first_work_holds(self, step: Step, earlier: Instance, is_retried: bool) -> bool:
        if (not is_retried and self.is_named(earlier.address)) or not same(definition(step), definition(earlier.step)):
            return False
        firsts = [
            (step, member) for member in (earlier.members if earlier.layer is Layer.ITEMS else earlier.members[:1])
        ]
        if earlier.inner and step.subflow is not None:
            graph, before = self._plan.subflows[step.subflow], earlier.inner.nodes
            firsts = [(s, before[s.label]) for s in graph.steps if s.label not in graph.incoming and s.label in before]
        if firsts:
            return any(self._first_work_holds(*first, is_retried) for first in firsts)
        return earlier.state is NodeState.COMPLETED

    async def done_once(self, instance: Instance) -> Found | None:
        """How a `once` node came out the last time that it began, however many runs back that was."""
        reuse = self._plan.reuse
        lineage = [*reuse.retried, *([reuse.origin] if reuse.origin and not self.is_named(instance.address) else [])]
        for run_id in lineage:
            if (run := await self.run(run_id)) is None:
                continue
            earlier = run.instances.get(instance.address)
            if earlier and (earlier.tries or (earlier.source and earlier.source["by"] != "mock")):
                return _held_to_once(earlier, run_id in reuse.retried)
            if run_id not in reuse.retried:
                lineage += filter(None, (*run.plan.reuse.retried, run.plan.reuse.origin))
        return None


def _taken(earlier: Instance, is_retried: bool) -> Found:
    here = {"run_id": earlier.scope.run.id, "node": earlier.address}
    was = earlier.source or {}
    source = here | was | {"by": was["by"] if was.get("by") in ("mock", "set") else "retry" if is_retried else "fork"}
    carried = (earlier.usage or earlier.saved, earlier.answer, earlier.session)
    return Found(source, earlier.result, earlier.error, is_retried and earlier.fresh, *carried)


def _held_to_once(earlier: Instance, is_retried: bool) -> Found:
    found = _taken(earlier, is_retried)
    if found.error is None or earlier.source:
        return found
    remedy = f"it is a `once` node, so it runs again only with `foxflow flow fork --from {earlier.address}`"
    return replace(found, error=found.error | {"message": f"{found.error['message']}; {remedy}"})


def _in_later_attempt(instance: Instance) -> bool:
    """A sub-flow's `retry` would be pointless if it met the same results again."""
    above = instance.above
    return above is not None and (above.tries > 1 or _in_later_attempt(above))
