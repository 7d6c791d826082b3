"""`trigger.list`, `trigger.enable` and `trigger.disable`."""

from dataclasses import dataclass
from itertools import groupby

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfFlow
from foxflow.daemon.triggers.manager import TriggerManager
from foxflow.daemon.triggers.registry import SOURCES
from foxflow.engine.store.triggers import StoredTrigger
from foxflow.model.envelope import timestamp
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings
from foxflow.model.values import Object


@dataclass(frozen=True)
class Listing(Settings):
    flow: str | None = None


@dataclass(frozen=True)
class Switch(OfFlow):
    number: int | None = None


async def list_triggers(call: Call, params: Listing) -> Object:
    flow_id = None if params.flow is None else (await call.engine.flows.get(params.flow)).id
    await call.triggers.ready()
    return await _list(call, flow_id)


async def enable(call: Call, params: Switch) -> Object:
    return await _set_enabled(call, params, enabled=True)


async def disable(call: Call, params: Switch) -> Object:
    return await _set_enabled(call, params, enabled=False)


async def then_arm(call: Call, params: object, flow: Object) -> Object:
    """Arm the flow's triggers and list them in the result. They see whatever happens after the reply."""
    await call.triggers.sync()
    await call.triggers.ready()
    return flow | await _list(call, flow["id"])


async def then_disarm(call: Call, params: object, deleted: Object) -> Object:
    await call.triggers.sync()
    return deleted


async def _set_enabled(call: Call, params: Switch, *, enabled: bool) -> Object:
    flow = await call.engine.flows.get(params.flow)
    if not (triggers := await call.triggers.store.all(flow.id)):
        raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has no triggers; `foxflow flow apply` arms a file's")
    if not (chosen := [trigger for trigger in triggers if params.number in (None, trigger.number)]):
        raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has no trigger {params.number}, only {len(triggers)}")
    for trigger in chosen:
        call.triggers.store.set_enabled(trigger.id, enabled=enabled)
    return {"id": flow.id, "name": flow.name}


async def _list(call: Call, flow_id: str | None) -> Object:
    described = []
    for _, group in groupby(await call.triggers.store.all(flow_id), key=lambda trigger: trigger.flow_id):
        triggers = list(group)
        outdated = await _are_outdated(call, triggers)
        described += [await _describe(call.triggers, trigger) | {"outdated": outdated} for trigger in triggers]
    return {"triggers": described}


async def _are_outdated(call: Call, triggers: list[StoredTrigger]) -> bool:
    """Say whether the stored flow has other triggers than these, as it may after `foxflow run`, which arms none."""
    if (flow := await call.engine.flows.find(triggers[0].flow_id)) is None:
        return False
    return bool(
        (await call.engine.flows.settings(flow)).get("triggers") != [trigger.definition for trigger in triggers]
    )


async def _describe(manager: TriggerManager, trigger: StoredTrigger) -> Object:
    kind = next(kind for kind in SOURCES if kind in trigger.definition)
    last, queued = await manager.store.latest_firing(trigger.id), await manager.store.queued_firings(trigger.id)
    armed = manager.armed.get(trigger.id)
    broken = armed is not None and armed.is_broken
    queue = armed.queue if armed and armed.queue.ready.is_set() and not broken else None
    return {
        "flow": trigger.flow_name,
        "number": trigger.number,
        "kind": kind,
        "on": trigger.definition[kind],
        "state": "disabled" if not trigger.enabled else "armed" if queue else "broken" if broken else "pending",
        "url": queue and queue.url,
        "next_at": queue and queue.next_at and timestamp(queue.next_at),
        "queued": len(queued),
        "last_firing": last and {"at": timestamp(last.at), "state": last.state, "run_id": last.run_id},
        "last_error": trigger.error and {**trigger.error, "at": timestamp(trigger.error["at"])},
    }
