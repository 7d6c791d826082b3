"""What a run records of its surroundings as it starts, so that later runs can tell whether its results still hold."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from foxflow.engine.plan import Plan
from foxflow.engine.reuse.fingerprint import variable_digests
from foxflow.engine.store.database import Database
from foxflow.engine.store.flows import FlowStore
from foxflow.engine.store.journal import Journal
from foxflow.git.snapshots import prefix_if_tracked
from foxflow.model.config import FILE_NAME
from foxflow.protocol.runs import Notice

_NOT_COMPARED = (
    "files are not compared, since git does not track this directory; after changing one, name the nodes that read it "
    "with --from, or the file in `cache.files`"
)


async def with_surroundings(plan: Plan, root: str, env: Mapping[str, str], database: Database) -> Plan:
    """Return a plan with its variables, its family and, in git, its place in the repository and its own files."""
    plan = replace(
        plan, variables=variable_digests(plan, env), reuse=replace(plan.reuse, family=await _family(plan, database))
    )
    if not any(graph.uses_files for graph in (plan.graph, *plan.subflows)):
        return plan
    if (prefix := await asyncio.to_thread(prefix_if_tracked, root, env)) is None:
        return replace(plan, prefix=None)
    own_files = {*plan.own_files, *await FlowStore(database).files(plan.flow_id), FILE_NAME}
    return replace(plan, prefix=prefix, own_files=sorted(own_files))


def notice_for(plan: Plan) -> Notice:
    """Return what the reply to a start says if the run may reuse results without comparing their files."""
    if plan.prefix is not None or plan.reuse.retried:
        return {}
    caches = (step.policy.cache for step in plan.steps() if step.uses_files)
    is_blind = any(cache.files is None if cache else plan.reuse.origin for cache in caches)
    return {"notice": _NOT_COMPARED} if is_blind else {}


async def _family(plan: Plan, database: Database) -> str | None:
    nearest, journal = next(iter(plan.reuse.retried), plan.reuse.origin), Journal(database)
    if nearest is None or not await journal.summary(nearest):
        return nearest
    before = (await journal.beginning(nearest))[0].reuse
    return before.family or before.origin or (*[nearest], *before.retried)[-1]
