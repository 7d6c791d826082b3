"""`flow.outline`: one level of a run, with its times and the fate of its edges."""

import time
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import find_instance
from foxflow.engine.views.outline import edges_of, rows_of
from foxflow.engine.views.status import describe_run
from foxflow.model.values import Object


@dataclass(frozen=True)
class Outline(OfRun):
    inside: str | None = None
    """The address of a fan-out, a loop or a sub-flow."""
    offset: Annotated[int, Field(ge=0, lt=2**63)] = 0
    limit: Annotated[int, Field(gt=0, le=1000)] = 200
    """These two page items and rounds. A graph comes whole."""


async def outline(call: Call, params: Outline) -> Object:
    run = await call.engine.state(await find_run(call.engine, params.run))
    holder = None if params.inside is None else run.instances.get(params.inside) or find_instance(run, params.inside)
    scope = holder.inner if holder else run.root
    members = holder.members if holder else []
    shown = list(scope.nodes.values()) if scope else members[params.offset : params.offset + params.limit]
    trail: list[str] = []
    while holder:
        trail.insert(0, holder.address)
        holder = holder.above
    return {
        **describe_run(run),
        "flow_id": run.plan.flow_id,
        "name": run.plan.flow_name,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "error": (await call.engine.journal.ending(run.id))[0] if run.ended_at else None,
        "trail": trail,
        "total": len(shown if scope else members),
        "nodes": rows_of(run, shown, time.time()),
        "edges": edges_of(scope) if scope else [],
    }
