"""A reader's place in a run's log, which holds across pages and across the daemon's restarts."""

from collections.abc import Iterator

from foxflow.client.blocking import result_of
from foxflow.model.values import Object
from foxflow.sdk.conversion import as_json
from foxflow.sdk.records import LogEntry, entry_of


class LogCursor:
    def __init__(self, run: str, node: str | None, since: int, *, follow: bool) -> None:
        self._params: Object = as_json({"run": run, "node": node, "since": since, "follow": follow}, "the arguments")
        self.more = True

    def params(self) -> Object:
        return self._params

    def entries(self, message: Object) -> Iterator[LogEntry]:
        """Those of a notification or a reply. The first pins the run, so that a flow's next run is not mixed in."""
        if "id" in message:
            page = result_of(message)
            self.more, entries = page["more"], page["logs"]
        else:
            entries = [message["params"]]
        for entry in map(entry_of, entries):
            self._params.update(run=entry.run_id, since=entry.seq)
            yield entry
