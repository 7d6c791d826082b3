"""`flow.logs`. A follower reads the journal at its own pace, so it never holds a run back."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import subtree_matcher
from foxflow.model.envelope import Envelope
from foxflow.model.events import Event
from foxflow.model.values import Object, encode

_PAGE_SIZE = 16 * 2**20


@dataclass(frozen=True)
class Logs(OfRun):
    node: str | None = None
    since: Annotated[int, Field(ge=0, lt=2**63)] = 0
    follow: bool = False
    """Send each entry as a `flow.log` notification, up to the final one, and none in the result."""


async def logs(call: Call, params: Logs) -> Object:
    engine = call.engine
    run_id = await find_run(engine, params.run)
    concerns = None if params.node is None else subtree_matcher((await engine.state(run_id)).plan, params.node)

    def wanted(node: str | None) -> bool:
        return concerns is None or bool(node and concerns(node))

    if not params.follow:
        events = engine.journal.events(run_id, params.since)
        return await _page(run_id, (event async for event in events if wanted(event.node)))
    feed, seq = engine.feed(run_id), params.since
    while True:
        runner = engine.runners.get(run_id)
        if lines := await feed.after(seq):
            seq = lines[-1].seq
            await call.notify("flow.log", *(line.entry for line in lines if line.is_final or wanted(line.node)))
        elif runner is None:
            return {"run_id": run_id, "logs": [], "more": False}
        if runner and runner.committed_seq <= seq:
            await call.while_wanted(runner.committed_beyond(seq))


async def _page(run_id: str, events: AsyncIterator[Event]) -> Object:
    """A value that is stored once is spelled out in every entry that carries it, so a whole log has no bound."""
    entries: list[Envelope] = []
    size = 0
    async for event in events:
        if size >= _PAGE_SIZE:
            return {"run_id": run_id, "logs": entries, "more": True}
        entries.append(event.log_entry(run_id))
        size += len(encode(entries[-1]))
    return {"run_id": run_id, "logs": entries, "more": False}
