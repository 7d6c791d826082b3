"""Removing the clean worktrees of triggers' old runs, which nobody is there to remove. Branches and journals stay."""

import asyncio
import logging
from collections import Counter

from foxflow.daemon.triggers.environments import TriggerEnvironments
from foxflow.engine.engine import Engine
from foxflow.engine.store.triggers import TriggerStore
from foxflow.git.removal import list_worktrees, remove_if_clean
from foxflow.model.errors import logged_failure

log = logging.getLogger(__name__)

RUNS_KEPT = 3
"""How many of a flow's triggered runs keep their worktrees after they have ended."""


class CheckoutPruner:
    """Looks for worktrees to remove whenever it is woken."""

    def __init__(self, engine: Engine, environments: TriggerEnvironments) -> None:
        self._engine = engine
        self._environments = environments
        self._wanted = asyncio.Event()
        self._examined: set[str] = set()
        """The old runs whose worktrees had to stay. Git is asked about them again only by the next daemon."""

    def wake(self) -> None:
        self._wanted.set()

    async def serve(self) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            try:
                await self._prune()
            except Exception as error:
                log.warning("kept old worktrees: %s", logged_failure(error, "removing old worktrees")["message"])

    async def _prune(self) -> None:
        engine, newer = self._engine, Counter[str]()
        if not (worktrees := await asyncio.to_thread(list_worktrees, engine.workspace.path("worktrees"))):
            return
        self._examined &= worktrees.keys()
        for run_id, flow_id in await TriggerStore(engine.database).ended_runs_among(list(worktrees)):
            newer[flow_id] += 1
            if newer[flow_id] <= RUNS_KEPT or run_id in self._examined or run_id in engine.runs.sources_in_use():
                continue
            root, env = engine.workspace.root, self._environments.of_flow(flow_id)["env"]
            for removal in await asyncio.to_thread(remove_if_clean, root, worktrees[run_id], env, dry_run=False):
                if not removal["removed"]:
                    log.info("kept the worktree %s: %s", removal["path"], removal["reason"])
            self._examined.add(run_id)
