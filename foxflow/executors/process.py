"""Starting an attempt's processes under the keeper, and following them."""

import logging
import os
import shutil
import signal
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from foxflow.executors.keeper.launch import ATTEMPT_VARIABLES
from foxflow.executors.keeper.link import LOST
from foxflow.executors.keeper.spool import Spool
from foxflow.executors.work import Surroundings, Work
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, Settings
from foxflow.model.values import Json
from foxflow.model.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ProcessSettings(Settings):
    """The keys of every node that starts a process."""

    cwd: Annotated[str | None, Language.TEXT] = None
    env: Annotated[dict[str, str], Language.TEXT] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.env:
            if not name or "=" in name or name in ATTEMPT_VARIABLES:
                raise ValueError(f"env cannot set {name!r}")


class Exit(NamedTuple):
    code: int | None
    """Negative for a signal. None if it never started."""
    error: str | None
    stopped: bool
    lost_output: str | None

    def __str__(self) -> str:
        if self.code is not None and self.code < 0:
            return f"was killed by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"exited with status {self.code}"


def scratch_directory(workspace: Workspace, attempt_id: str) -> str:
    """An attempt's own files. They are removed once its outcome is in the journal."""
    return workspace.path("attempts", attempt_id)


def remove_scratch(workspace: Workspace, attempt_id: str) -> None:
    _remove(scratch_directory(workspace, attempt_id))


def recording_path(workspace: Workspace, run_id: str, attempt_id: str) -> str:
    return workspace.path("runs", run_id, f"{attempt_id}.cast")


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


async def stop_attempt(run: Surroundings, attempt_id: str) -> None:
    """End every process of an attempt. It can start none after this."""
    await run.keeper.insist("stop", group=run.run_id, attempt=attempt_id, grace=run.config.limits.kill_grace)


class Processes:
    """The processes of one attempt, in the order in which it asks for them."""

    def __init__(self, work: Work, settings: ProcessSettings) -> None:
        root = work.run.workspace.root
        self.work = work
        self.cwd = os.path.normpath(os.path.join(root, os.path.expanduser(settings.cwd or "")))
        self.directory = scratch_directory(work.run.workspace, work.attempt_id)
        self.env = {name: value for name, value in work.run.env.items() if name not in ATTEMPT_VARIABLES}
        self.env |= {"PWD": self.cwd, **settings.env}
        self.env |= {
            "FOXFLOW_WORKSPACE": root,
            "FOXFLOW_RUN_ID": work.run.run_id,
            "FOXFLOW_NODE_ID": work.address,
            "FOXFLOW_ATTEMPT": work.attempt_id,
        }
        self._turns = 0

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
        self, argv: Sequence[str], *, stdin: str | None, terminal: bool = False, env: Mapping[str, str] | None = None
    ) -> "Process":
        run, limits = self.work.run, self.work.run.config.limits
        await run.committed()
        process = Process(self.work, self._turns, argv[0], os.path.join(self.directory, str(self._turns)))
        self._turns += 1
        recording = {"path": recording_path(run.workspace, run.run_id, self.work.attempt_id)}
        description = {
            "argv": argv,
            "cwd": self.cwd,
            "env": {**self.env, **(env or {})},
            "stdin": stdin,
            "spool": process.spool_path,
            "spool_limit": process.spool_limit,
            "recording": {**recording, "limit": limits.recording_size} if terminal else None,
        }
        run.keeper.tell("start", **process.identity(), process=description)
        return process


class Process:
    def __init__(self, work: Work, turn: int, program: str, spool_path: str) -> None:
        self.work = work
        self.turn = turn
        self.program = program
        self.spool_path = spool_path
        self.spool_limit = 2 * work.run.config.limits.value_size
        """The first half of a spool is never dropped, and has to hold a whole result."""
        self.sizes: dict[str, int] = {}
        self.exit: Exit | None = None

    def identity(self) -> dict[str, Json]:
        """How the keeper knows it. Raises ELOST if that keeper is gone."""
        if not self.work.run.keeper.holds(self.work.keeper_instance):
            raise FoxflowError("ELOST", LOST)
        return {"group": self.work.run.run_id, "attempt": self.work.attempt_id, "turn": self.turn}

    async def wait(self, *, for_output: bool = False, timeout: float | None = None) -> bool:
        """Wait for the exit or the timeout, and also for new output if asked. Says whether there is new output."""
        seen = sum(self.sizes.values())
        beyond = seen if for_output else None
        news = await self.work.run.keeper.ask("watch", **self.identity(), beyond=beyond, timeout=timeout)
        self.sizes, self.exit = news["sizes"], news["exit"] and Exit(**news["exit"])
        return sum(self.sizes.values()) > seen

    async def type_line(self, key: str, line: str) -> int:
        """Type into its terminal, once for each key. Gives the offset at which what follows will appear."""
        offset: int = await self.work.run.keeper.ask("type_line", **self.identity(), key=key, line=line)
        return offset

    def spool(self, stream: str) -> Spool:
        return Spool(f"{self.spool_path}.{stream}", self.spool_limit)

    def text(self, stream: str, start: int = 0) -> str:
        """What it has printed from an offset on, or, from a negative one, the end of it."""
        size = self.sizes.get(stream, 0)
        return self.spool(stream).read(max(size + start, 0) if start < 0 else start, size).decode("utf-8", "replace")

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
