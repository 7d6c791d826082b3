"""Putting what a worker reports where a local attempt's would be. After a crash it comes again, and adds nothing."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from foxflow.engine.scheduler.state import Attempt
from foxflow.executors.cluster.messages import Asking, Cast, Entry, Kept, Progress, Pushed, Spending, Taken
from foxflow.executors.keeper.spool import Spool
from foxflow.executors.process import KEPT_FILES, recording_path
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError
from foxflow.model.events import Event, Kind


class Scribe:
    def __init__(self, attempt: Attempt, work: Work, record: Callable[[Event], None]) -> None:
        self._attempt = attempt
        self._work = work
        self._record = record
        self._progress = 0
        self._cast = 0
        self._noted: str | None = None

    async def write(self, entry: Entry) -> None:
        ledger, self._noted = self._work.ledger, None
        match entry:
            case Taken(worker) if self._attempt.is_queued:
                self._record(self._attempt.event(Kind.ATTEMPT_TAKEN, worker=worker))
            case Progress(progress):
                self._progress += 1
                if self._progress > (ledger.cursor or {}).get("relayed", 0):
                    ledger.report(progress, {"relayed": self._progress})
            case Spending(turn, agent, model, usage):
                ledger.spend(turn, agent, model, usage)
            case Pushed(value):
                # It is refused if the attempt is being stopped, or a person has pushed. The ending has the value too.
                with suppress(FoxflowError):
                    await ledger.push(value)
            case Asking(key):
                ledger.withdraw(key)
            case Cast(lines):
                self._extend_recording(lines.encode())
            case Kept(file, text):
                path = Path(KEPT_FILES[file](self._work.run.workspace, self._attempt.id))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")

    def note(self, text: str) -> None:
        """Log something of the daemon's own, once for as long as it holds."""
        if text != self._noted:
            self._noted = text
            self._work.ledger.report({"type": "notice", "text": text}, self._work.ledger.cursor)

    def _extend_recording(self, data: bytes) -> None:
        run = self._work.run
        path = recording_path(run.workspace, run.run_id, self._attempt.id)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with closing(Spool(path, run.config.limits.recording_size)) as recording:
            recording.size = recording.measure()
            recording.write(data[max(recording.size - self._cast, 0) :])
        self._cast += len(data)
