"""Starting an attempt's processes under the keeper, and following them."""

import logging
import math
import os
import shutil
import signal
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from foxflow.executors.context import AttemptContext, RunContext
from foxflow.executors.markers import AGENT_MARKERS
from foxflow.git.command import CHECKOUT_VARIABLES
from foxflow.keeper.client import LOST
from foxflow.keeper.launch import ATTEMPT_VARIABLES
from foxflow.model.attempt import AttemptId, run_id_of
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, Settings
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace
from foxflow.terminal.spool import Spool
from foxflow.terminal.text import plain_text

log = logging.getLogger(__name__)

_PIPED_CHARACTERS = 1024
_TAIL_BYTES = 4096
_NOT_INHERITED = frozenset({*CHECKOUT_VARIABLES, *ATTEMPT_VARIABLES, *AGENT_MARKERS})


@dataclass(frozen=True, kw_only=True)
class ProcessSettings(Settings):
    """The keys of every node that starts a process."""

    cwd: Annotated[str | None, Language.TEXT] = None
    env: Annotated[dict[str, str], Language.TEXT] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.env:
            if not name or "=" in name or name in ATTEMPT_VARIABLES:
                raise ValueError(f"env cannot set {name!r}")


class WakeFifo(NamedTuple):
    """A FIFO that a process can write to, and what is done when it does."""

    path: str
    answer: Callable[[], Awaitable[None]]


class Exit(NamedTuple):
    code: int | None
    """Negative for a signal. None if it never started."""
    error: str | None
    stopped: bool
    dismissed: bool
    lost_output: str | None

    def __str__(self) -> str:
        if self.code is not None and self.code < 0:
            return f"was killed by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"exited with status {self.code}"


def scratch_path(workspace: Workspace, attempt_id: AttemptId, *parts: str) -> str:
    """Among an attempt's own files, which are removed once its outcome is in the journal."""
    return workspace.path("attempts", attempt_id, *parts)


def remove_scratch(workspace: Workspace, attempt_id: AttemptId) -> None:
    _remove(scratch_path(workspace, attempt_id))


def recording_path(workspace: Workspace, run_id: str, attempt_id: AttemptId) -> str:
    return workspace.path("runs", run_id, f"{attempt_id}.cast")


def transcript_path(workspace: Workspace, attempt_id: AttemptId) -> str:
    return workspace.path("runs", run_id_of(attempt_id), f"{attempt_id}.md")


def prompt_path(workspace: Workspace, attempt_id: AttemptId) -> str:
    return workspace.path("runs", run_id_of(attempt_id), f"{attempt_id}.prompt")


KEPT_FILES: dict[Literal["prompt", "transcript"], Callable[[Workspace, AttemptId], str]] = {
    "prompt": prompt_path,
    "transcript": transcript_path,
}


def recorded_runs(workspace: Workspace) -> list[str]:
    return os.listdir(runs) if os.path.isdir(runs := workspace.path("runs")) else []


def remove_recordings(workspace: Workspace, run_ids: Iterable[str]) -> None:
    for run_id in run_ids:
        _remove(workspace.path("runs", run_id))


def _remove(directory: str) -> None:
    """What cannot be removed is only a waste of space, and must not fail the work that is done with it."""
    try:
        shutil.rmtree(directory)
    except FileNotFoundError:
        return
    except OSError as error:
        log.warning("could not remove %s: %s", directory, error)


async def stop_attempt(run_context: RunContext, attempt_id: AttemptId) -> None:
    """End every process of an attempt. It can start none after this."""
    await run_context.keeper.call_with_retry(
        "stop", group=run_context.run_id, attempt=attempt_id, grace=run_context.config.limits.kill_grace
    )


def release_attempt(run_context: RunContext, attempt_id: AttemptId) -> None:
    """Forget an attempt whose outcome is safe."""
    run_context.keeper.notify("release", group=run_context.run_id, attempt=attempt_id)
    remove_scratch(run_context.workspace, attempt_id)


class Processes:
    """The processes of one attempt, in the order in which it asks for them."""

    def __init__(self, context: AttemptContext, settings: ProcessSettings) -> None:
        root = context.run.workspace.root
        self.context = context
        self.cwd = context.root
        if settings.cwd:
            self.cwd = os.path.normpath(os.path.join(context.root, os.path.expanduser(settings.cwd)))
        self.env = {name: value for name, value in context.run.env.items() if name not in _NOT_INHERITED}
        self.env |= {"PWD": self.cwd, **settings.env}
        self.env |= {
            "FOXFLOW_WORKSPACE": root,
            "FOXFLOW_RUN_ID": context.run.run_id,
            "FOXFLOW_NODE_ID": context.address,
            "FOXFLOW_ATTEMPT": context.attempt_id,
        }
        context.run.mask.learn(settings.env)
        self.turns = context.turns_taken
        self._latest: Process | None = None

    @property
    def directory(self) -> str:
        return scratch_path(self.context.run.workspace, self.context.attempt_id)

    def file(self, name: str, text: str) -> str:
        """Write a file for the attempt. One that is there from before a crash is left alone: it may be in use."""
        path = os.path.join(self.directory, name)
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.part", "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
                file.write(text)
            os.replace(f"{path}.part", path)
        return path

    async def start(
        self,
        argv: Sequence[str],
        *,
        stdin: str | None = None,
        text: str | None = None,
        terminal: bool = False,
        env: Mapping[str, str] | None = None,
        bell: WakeFifo | None = None,
    ) -> "Process":
        """Its input is the file `stdin`, or `text`. A short text fits in a pipe, which saves making a file."""
        run = self.context.run
        if text is not None and len(text) > _PIPED_CHARACTERS:
            stdin, text = self.file(f"stdin-{self.turns}", text), None
        await run.committed()
        process = self._latest = Process(self.context, self.turns, argv[0], bell)
        self.turns += 1
        description = {
            "argv": argv,
            "cwd": self.cwd,
            "env": {**self.env, **(env or {})},
            "stdin": stdin,
            "text": text,
            "spool": process.spool_path,
            "spool_limit": process.spool_limit,
            "recording": self._recording() if terminal else None,
            "bell": bell and bell.path,
        }
        run.keeper.notify("start", **process.identity(), process=description)
        return process

    async def dismiss_latest(self) -> None:
        if self._latest:
            await self._latest.dismiss()

    def _recording(self) -> Object:
        run = self.context.run
        path = recording_path(run.workspace, run.run_id, self.context.attempt_id)
        return {"path": path, "limit": run.config.limits.recording_size, "secrets": run.mask.spellings}


class Process:
    def __init__(self, context: AttemptContext, turn: int, program: str, bell: WakeFifo | None) -> None:
        self.context = context
        self.turn = turn
        self.program = program
        self.spool_path = scratch_path(context.run.workspace, context.attempt_id, str(turn))
        self.spool_limit = 2 * context.run.config.limits.value_size
        """The first half of a spool is never dropped, and has to hold a whole result."""
        self.sizes: dict[str, int] = {}
        self.exit: Exit | None = None
        self.idle_timeout: float | None = None
        self.notices = 0
        self._bell = bell
        self._rings = 0
        self._silence = 0.0

    def identity(self) -> dict[str, Json]:
        """How the keeper knows it. Raises ELOST if that keeper is gone."""
        if not self.context.run.keeper.holds(self.context.keeper_instance):
            raise FoxflowError("ELOST", LOST)
        return {"group": self.context.run.run_id, "attempt": self.context.attempt_id, "turn": self.turn}

    async def wait(self, *, for_output: bool = False, timeout: float | None = None) -> bool:
        """Wait for the exit or the timeout, and also for new output if asked. Says whether there is new output."""
        seen = sum(self.sizes.values())
        while True:
            left = math.inf if self.idle_timeout is None else self.idle_timeout - self._silence
            patience = min(left, math.inf if timeout is None else timeout)
            beyond = seen + self._rings if for_output else None
            rang = await self._watch(beyond, None if patience == math.inf else patience)
            printed = sum(self.sizes.values()) > seen
            if self.exit or printed or not (rang or patience == left):
                return printed

    async def _watch(self, beyond: int | None, timeout: float | None) -> bool:
        """Says whether the bell rang."""
        news = await self.context.run.keeper.call("watch", **self.identity(), beyond=beyond, timeout=timeout)
        is_all_read = news["sizes"] == self.sizes  # what a new daemon has yet to read may explain the silence
        self.sizes, self.exit, self._silence = news["sizes"], news["exit"] and Exit(**news["exit"]), news["silence"]
        if self.context.log.has_pushed:  # it has nothing more to say, and `exit_grace` bounds its stay
            self.idle_timeout = None
        if is_all_read and not self.exit and self.idle_timeout is not None and self._silence >= self.idle_timeout:
            message = f"it printed nothing for {format_duration(self.idle_timeout)}; its `idle_timeout` sets this limit"
            raise FoxflowError(
                "ETIMEOUT", message, {"terminal": plain_text(self.text("terminal", -_TAIL_BYTES)).strip()}
            )
        rang, self._rings = news["rings"] > self._rings, news["rings"]
        if rang and self._bell:
            await self._bell.answer()
        return bool(rang)

    async def dismiss(self) -> None:
        """End it, with whatever it started. The attempt can go on to another process."""
        await self.context.run.keeper.call(
            "dismiss", **self.identity(), grace=self.context.run.config.limits.kill_grace
        )

    async def type_line(self, key: str, line: str) -> int:
        """Type into its terminal, once for each key. Gives the offset at which what follows will appear."""
        offset: int = await self.context.run.keeper.call("type_line", **self.identity(), key=key, line=line)
        return offset

    def spool(self, stream: str) -> Spool:
        return Spool(f"{self.spool_path}.{stream}", self.spool_limit)

    def text(self, stream: str, start: int = 0) -> str:
        """What it has printed from an offset on, or, from a negative one, the end of it."""
        if not (size := self.sizes.get(stream, 0)):
            return ""
        text = self.spool(stream).read(max(size + start, 0) if start < 0 else start, size).decode("utf-8", "replace")
        return "…" + text.lstrip("\ufffd") if -size < start < 0 else text

    def ran(self, **details: Json) -> Exit:
        """Its exit, if it started and then ended of its own accord. `details` go into the error if it was stopped."""
        assert self.exit
        if self.exit.error:
            raise FoxflowError("EEXEC", f"could not start {self.program!r}: {self.exit.error}")
        if self.exit.stopped:
            raise FoxflowError("ECANCELED", "stopped", {"exit_code": self.exit.code, **details})
        if self.exit.lost_output:
            raise FoxflowError("EIO", f"could not keep the output of {self.program!r}: {self.exit.lost_output}")
        return self.exit
