"""Asking each source for an instance's result, in order of precedence."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from foxflow.engine.addresses import node_matcher
from foxflow.engine.plan import Plan
from foxflow.engine.reuse import cache
from foxflow.engine.reuse.mocks import Mocks, needs_mock, replayed
from foxflow.engine.reuse.prior_runs import Loader, PriorRuns
from foxflow.engine.scheduler.state import Instance, Layer, Run
from foxflow.engine.store.journal import Journal
from foxflow.executors.context import RunContext
from foxflow.model.errors import FoxflowError
from foxflow.model.outcome import Found, NotFound

_AT_ONCE = 64


class ResultResolver:
    """Finds the results that one run can reuse."""

    def __init__(self, plan: Plan, run_context: RunContext, journal: Journal, load: Loader) -> None:
        self._reuse = plan.reuse
        self._context = run_context
        self._journal = journal
        self._given = [(node_matcher(plan, name), value) for name, value in plan.reuse.given.items()]
        self._mocks = Mocks(plan)
        self._prior_runs = PriorRuns(plan, partial(self._load_with_secrets, load))
        self._exchanged: set[str] = set()
        self._exchanging = asyncio.Lock()
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def look_up(self, instance: Instance) -> Found | NotFound:
        """Return an instance's result from the first source that has one, or else why it has to work."""
        if found := self._set(instance):
            return found
        if instance.layer is not Layer.WORK:
            return NotFound()
        async with self._slots:
            if found := await self._mocked(instance):
                return await self._with_freshness(instance, found)
            earlier = await self._prior_runs.find(instance) if instance.step.subflow is None else NotFound()
            return earlier if isinstance(earlier, Found) else await self._cached(instance, earlier)

    async def look_up_without_data(self, instance: Instance) -> Found | None:
        """Return what an instance would be given whatever its data, for a dry run that does not reach it."""
        if found := self._set(instance) or self._mocks.find(instance):
            return found
        return await self._prior_runs.once_result(instance) if instance.step.policy.once else None

    def is_named(self, instance: Instance) -> bool:
        """Say whether `--from` names an instance, or something around it."""
        return self._prior_runs.is_named(instance.address)

    async def commit_to_resume(self, instance: Instance) -> str | None:
        """Return the earlier run's commit that an instance's worktree goes on from, if any."""
        return await self._prior_runs.commit_to_resume(instance, is_given=self._set(instance) is not None)

    async def _load_with_secrets(self, load: Loader, run_id: str) -> Run | None:
        await self._exchange_secrets(run_id)
        return await load(run_id)

    async def _exchange_secrets(self, run_id: str) -> None:
        """Have this run and one that it takes results from mask each other's secrets. Their environments may differ."""
        async with self._exchanging:
            if run_id not in self._exchanged:
                self._journal.search_for_secrets(run_id, self._context.mask.spellings)
                self._context.mask.add(await self._journal.secrets(run_id))
                self._exchanged.add(run_id)

    def _set(self, instance: Instance) -> Found | None:
        return next((Found({"by": "set"}, value) for matches, value in self._given if matches(instance.address)), None)

    async def _mocked(self, instance: Instance) -> Found | None:
        found, step = self._mocks.find(instance), instance.step
        if found is None and needs_mock(step) and self._reuse.replay:
            found = replayed(instance, await self._prior_runs.matcher(self._reuse.replay))
        if found is None and needs_mock(step) and self._reuse.mocks_only:
            raise FoxflowError("EPOLICY", f"the {step.kind} {instance.address!r} has no mock", {"unmocked": True})
        if found and not found.error and step.policy.schema is not None:
            await self._context.evaluator.check(step.policy.schema, found.value, "the mock")
        return found

    async def _cached(self, instance: Instance, miss: NotFound) -> Found | NotFound:
        if (policy := instance.step.policy.cache) is None:
            return miss
        key = await cache.key_of(instance, self._context)
        if self._may_read_cache(instance):
            since = 0.0 if policy.ttl is None else time.time() - policy.ttl
            if hit := await self._journal.cached(key, since):
                await self._exchange_secrets(hit.run_id)
                found = Found({"by": "cache", "run_id": hit.run_id, "node": hit.node}, hit.value, saved=hit.usage)
                return await self._with_freshness(instance, found)
        return replace(miss, cache_key=key)

    def _may_read_cache(self, instance: Instance) -> bool:
        """Say whether a hit may be taken. One for a `flow` node would pass over what was asked of the nodes inside."""
        reuse = self._reuse
        may_hide = instance.step.subflow is not None and (reuse.again or reuse.given or reuse.is_mocked)
        return not (reuse.no_cache or may_hide or self.is_named(instance))

    async def _with_freshness(self, instance: Instance, found: Found) -> Found:
        return replace(found, fresh=found.error is not None or await self._prior_runs.is_fresh(instance, found.value))
