"""One attempt on a worker, from the job to the last report."""

import asyncio
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from temporalio import activity

from foxflow import __version__
from foxflow.executors.cluster.channel import Channel
from foxflow.executors.cluster.connection import VARIABLES
from foxflow.executors.cluster.messages import Ended, Job, Kept, Report, Taken, ensure_fits, packed
from foxflow.executors.keeper.spool import Spool
from foxflow.executors.performing import perform
from foxflow.executors.process import KEPT_FILES, recording_path, release_attempt, stop_attempt, transcript_path
from foxflow.executors.work import Surroundings, Work
from foxflow.model.durations import format_duration
from foxflow.model.errors import Failure, FoxflowError, explain, failure
from foxflow.model.secrets import Mask
from foxflow.model.settings import load
from foxflow.model.tasks import beside
from foxflow.model.values import ending
from foxflow.transforms.evaluator import Evaluator
from foxflow.worker.checkout import Checkout
from foxflow.worker.ledger import RelayLedger
from foxflow.worker.reporter import Reporter
from foxflow.worker.station import Station
from foxflow.worker.tail import Tail

log = logging.getLogger(__name__)

HEARTBEAT = 1.0
"""Temporal's reply to a heartbeat is how a worker learns of a stop."""
_KEPT_CHARACTERS = 100_000


async def carry_out(station: Station, data: bytes) -> None:
    """The activity. A request to cancel it stops the attempt's processes, and the ending is still reported."""
    attempt_id = str(activity.info().workflow_id)
    channel = Channel(station.client, attempt_id, lambda fault: station.say(f"{fault}; trying again"))
    try:
        job = load(Job, json.loads(data))
    except FoxflowError as error:
        message = f"the worker {station.name} has foxflow {__version__}, which cannot read this attempt ({error})"
        await channel.send(Report(1, [Taken(station.name), Ended(None, failure("ESTATE", message), {})]))
        return
    async with station.holding(job.run_id), beside(_beat()):
        duty = station.duties[attempt_id] = Duty(station, job, channel)
        serving = asyncio.create_task(duty.serve())
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            details = activity.cancellation_details()
            is_requested = bool(details and details.cancel_requested)
            await duty.abort(None if is_requested else failure("ELOST", "Temporal gave the attempt up"))
            await serving
            if is_requested:
                raise
        finally:
            del station.duties[attempt_id]


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(HEARTBEAT / 2)


class Duty:
    def __init__(self, station: Station, job: Job, channel: Channel) -> None:
        self.job = job
        self._station = station
        self._run = run = _surroundings(station, job)
        recording = Spool(recording_path(run.workspace, job.run_id, job.attempt_id), job.config.limits.recording_size)
        self._reporter = Reporter(channel, Tail(recording).take)
        self.ledger = RelayLedger(job, run, self._reporter, channel)
        names = job.names | {"env": run.env} if "env" in job.names else job.names
        place = (job.attempt_id, station.keeper.instance, job.address, run.workspace.root)
        self._work = Work(run, self.ledger, *place, job.data, job.policy, names, job.reads)
        self._checkout = job.code and Checkout(job.code, self._work)
        self._aborted: Failure | None = None

    async def abort(self, reason: Failure | None) -> None:
        self._aborted = reason
        await stop_attempt(self._run, self.job.attempt_id)

    async def serve(self) -> None:
        station, began, subject = self._station, time.monotonic(), f"{self.job.address} of {self.job.run_id}"
        try:
            await self._reporter.deliver(Taken(station.name))
            station.say(f"{subject} started")
            async with beside(self._reporter.serve(), self.ledger.dismiss_lingerers()):
                ended = await self._with_code(await self._outcome())
                await self._reporter.deliver(*self._kept(), self._sendable(ended))
            how = f"failed with {ended.error['code']}" if ended.error else "completed"
            station.say(f"{subject} {how} after {format_duration(round(time.monotonic() - began, 1))}")
        except FoxflowError as error:
            await self.abort(None)
            station.say(f"{subject} was given up: {error.message}")
        finally:
            await self._tidy()

    async def _outcome(self) -> Ended:
        job, value, error = self.job, None, None
        try:
            if job.session:
                path = Path(transcript_path(self._run.workspace, job.session.attempt))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(job.transcript, "utf-8")
            value = await perform(
                job.kind, job.settings, await self._checkout.enter() if self._checkout else self._work
            )
        except Exception as cause:
            if not isinstance(cause, FoxflowError | OSError):
                log.exception("an attempt failed")
            error = self._aborted or explain(cause)
        await stop_attempt(self._run, job.attempt_id)
        if self.ledger.pushed and not (error and job.traits.verifies):
            value, error = self.ledger.pushed.value, None
        return Ended(value, error, self._work.facts)

    async def _with_code(self, ended: Ended) -> Ended:
        try:
            return replace(ended, commit=await self._checkout.hand_back()) if self._checkout else ended
        except FoxflowError as error:
            details = {"result": ended.value, "error": ended.error}
            return replace(ended, value=None, error=failure(error.code, error.message, **details))

    def _sendable(self, ended: Ended) -> Ended:
        ended = replace(ended, error=ended.error and self._run.mask.failure(ended.error))
        try:
            ensure_fits(len(packed(ended)), "the result", self.job.config)
        except FoxflowError as error:
            return replace(ended, value=None, error=ended.error | {"details": {}} if ended.error else error.failure)
        return ended

    def _kept(self) -> Iterator[Kept]:
        for file, path_of in KEPT_FILES.items():
            with suppress(FileNotFoundError):  # only an agent has them
                text = Path(path_of(self._run.workspace, self.job.attempt_id)).read_text("utf-8")
                yield Kept(file, ending(text, _KEPT_CHARACTERS))

    async def _tidy(self) -> None:
        release_attempt(self._run, self.job.attempt_id)
        try:
            if self._checkout:
                await self._checkout.remove()
        except FoxflowError as error:
            self._station.say(f"could not remove the checkout of {self.job.attempt_id}: {error.message}")


def _surroundings(station: Station, job: Job) -> Surroundings:
    """The worker's own credentials for Temporal would let an attempt run commands on every other worker."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(VARIABLES)}
    mask, workspace = Mask(job.secrets), station.workspace
    mask.learn(os.environ)
    evaluator = Evaluator(station.pool, job.config.limits)
    return Surroundings(
        job.run_id, workspace, workspace.root, job.config, evaluator, station.keeper, _committed, mask, env, _no_hub
    )


async def _committed() -> None:
    """The attempt's cause was on the daemon's disk before it was sent."""


def _no_hub(*_: object) -> NoReturn:
    raise AssertionError("only nodes that start a process are sent to a worker")
