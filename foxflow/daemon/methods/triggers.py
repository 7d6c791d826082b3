"""The methods on triggers and events."""

from functools import partial
from itertools import groupby

from ulid import ULID

from foxflow.daemon.method import Call, handles, handles_after
from foxflow.daemon.triggers.manager import ArmedTrigger, TriggerManager
from foxflow.daemon.triggers.obstacles import describe_obstacle, needs_person
from foxflow.daemon.triggers.registry import SOURCES
from foxflow.engine.scheduler.state import Run
from foxflow.engine.store.triggers import Firing, StoredTrigger
from foxflow.executors.kind import PlanContext
from foxflow.model.envelope import timestamp
from foxflow.model.flow import FlowSettings
from foxflow.model.settings import load
from foxflow.model.values import Object
from foxflow.protocol import methods
from foxflow.protocol.fields import Env, Umask
from foxflow.protocol.triggers import (
    EmitParams,
    Emitted,
    EnableParams,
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
async def enable(call: Call, params: EnableParams, flow: FlowTriggers) -> FlowTriggers:
    """Arm what has been enabled. The caller's environment is taken only if the flow's triggers have none."""
    env = None if call.triggers.environments.is_held(flow["id"]) else params.env
    return {**flow, "triggers": await arm(call, flow["id"], env, params.umask)}


@handles_after(methods.TRIGGER_DISABLE, partial(_set_enabled, enabled=False))
async def disable(call: Call, params: TriggerParams, flow: FlowTriggers) -> FlowTriggers:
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


async def arm(call: Call, flow_id: str, env: Env = None, umask: Umask = None) -> list[TriggerInfo]:
    """Arm what is stored, and describe a flow's triggers. They see whatever happens after this returns."""
    await call.triggers.sync(None if env is None else {flow_id: {"env": env, "umask": umask}})
    await call.triggers.ready(flow_id)
    return await _describe_all(call, flow_id)


async def _describe_all(call: Call, flow_id: str | None) -> list[TriggerInfo]:
    described = []
    for _, group in groupby(await call.triggers.store.all(flow_id), key=lambda trigger: trigger.flow_id):
        triggers = list(group)
        if (flow := await call.engine.flows.find(triggers[0].flow_id)) is None:
            continue
        settings = await call.engine.flows.settings(flow)
        outdated = settings.get("triggers") != [each.definition for each in triggers]  # as after `foxflow run`
        in_the_way = _runs_in_the_way(call, flow.id, settings)
        described += [await _describe(call.triggers, each, in_the_way, outdated=outdated) for each in triggers]
    return described


def _runs_in_the_way(call: Call, flow_id: str, settings: Object) -> list[Run]:
    """Return a flow's open runs, if they leave no room for another."""
    runs = [runner.run for runner in call.engine.runs.of_flow(flow_id)]
    return runs if runs and len(runs) >= load(FlowSettings, settings).concurrency else []


def _why_blocked(armed: ArmedTrigger, in_the_way: list[Run], last: Firing | None) -> str | None:
    """Say why a trigger starts no run. One that will end by itself counts only once a firing has met it."""
    if refusal := armed.dispatcher.refusal:
        return f"its run was refused, and is tried again: {refusal['message']}"
    if armed.is_broken or not in_the_way or (overlap := armed.queue.trigger.spec.overlap) == "replace":
        return None
    if all(map(needs_person, in_the_way)) or (last and last.state in ("skipped", "queued")):
        return f"firings are {'skipped' if overlap == 'skip' else 'queued'}: {describe_obstacle(in_the_way)}"
    return None


async def _describe(
    manager: TriggerManager, trigger: StoredTrigger, in_the_way: list[Run], *, outdated: bool
) -> TriggerInfo:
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
        "blocked": _why_blocked(armed, in_the_way, last) if armed else None,
        "environment": "applied" if manager.environments.is_held(trigger.flow_id) else "daemon",
        "outdated": outdated,
    }
