"""Starting a run for each of a trigger's queued firings."""

import asyncio
from contextlib import suppress

from foxflow.daemon.triggers.obstacles import describe_obstacle
from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.engine.store.triggers import Firing
from foxflow.model.concurrency import race
from foxflow.model.errors import Failure, FoxflowError, failure, logged_failure
from foxflow.model.events import RunBlocking
from foxflow.model.triggers import TRIGGER_INPUT

_FINAL_CODES = ("ESCHEMA", "ELIMIT", "EINTERNAL")
"""The refusals that may be due to the firing's own data. To wait for those to pass would hold up all later firings."""
_RETRY_DELAY = 30.0


class FiringDispatcher:
    """Calls `flow.start` for each firing in turn, and applies `overlap` to one whose run cannot start yet."""

    def __init__(self, queue: TriggerQueue) -> None:
        self.starting = asyncio.Lock()
        """Whoever cancels `serve` holds this, so that no start is cut in two."""
        self.may_start = asyncio.Event()
        """Set whenever a run may have become possible."""
        self.refusal: Failure | None = None
        """Why the first firing's run was refused, while that firing waits to be tried again."""
        self._queue = queue

    async def serve(self) -> None:
        queue = self._queue
        while True:
            change = queue.next_change()
            if not (firings := await queue.store.queued_firings(queue.trigger.id)):
                await change.wait()
                continue
            self.may_start.clear()
            queue.mark_unblocked()
            async with self.starting:
                error = await self._try_to_start(firings[0])
            earlier, self.refusal = self.refusal, None if error is None or _is_overlap(error) else error
            if self.refusal and self.refusal != earlier:
                queue.record_error(self.refusal)
            if self.refusal:
                await self._retry_later(firings[0], is_newest=len(firings) == 1)
            elif error:
                await self._apply_overlap(firings[0], is_newest=len(firings) == 1)

    async def _try_to_start(self, firing: Firing) -> Failure | None:
        """Start the firing's run, or record that it failed for good. Otherwise return why it is still queued."""
        queue, trigger = self._queue, self._queue.trigger
        if (trigger_input := await queue.store.firing_input(firing.id)) is None:
            return None
        try:
            inputs, meta = trigger.spec.inputs | {TRIGGER_INPUT: trigger_input}, {"request": firing.id}
            started = await queue.call_method(
                "flow.start", flow=trigger.flow_id, input=inputs, resume=False, meta=meta, **queue.environment
            )
        except Exception as error:
            refusal = logged_failure(error, f"starting a run for {trigger}")
            if refusal["code"] not in _FINAL_CODES:
                return refusal
            queue.finish(firing, "failed", error=refusal)
        else:
            queue.finish(firing, "started", started["run_id"])
        return None

    async def _retry_later(self, firing: Firing, *, is_newest: bool) -> None:
        """Keep a firing whose run was refused. Only `overlap: queue` keeps more than the newest."""
        if is_newest or self._queue.trigger.spec.overlap == "queue":
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_DELAY):
                    await self._wait_for_change()
        else:
            self._queue.finish(firing, "skipped")

    async def _apply_overlap(self, firing: Firing, *, is_newest: bool) -> None:
        match self._queue.trigger.spec.overlap:
            case "queue":
                self._report_pause()
                await self._wait_for_change()
            case "replace" if is_newest:
                await self._stop_oldest_run()
            case "replace":
                self._queue.finish(firing, "skipped")
            case "skip":
                self._report_pause()
                self._queue.finish(firing, "skipped")

    async def _wait_for_change(self) -> None:
        self._queue.mark_blocked()
        await race(self.may_start.wait(), self._queue.next_change().wait())

    def _report_pause(self) -> None:
        """If only paused runs are in the way, journal that, once for each pause. The flow's `on_error` follows."""
        engine, trigger = self._queue.engine, self._queue.trigger
        runs = [runner.run for runner in engine.runs.of_flow(trigger.flow_id)]
        if runs and all(run.is_resumable and not run.is_blocking for run in runs):
            error = failure("EALREADY", f"{trigger} can start no run: {describe_obstacle(runs)}")
            with suppress(FoxflowError):  # the run has met a bug, which its runner has logged, and fails it for
                engine.runs.record(runs[0], RunBlocking(error))

    async def _stop_oldest_run(self) -> None:
        for runner in self._queue.engine.runs.of_flow(self._queue.trigger.flow_id)[:1]:
            try:
                await self._queue.call_method("flow.stop", run=runner.run.id)
            except FoxflowError as error:
                if error.code not in ("ESTATE", "ENOTFOUND"):  # it ended by itself meanwhile
                    raise


def _is_overlap(error: Failure) -> bool:
    return error["code"] == "EALREADY" and "open_runs" in error["details"]
