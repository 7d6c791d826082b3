"""The methods on triggers and events."""

from functools import partial
from itertools import groupby

from ulid import ULID

from foxflow.daemon.method import Call, handles, handles_after
from foxflow.daemon.triggers.manager import TriggerManager
from foxflow.daemon.triggers.registry import SOURCES
from foxflow.engine.store.triggers import StoredTrigger
from foxflow.executors.kind import PlanContext
from foxflow.model.envelope import timestamp
from foxflow.protocol import methods
from foxflow.protocol.triggers import (
    EmitParams,
    Emitted,
    FlowTriggers,
    TriggerInfo,
    TriggerList,
    TriggerListParams,
    TriggerParams,
)


@handles(methods.TRIGGER_LIST)
async def list_triggers(call: Call, params: TriggerListParams) -> TriggerList:
    flow_id = None if params.flow is None else (await call.engine.flows.get(params.flow)).id
    await call.triggers.ready(flow_id)
    return {"triggers": await _describe_all(call, flow_id)}


async def _set_enabled(call: Call, params: TriggerParams, *, enabled: bool) -> FlowTriggers:
    flow = await call.engine.editor.set_triggers_enabled(params, enabled=enabled)
    return {"id": flow.id, "name": flow.name, "triggers": []}


@handles_after(methods.TRIGGER_ENABLE, partial(_set_enabled, enabled=True))
@handles_after(methods.TRIGGER_DISABLE, partial(_set_enabled, enabled=False))
async def switch(call: Call, params: TriggerParams, flow: FlowTriggers) -> FlowTriggers:
    return {**flow, "triggers": await arm(call, flow["id"])}


async def _choose_id(call: Call, params: EmitParams) -> Emitted:
    return {"id": params.id or str(ULID()), "name": params.name}


@handles_after(methods.EVENT_EMIT, _choose_id)
async def emit(call: Call, params: EmitParams, emitted: Emitted) -> Emitted:
    """Publish an event. Its id is on disk first, so a request that is sent again emits nothing new."""
    context = PlanContext.of(call.engine.workspace, params.env)
    payload = context.config.limits.check(params.data, "the payload")
    async with call.engine.hubs.open(context.config.events, context.env) as hub:
        await hub.publish(emitted["id"], params.name, payload)
    return emitted


async def arm(call: Call, flow_id: str) -> list[TriggerInfo]:
    """Arm what is stored, and describe a flow's triggers. They see whatever happens after this returns."""
    await call.triggers.sync()
    await call.triggers.ready(flow_id)
    return await _describe_all(call, flow_id)


async def _describe_all(call: Call, flow_id: str | None) -> list[TriggerInfo]:
    described = []
    for _, group in groupby(await call.triggers.store.all(flow_id), key=lambda trigger: trigger.flow_id):
        triggers = list(group)
        outdated = await _are_outdated(call, triggers)
        described += [await _describe(call.triggers, trigger, outdated=outdated) for trigger in triggers]
    return described


async def _are_outdated(call: Call, triggers: list[StoredTrigger]) -> bool:
    """Say whether the stored flow has other triggers than these, as it may after `foxflow run`, which arms none."""
    if (flow := await call.engine.flows.find(triggers[0].flow_id)) is None:
        return False
    return bool((await call.engine.flows.settings(flow)).get("triggers") != [each.definition for each in triggers])


async def _describe(manager: TriggerManager, trigger: StoredTrigger, *, outdated: bool) -> TriggerInfo:
    kind = next(kind for kind in SOURCES if kind in trigger.definition)
    last, queued = await manager.store.latest_firing(trigger.id), await manager.store.queued_firings(trigger.id)
    armed, error = manager.armed.get(trigger.id), trigger.error
    broken = armed is not None and armed.is_broken
    listening = armed.queue if armed and armed.queue.ready.is_set() and not broken else None
    return {
        "flow": trigger.flow_name,
        "number": trigger.number,
        "kind": kind,
        "on": trigger.definition[kind],
        "state": "disabled" if not trigger.enabled else "armed" if listening else "broken" if broken else "pending",
        "url": listening.url if listening else None,
        "next_at": timestamp(listening.next_at) if listening and listening.next_at else None,
        "queued": len(queued),
        "last_firing": {"at": timestamp(last.at), "state": last.state, "run_id": last.run_id} if last else None,
        "last_error": {**error, "at": timestamp(error["at"])} if error else None,
        "outdated": outdated,
    }
