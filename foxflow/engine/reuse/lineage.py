"""The runs that a run comes from, and what stood in each of them where one of its instances does."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

from foxflow.engine.addresses import node_matcher, subtree_matcher
from foxflow.engine.reuse.matcher import InstanceMatcher
from foxflow.engine.scheduler.state import Instance, Run

Loader = Callable[[str], Awaitable[Run | None]]

_MOST_FORKS = 20
"""How far back a result is looked for. Each of those runs has its journal read."""


class Match(NamedTuple):
    """What one earlier run had in the place of an instance."""

    earlier: Instance | None
    matcher: InstanceMatcher
    is_retried: bool
    """Whether this run is a retry of that one, and not a fork."""
    runs: tuple[Run, ...]
    """That run, and those between it and this one, oldest first."""


class Lineage:
    """Loads a run's predecessors as they are needed, and knows which nodes its options name."""

    def __init__(self, run: Run, load: Loader) -> None:
        self.run = run
        self._load = load
        self._matchers: dict[str, InstanceMatcher | None] = {}
        self._loading = asyncio.Lock()
        plan = run.plan
        self._named = [(subtree_matcher(plan, name), node_matcher(plan, name)) for name in plan.reuse.again]
        self._kept = [subtree_matcher(plan, name) for name in plan.reuse.kept]

    def is_named(self, instance: Instance, *, itself: bool = False) -> bool:
        """Say whether `--from` names an instance. It takes in all that is inside a `flow` node, unless `itself`."""
        return any(within(instance) and (exactly(instance) or not itself) for within, exactly in self._named)

    def is_kept(self, instance: Instance) -> bool:
        """Say whether `--keep` names an instance, or something around it."""
        return any(within(instance) for within in self._kept)

    async def matcher(self, run_id: str) -> InstanceMatcher | None:
        """Return the matcher of any run, or None if that has been removed."""
        async with self._loading:
            if run_id not in self._matchers:
                run = self.run if run_id == self.run.id else await self._load(run_id)
                self._matchers[run_id] = InstanceMatcher(run, self.run) if run else None
        return self._matchers[run_id]

    async def matches(self, instance: Instance) -> AsyncIterator[Match]:
        """Yield what stood here in each earlier run, nearest first."""
        reuse = self.run.plan.reuse
        ids, runs = [*reuse.retried, *filter(None, [reuse.origin])], tuple[Run, ...]()
        for run_id in ids:
            if past := await self.matcher(run_id):
                runs = (past.run, *runs)
                yield Match(past.of(instance), past, run_id in reuse.retried, runs)
                if len(ids) - len(reuse.retried) < _MOST_FORKS:
                    before = past.run.plan.reuse
                    ids += [each for each in (*before.retried, before.origin) if each and each not in ids]
