"""Removing old runs, and the recordings and clean worktrees of runs that are gone.

Files go only once their run has, so the same search also finds what a crash has left. Files are listed
before runs are, since a run is stored before it has any.
"""

import asyncio
import os
import time
from collections import Counter

from foxflow.engine.engine import Engine
from foxflow.engine.store.journal import RunSummary
from foxflow.engine.store.once import forget_families
from foxflow.executors.attempt_files import recorded_runs, remove_recordings
from foxflow.git.removal import list_worktrees, remove_if_clean
from foxflow.model.envelope import timestamp
from foxflow.protocol.workspace import GcParams, GcReport

_DEFAULT_AGE = 30 * 86400.0


async def delete_old_runs(engine: Engine, params: GcParams) -> GcReport:
    """Delete the runs that are old enough, and that no open run takes results from."""
    summaries = await engine.journal.summaries()
    in_use = engine.runs.sources_in_use()
    old = [run for run in _old(summaries, params) if run.id not in in_use]
    if not params.dry_run:
        for run in old:
            engine.journal.delete(run.id)
        forget_families(engine.database)
        engine.database.shrink()
    return {
        "dry_run": params.dry_run,
        "runs": [{"run_id": run.id, "name": run.flow_name, "started_at": timestamp(run.started_at)} for run in old],
        "worktrees": [],
    }


async def remove_orphaned_files(engine: Engine, params: GcParams, report: GcReport) -> GcReport:
    """Remove the files of the runs that are gone, and add the worktrees to the report."""
    if not params.dry_run:
        recorded = set(await asyncio.to_thread(recorded_runs, engine.workspace))
        await asyncio.to_thread(remove_recordings, engine.workspace, recorded - await _run_ids(engine))
    worktrees = await asyncio.to_thread(list_worktrees, engine.workspace.path("worktrees"))
    kept = await _run_ids(engine) - {run["run_id"] for run in report["runs"]}
    kept |= await engine.journal.retried_by(kept)  # a retry goes on in the checkouts of the run that it retries
    orphans = [path for run_id, paths in worktrees.items() if run_id not in kept for path in paths]
    env = os.environ if params.env is None else params.env
    removed = await asyncio.to_thread(remove_if_clean, engine.workspace.root, orphans, env, dry_run=params.dry_run)
    return {**report, "worktrees": removed}


async def _run_ids(engine: Engine) -> set[str]:
    return {run.id for run in await engine.journal.summaries()}


def _old(newest_first: list[RunSummary], params: GcParams) -> list[RunSummary]:
    """Return the ended runs that are both past the latest `keep` of their flow, and old enough."""
    age = params.older_than if params.older_than is not None else _DEFAULT_AGE if params.keep is None else 0
    ended_by, seen, old = time.time() - age, Counter[str](), []
    for run in newest_first:
        if run.ended_at is not None:
            seen[run.flow_id] += 1
            if seen[run.flow_id] > (params.keep or 0) and run.ended_at <= ended_by:
                old.append(run)
    return old
