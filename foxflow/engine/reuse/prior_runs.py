"""Results from earlier runs: those that a run retries, and the one that it is a fork of."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from foxflow.engine.addresses import node_matcher, subtree_matcher
from foxflow.engine.plan import Plan, Step
from foxflow.engine.reuse.fingerprint import changed_reads, difference, fingerprint
from foxflow.engine.reuse.matcher import InstanceMatcher
from foxflow.engine.scheduler.state import Instance, Layer, NodeState, Run
from foxflow.model.events import ResultSource
from foxflow.model.outcome import Found, NotFound
from foxflow.model.values import Json, same

Loader = Callable[[str], Awaitable[Run | None]]


class PriorRuns:
    """Finds what earlier runs did in the place of an instance, and whether that still holds."""

    def __init__(self, plan: Plan, load: Loader) -> None:
        self._plan = plan
        self._load = load
        self._runs: dict[str, InstanceMatcher | None] = {}
        self._loading = asyncio.Lock()
        self._named = [(subtree_matcher(plan, name), node_matcher(plan, name)) for name in plan.reuse.again]

    async def matcher(self, run_id: str) -> InstanceMatcher | None:
        """Return the matcher of an earlier run, or None if that has been removed."""
        async with self._loading:
            if run_id not in self._runs:
                run = await self._load(run_id)
                self._runs[run_id] = InstanceMatcher(run) if run else None
        return self._runs[run_id]

    def is_named(self, address: str, *, itself: bool = False) -> bool:
        """Say whether `--from` names an address. It takes in all that is inside a `flow` node, unless `itself`."""
        return any(within(address) and (exactly(address) or not itself) for within, exactly in self._named)

    async def find(self, instance: Instance) -> Found | NotFound:
        """Return an earlier result that still holds, or else why there is none."""
        if instance.step.policy.once and (done := await self.once_result(instance)):
            return done
        reason = None
        async for earlier, is_retried in self._matches(instance):
            if (why_not := self._why_not_reusable(instance, earlier, is_retried)) is None:
                assert earlier
                return _reuse(earlier, is_retried)
            reason = reason or why_not
        return NotFound(reason)

    async def is_fresh(self, instance: Instance, value: Json) -> bool:
        """Say whether this value, from a mock or the cache, is a reason to run again what follows it."""
        async for earlier, is_retried in self._matches(instance):
            if earlier and earlier.state is NodeState.COMPLETED:
                if is_retried:
                    return earlier.reuse.fresh or not same(value, earlier.result)
                is_changed = self.is_named(instance.address) or difference(instance, earlier) is not None
                return is_changed or not same(value, earlier.result)
        return True

    async def commit_to_resume(self, instance: Instance, *, is_given: bool) -> str | None:
        """Return the commit that a worktree goes on from, if any of the work that was done in it is to be reused."""
        if instance.active_worktree and not instance.active_worktree.opened["resumed"]:
            return None
        async for earlier, is_retried in self._matches(instance):
            if earlier and earlier.worktree and (is_given or await self._begins_alike(instance, earlier, is_retried)):
                return earlier.worktree.commit
        return None

    async def once_result(self, instance: Instance) -> Found | None:
        """Return how a `once` node came out the last time that it began, however many runs back that was."""
        reuse, is_named = self._plan.reuse, self.is_named(instance.address, itself=True)
        lineage = [*reuse.retried, *([reuse.origin] if reuse.origin and not is_named else [])]
        for run_id in lineage:
            if (past := await self.matcher(run_id)) is None:
                continue
            earlier = past.of(instance)
            if earlier and (earlier.work.tries or (earlier.reuse.source and not _was_mocked(earlier))):
                return _reuse_once(instance, earlier, run_id in reuse.retried)
            if run_id not in reuse.retried:
                before = past.run.plan.reuse
                lineage += (each for each in (*before.retried, before.origin) if each and each not in lineage)
        return None

    async def _matches(self, instance: Instance) -> AsyncIterator[tuple[Instance | None, bool]]:
        """Yield what stood here in each earlier run, nearest first, with whether this run retries that one."""
        reuse = self._plan.reuse
        origin = await self.matcher(reuse.origin) if reuse.origin else None
        for run_id in (*reuse.retried, *([origin.run.id, *origin.run.plan.reuse.retried] if origin else ())):
            if past := await self.matcher(run_id):
                yield past.of(instance), run_id in reuse.retried

    def _why_not_reusable(self, instance: Instance, earlier: Instance | None, is_retried: bool) -> str | None:
        if not is_retried and self.is_named(instance.address):
            return "it is named by --from"
        if earlier is None or earlier.layer is not Layer.WORK or earlier.inner:
            return "it is new"
        if earlier.state is not NodeState.COMPLETED:
            return f"it was {earlier.state}" if earlier.state is not NodeState.ERRORED else "it failed"
        if _was_mocked(earlier):
            return "its result was a mock"
        if changed := difference(instance, earlier):
            return changed
        if instance.reuse.stale and not is_retried and not instance.step.traits.asks:
            return f"{instance.reuse.stale!r}, upstream, ran again or was set"
        if instance.active_worktree and not instance.active_worktree.opened["resumed"]:
            return "its worktree starts afresh"
        return "its sub-flow is being tried again" if _in_later_attempt(instance) else None

    async def _begins_alike(self, instance: Instance, earlier: Instance, is_retried: bool) -> bool:
        if instance.layer is Layer.WORK and instance.step.subflow is None:
            is_held = instance.step.policy.once and await self.once_result(instance) is not None
            return is_held or self._why_not_reusable(instance, earlier, is_retried) is None
        given_alike = same([instance.data, instance.scope.inputs], [earlier.data, earlier.scope.inputs])
        if not given_alike or any(changed_reads(instance, earlier)) or _in_later_attempt(instance):
            return False
        is_stale = instance.reuse.stale and not is_retried
        return not is_stale and self._first_work_holds(instance.step, instance.address, earlier, is_retried)

    def _first_work_holds(self, step: Step, address: str, earlier: Instance, is_retried: bool) -> bool:
        if (not is_retried and self.is_named(address)) or not same(fingerprint(step), fingerprint(earlier.step)):
            return False
        members = earlier.members if earlier.layer is Layer.ITEMS else earlier.members[:1]
        firsts = [(step, f"{address}.{member.number}", member) for member in members]
        if earlier.inner and step.subflow is not None:
            graph, before = self._plan.subflows[step.subflow], earlier.inner.nodes
            entries = (each for each in graph.steps if each.label not in graph.incoming and each.label in before)
            firsts = [(each, f"{address}/{each.label}", before[each.label]) for each in entries]
        if firsts:
            return any(self._first_work_holds(*first, is_retried) for first in firsts)
        return earlier.state is NodeState.COMPLETED and (self._plan.reuse.is_mocked or not _was_mocked(earlier))


def _was_mocked(earlier: Instance) -> bool:
    return earlier.reuse.source is not None and earlier.reuse.source["by"] == "mock"


def _reuse(earlier: Instance, is_retried: bool) -> Found:
    """Return an earlier instance's result, with where the work was really done."""
    source: ResultSource = {
        "by": "retry" if is_retried else "fork",
        "run_id": earlier.scope.run.id,
        "node": earlier.address,
    }
    if was := earlier.reuse.source:
        source = {**source, **was, "by": "set" if was["by"] == "set" else source["by"]}
    fresh, saved = is_retried and earlier.reuse.fresh, earlier.usage or earlier.reuse.saved
    return Found(source, earlier.result, earlier.error, fresh, saved, earlier.work.answer, earlier.work.session)


def _reuse_once(instance: Instance, earlier: Instance, is_retried: bool) -> Found:
    found = _reuse(earlier, is_retried)
    if found.error is None or earlier.reuse.source:
        return found
    remedy = f"it is a `once` node, so it runs again only with `foxflow flow fork --from {instance.address}`"
    return replace(found, error=found.error | {"message": f"{found.error['message']}; {remedy}"})


def _in_later_attempt(instance: Instance) -> bool:
    """Say whether a sub-flow around it is being tried again, which would be pointless with the same results."""
    above = instance.above
    return above is not None and (above.work.tries > 1 or _in_later_attempt(above))
