"""`flow.pause` and `flow.stop`."""

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_open_runs, flow_state
from foxflow.model.errors import FoxflowError, failure
from foxflow.model.events import Event, EventType
from foxflow.model.values import Object


async def pause(call: Call, params: OfRun) -> Object:
    runners = await find_open_runs(call.engine, params.run, "pause")
    running = [runner for runner in runners if runner.run.state == "running" and not runner.run.halt]
    if not running:
        raise FoxflowError("ESTATE", f"{params.run!r} is already paused or stopping; `foxflow flow start` resumes it")
    for runner in running:
        runner.record(Event(EventType.RUN_PAUSED))
    flow_id, run_ids = running[0].run.plan.flow_id, [runner.run.id for runner in running]
    return {"id": flow_id, "state": await flow_state(call.engine, flow_id), "run_ids": run_ids}


async def stop(call: Call, params: OfRun) -> Object:
    runners = await find_open_runs(call.engine, params.run, "stop")
    for runner in runners:
        if not runner.run.halt:
            runner.record(Event(EventType.RUN_STOPPING, error=failure("ECANCELED", "the run was stopped")))
    return {"id": runners[0].run.plan.flow_id, "run_ids": [runner.run.id for runner in runners]}


async def then_wait(call: Call, params: OfRun, stopping: Object) -> Object:
    """A run ends only once all of its processes are gone."""
    for run_id in stopping["run_ids"]:
        if runner := call.engine.runners.get(run_id):
            await runner.finished.wait()
    return {**stopping, "state": await flow_state(call.engine, stopping["id"])}
