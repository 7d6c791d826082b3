"""A status's nodes as rows, and its gates: what `flow status` and the live tree have in common."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from foxflow.cli.render import changes
from foxflow.terminal.console import STYLES, brief, duration, say, state, text

if TYPE_CHECKING:
    from foxflow.protocol.inspection import FlowStatus, NodeRow, OpenQuestion, SourceCount, SourceInfo, UndoneNode

_COUNTED = ("running", "waiting", "errored", "skipped", "canceled")
_NOTABLE_SILENCE = 10


class Row(NamedTuple):
    """A node, an item or a round at its place in the tree."""

    node: NodeRow
    name: str
    above: tuple[str, ...] = ()
    """The addresses of the rows that it stands under."""
    in_item: bool = False
    """It is an item of a fan-out, or a part of one."""

    @property
    def title(self) -> Text:
        return Text("  " * len(self.above)) + brief(self.name, 200)


def rows(nodes: list[NodeRow]) -> Iterator[Row]:
    """Yield each node, followed by those of its sub-flow and by the active items of its fan-out."""
    for node in nodes:
        yield from _with_children(Row(node, node["label"]))


def _with_children(row: Row) -> Iterator[Row]:
    yield row
    above = (*row.above, row.node["address"])
    for node in row.node.get("nodes", ()):
        yield from _with_children(Row(node, node["label"], above, row.in_item))
    for item in row.node.get("active", ()):
        yield from _with_children(Row(item, item["address"].rpartition("/")[2], above, in_item=True))


def note(node: NodeRow, age: float = 0) -> Text:
    """Return a node's progress and its latest message. `age` is the seconds since the status was taken."""
    places = (_branch_name(node), _worker(node), _source(node))
    parts = (_counts(node), _round(node), _silence(node, age), _resumption(node), *places, _latest_message(node))
    return Text("  ").join(part for part in parts if part)


def provenance(source: SourceInfo | SourceCount | None, *, briefly: bool = False) -> str:
    """Say where a result came from, if not from the node's own work."""
    if source is None:
        return ""
    verb = {"set": "set", "cache": "cached", "mock": "replayed" if "run_id" in source else "mocked"}
    how = verb.get(source["by"], "reused")
    return how if briefly or "run_id" not in source else f"{how} from {source.get('run_id')}"


def _source(node: NodeRow) -> Text:
    """Say where its result came from or, for a fan-out, a loop or a sub-flow, count the sources inside it."""
    if "source" in node:
        return Text(provenance(node["source"]), "blue")
    counted = (f"{each['count']:,} {provenance(each, briefly=True)}" for each in node.get("sources", ()))
    return Text(", ".join(counted), "blue")


def _silence(node: NodeRow, age: float) -> Text:
    if node["kind"] != "agent" or (silent_ms := node.get("silent_ms")) is None:
        return Text()
    seconds = int(silent_ms / 1000 + age)
    return Text(f"silent for {duration(seconds * 1000)}", "yellow") if seconds >= _NOTABLE_SILENCE else Text()


def _resumption(node: NodeRow) -> Text:
    if "resumes_at" not in node:
        return Text()
    at = datetime.fromisoformat(node["resumes_at"]).astimezone()
    return Text(f"until {at:%H:%M:%S}" if at.date() == date.today() else f"until {at:%Y-%m-%d %H:%M}", "yellow")


def _branch_name(node: NodeRow) -> Text:
    branch = node["worktree"]["branch"] if "worktree" in node else None
    return brief(f"on {branch}", 200, "blue") if branch else Text()


def _worker(node: NodeRow) -> Text:
    return brief(f"at {node['worker']}", 200, "blue") if node.get("worker") else Text()


def _counts(node: NodeRow) -> Text:
    if not (items := node.get("items")):
        return Text()
    others = (Text(f"{items.get(name):,} {name}", STYLES.get(name, "dim")) for name in _COUNTED if items.get(name))
    return Text(", ").join([Text(f"{items['completed']:,}/{items['total']:,} done"), *others])


def _round(node: NodeRow) -> Text:
    if "round" not in node:
        return Text()
    return Text(f"round {node['round']}" + (f"/{node['max']}" if node["max"] else ""))


def _latest_message(node: NodeRow) -> Text:
    if error := node["error"]:
        return brief(f"{error['code']} {error['message']}", 200, "red" if node["state"] == "errored" else "dim")
    return brief(node["reason"] or node.get("latest") or "", 200, "dim")


def outcome(run: FlowStatus) -> Text:
    """Return a run's state, with how much is undone. One that has completed with something undone is not green."""
    name, undone = run["run_state"] or run["flow_state"], run["undone"]
    counts = [f"{undone.get(key):,} {key}" for key in ("failed", "skipped", "canceled") if undone.get(key)]
    if not counts:
        return state(name)
    return Text.assemble((name, "yellow") if name == "completed" else state(name), (f" ({', '.join(counts)})", "red"))


def undone_lines(run: FlowStatus, most: int) -> list[Text]:
    """Return a line for each of the first things that are undone and have no row, and one for the rest."""
    undone, in_rows = run["undone"], {row.node["address"] for row in rows(run["nodes"])}
    hidden = [node for node in undone["nodes"] if node["node"] not in in_rows]
    lines = [undone_line(node) for node in hidden[:most]]
    if more := undone["failed"] + undone["skipped"] + undone["canceled"] - len(undone["nodes"]) + len(hidden[most:]):
        lines.append(Text(f"… {more:,} more; `foxflow flow status {run['run_id']} --failed` lists them all", "dim"))
    return lines


def undone_line(node: UndoneNode) -> Text:
    error = node["error"]
    why = f"{error['code']} {error['message']}" if error else node["reason"] or ""
    return Text("  ").join([brief(node["node"], 200, "bold"), state(node["state"]), brief(why, 200)])


def gate_question(gate: OpenQuestion) -> Text:
    """Return what a gate asks, with the preview of its data and the files that it approves."""
    asked = Text.assemble(("? ", "bold yellow"), text(gate["node"], "bold"), ": ", text(gate["prompt"].rstrip()))
    preview = text(gate["preview"]).plain.splitlines()
    files = (Text.assemble("  ", line) for line in changes.gate_summary(gate.get("changes")))
    return Text("\n").join([asked, *(Text.assemble(("  │ ", "dim"), line) for line in preview), *files])


def announce_gate(run_id: str, gate: OpenQuestion) -> None:
    """Print what a gate asks, and the command that answers it."""
    which = ["--question", str(gate["question"])] if "question" in gate else []
    command = shlex.join(["foxflow", "flow", "answer", run_id, "--node", gate["node"], *which])
    say(gate_question(gate))
    if "changes" in gate:
        say(f"  {changes.command(run_id, gate['node'])}", Text("  # shows the diff", "dim"))
    if gate["schema"] is None:
        say(f"  {command} --approve", Text("  # or --reject", "dim"))
    else:
        say(Text("  schema: ", "dim"), brief(gate["schema"], 400, "dim"))
        say(f"  {command} --data JSON", Text("  # or --reject", "dim"))
