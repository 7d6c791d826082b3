"""What `RUN --node N` means to the methods that show a terminal or type into one."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import find_instance
from foxflow.engine.engine import Engine
from foxflow.engine.scheduler.state import Attempt, Instance, Layer, Run
from foxflow.executors.process import recording_path
from foxflow.model.attempt import AttemptId
from foxflow.model.errors import FoxflowError
from foxflow.model.events import EventType
from foxflow.model.values import Json, Object
from foxflow.terminal.spool import Spool
from foxflow.terminal.text import format_progress
from foxflow.transforms.wire import EvaluatorJob

_SCREEN_AT = "foxflow.terminal.screen:screen_at"
_RENDERING_SECONDS = 60.0
_VIEWERS_PROTOCOL = 2


@dataclass(frozen=True)
class OfTerminal(OfRun):
    node: str
    attempt: str | None = None
    """Keeps a viewer with the attempt that it joined, when the node goes on to another."""


class Terminal:
    """One attempt's. Everything that it shows comes from the recording and the journal."""

    def __init__(self, engine: Engine, run: Run, address: str, attempt_id: str) -> None:
        self.engine = engine
        self.run = run
        self.attempt_id = attempt_id
        self.identity = {"run_id": run.id, "node": address, "attempt": attempt_id}
        self.headless = False
        """As far as `transcript` has read."""
        self.seq = 0
        self._limit = int(run.plan.config.limits.recording_size)
        self.recording = Spool(recording_path(engine.workspace, run.id, AttemptId(attempt_id)), self._limit)

    @property
    def live(self) -> Attempt | None:
        return self.run.attempts.get(self.attempt_id)

    async def transcript(self) -> AsyncIterator[str]:
        """The paragraphs that have been added since the last call."""
        if self.seq >= self.run.seq:
            return
        async for event in self.engine.journal.events(self.run.id, self.seq):
            self.seq = event.seq
            if event.kind is EventType.NODE_PROGRESS and event.facts["attempt_id"] == self.attempt_id:
                if event.value["type"] == "agent":
                    self.headless = event.value["headless"]
                if self.headless:
                    yield format_progress(event.value)

    async def screen(self, end: int) -> Object:
        arguments, memory = (self.recording.path, self._limit, end), int(self.run.plan.config.limits.transform_memory)
        job = EvaluatorJob(
            _SCREEN_AT, arguments, "drawing the screen", _RENDERING_SECONDS, "the time for a screen", memory
        )
        screen: Object = await self.engine.pool.run(job)
        return screen

    async def ask_keeper(self, op: str, **args: Json) -> Json:
        if self.live and self.live.is_remote:
            raise FoxflowError(
                "ESTATE", f"the agent of node {self.identity['node']!r} is on a worker, and takes no keys"
            )
        if self.engine.keeper.protocol < _VIEWERS_PROTOCOL:
            raise FoxflowError("ESTATE", "an older foxflow started this agent; `foxflow flow screen` shows its screen")
        return await self.engine.keeper.call(op, group=self.run.id, attempt=self.attempt_id, **args)

    def require_live(self) -> None:
        if not self.live:
            node = self.identity["node"]
            remedy = f"`foxflow flow screen {self.run.id} --node {node}` shows its last screen"
            raise FoxflowError("ESTATE", f"the agent of node {node!r} has ended; {remedy}")


async def find_terminal(engine: Engine, params: OfTerminal) -> Terminal:
    run = await engine.state(await find_run(engine, params.run))
    instance = _worker(run, params.node, exact=params.attempt is not None)
    subject = f"node {instance.address!r}"
    if params.attempt is not None and not _is_attempt_of(run, params.attempt):
        raise FoxflowError("ENOTFOUND", f"the run has no attempt {params.attempt!r}")
    terminal = Terminal(engine, run, instance.address, params.attempt or instance.attempt_id or "")
    if terminal.recording.measure() or (terminal.live and instance.step.traits.converses):
        return terminal
    if instance.step.traits.converses:
        raise FoxflowError("ESTATE", f"{subject} is {instance.state}, and has not started an agent")
    remedy = f"`foxflow flow logs {run.id} --node {instance.address}` shows what it did"
    raise FoxflowError("ESTATE", f"{subject} has no terminal: only an agent that foxflow starts has one; {remedy}")


def _worker(run: Run, name: str, *, exact: bool) -> Instance:
    """A loop stands for its latest round."""
    instance = find_instance(run, name, exact=exact)
    while instance.members and (instance.layer is Layer.ROUNDS or len(instance.members) == 1):
        instance = instance.members[-1]
    if instance.members:
        example = instance.members[0].address
        raise FoxflowError("EARG", f"node {instance.address!r} has several items; name one, as in {example!r}")
    return instance


def _is_attempt_of(run: Run, attempt_id: str) -> bool:
    """It becomes part of a path."""
    run_id, _, number = attempt_id.rpartition("-")
    return run_id == run.id and number.isalnum()
