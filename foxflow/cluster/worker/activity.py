"""An attempt as Temporal sees it: an activity that heartbeats, and can be canceled."""

import asyncio
import json

from temporalio import activity

from foxflow import __version__
from foxflow.cluster.channel import Channel
from foxflow.cluster.messages import Ended, Job, Report, Taken
from foxflow.cluster.worker.attempt import WorkerAttempt
from foxflow.cluster.worker.context import WorkerContext
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import FoxflowError, failure
from foxflow.model.settings import load

HEARTBEAT = 1.0
"""Temporal's reply to a heartbeat is how a worker learns of a stop."""


async def run_activity(worker: WorkerContext, data: bytes) -> None:
    """Run one job. A request to cancel it stops the attempt's processes, and the ending is still reported."""
    attempt_id = str(activity.info().workflow_id)
    channel = Channel(worker.client, attempt_id, worker.report_outage)
    try:
        job = load(Job, json.loads(data))
    except FoxflowError as error:
        message = f"the worker {worker.name} has foxflow {__version__}, which cannot read this attempt ({error})"
        await channel.send(Report(1, [Taken(worker.name), Ended(None, failure("ESTATE", message), {})]))
        return
    async with worker.holding(job.run_id), background_tasks(_heartbeat()):
        attempt = worker.attempts[attempt_id] = WorkerAttempt(worker, job, channel)
        serving = asyncio.create_task(attempt.serve())
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            details = activity.cancellation_details()
            is_requested = bool(details and details.cancel_requested)
            await attempt.abort(None if is_requested else failure("ELOST", "Temporal gave the attempt up"))
            await serving
            if is_requested:
                raise
        finally:
            del worker.attempts[attempt_id]


async def _heartbeat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(HEARTBEAT / 2)
