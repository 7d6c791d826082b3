"""Asking each source for an instance's result, in order of precedence."""

import asyncio
import time
from dataclasses import replace

from foxflow.engine.addresses import node_matcher
from foxflow.engine.plan import Plan
from foxflow.engine.reuse import cache
from foxflow.engine.reuse.found import Found
from foxflow.engine.reuse.mocks import Mocks, needs_mock, replayed
from foxflow.engine.reuse.prior_runs import PriorRuns
from foxflow.engine.scheduler.state import Instance, Layer
from foxflow.engine.store.journal import Journal
from foxflow.executors.context import RunContext
from foxflow.model.errors import FoxflowError
from foxflow.model.outcome import Outcome

_AT_ONCE = 64


class ResultResolver:
    def __init__(self, plan: Plan, run: RunContext, journal: Journal) -> None:
        self._reuse = plan.reuse
        self._run = run
        self._journal = journal
        self._given = [(node_matcher(plan, name), value) for name, value in plan.reuse.given.items()]
        self._mocks = Mocks(plan)
        self._precedents = PriorRuns(plan, journal.fold_if_kept)
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def recall(self, instance: Instance) -> Outcome:
        """A result with its `source` among the facts, or else just why the instance has to work."""
        if found := self._set(instance):
            return found.outcome()
        if instance.layer is not Layer.WORK:
            return Outcome()
        async with self._turns:
            if found := await self._mocked(instance):
                return await self._stand_in(instance, found)
            earlier = await self._precedents.find(instance) if instance.step.subflow is None else None
            return earlier.outcome() if isinstance(earlier, Found) else await self._cached(instance, earlier)

    async def foresee(self, instance: Instance) -> Found | None:
        """What it would be given whatever its data, for a dry run that does not reach it."""
        if found := self._set(instance) or self._mocks.find(instance):
            return found
        return await self._precedents.done_once(instance) if instance.step.policy.once else None

    def is_named(self, instance: Instance) -> bool:
        return self._precedents.is_named(instance.address)

    async def commit_for(self, instance: Instance) -> str | None:
        return await self._precedents.commit_for(instance, is_given=self._set(instance) is not None)

    def _set(self, instance: Instance) -> Found | None:
        return next((Found({"by": "set"}, value) for matches, value in self._given if matches(instance.address)), None)

    async def _mocked(self, instance: Instance) -> Found | None:
        found, step = self._mocks.find(instance), instance.step
        if found is None and needs_mock(step) and self._reuse.replay:
            found = replayed(instance, await self._precedents.in_run(self._reuse.replay))
        if found is None and needs_mock(step) and self._reuse.mocks_only:
            raise FoxflowError("EPOLICY", f"the {step.kind} {instance.address!r} has no mock", {"unmocked": True})
        if found and not found.error and step.policy.schema is not None:
            await self._run.evaluator.check(step.policy.schema, found.value, "the mock")
        return found

    async def _cached(self, instance: Instance, reason: str | None) -> Outcome:
        facts = {"reason": reason} if reason else {}
        if (policy := instance.step.policy.cache) is None:
            return Outcome(facts=facts)
        key = await cache.key_of(instance, self._run)
        if self._may_read_cache(instance):
            since = 0.0 if policy.ttl is None else time.time() - policy.ttl
            if hit := await self._journal.cached(key, since):
                source = {"by": "cache", "run_id": hit.run_id, "node": hit.node}
                return await self._stand_in(instance, Found(source, hit.value, saved=hit.usage))
        return Outcome(facts=facts | {"cache_key": key})

    def _may_read_cache(self, instance: Instance) -> bool:
        """A hit for a `flow` node would pass over whatever has been asked of the nodes inside it."""
        reuse = self._reuse
        may_hide = instance.step.subflow is not None and (reuse.again or reuse.given or reuse.is_mocked)
        return not (reuse.no_cache or may_hide or self.is_named(instance))

    async def _stand_in(self, instance: Instance, found: Found) -> Outcome:
        is_news = found.error is not None or await self._precedents.is_news(instance, found.value)
        return replace(found, fresh=is_news).outcome()
