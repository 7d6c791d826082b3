"""A status's nodes as rows: what `flow status` and the live tree have in common."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from foxflow.model.values import Object
from foxflow.terminal.console import STYLES, brief, duration

_COUNTED = ("running", "waiting", "errored", "skipped", "canceled")
_NOTABLE_SILENCE = 10


class Row(NamedTuple):
    node: Object
    name: str
    above: tuple[str, ...] = ()
    """The addresses of the rows that it stands under."""
    in_item: bool = False
    """It is an item of a fan-out, or a part of one."""

    @property
    def title(self) -> Text:
        return Text("  " * len(self.above)) + brief(self.name, 200)


def rows(nodes: list[Object]) -> Iterator[Row]:
    """Each node, followed by those of its sub-flow and by the active items of its fan-out."""
    for node in nodes:
        yield from _branch(Row(node, node["label"]))


def _branch(row: Row) -> Iterator[Row]:
    yield row
    above = (*row.above, row.node["address"])
    for node in row.node.get("nodes", ()):
        yield from _branch(Row(node, node["label"], above, row.in_item))
    for item in row.node.get("active", ()):
        yield from _branch(Row(item, item["address"].rpartition("/")[2], above, in_item=True))


def note(node: Object, age: float = 0) -> Text:
    """How far it has come, and the last thing that there is to say of it. `age` is the status's, in seconds."""
    places = (_branch_name(node), _worker(node), _source(node))
    parts = (_counts(node), _round(node), _silence(node, age), *places, _remark(node))
    return Text("  ").join(part for part in parts if part)


def provenance(source: Object | None, *, briefly: bool = False) -> str:
    """Where a result came from, if not from the node's own work."""
    if source is None:
        return ""
    verb = {"set": "set", "cache": "cached", "mock": "replayed" if "run_id" in source else "mocked"}
    how = verb.get(source["by"], "reused")
    return how if briefly or "run_id" not in source else f"{how} from {source['run_id']}"


def _source(node: Object) -> Text:
    """A fan-out, a loop or a sub-flow counts the sources of what is inside it."""
    if "source" in node:
        return Text(provenance(node["source"]), "blue")
    counted = (f"{each['count']:,} {provenance(each, briefly=True)}" for each in node.get("sources", ()))
    return Text(", ".join(counted), "blue")


def _silence(node: Object, age: float) -> Text:
    if node["kind"] != "agent" or node.get("silent_ms") is None:
        return Text()
    seconds = int(node["silent_ms"] / 1000 + age)
    return Text(f"silent for {duration(seconds * 1000)}", "yellow") if seconds >= _NOTABLE_SILENCE else Text()


def _branch_name(node: Object) -> Text:
    branch = node.get("worktree", {}).get("branch")
    return brief(f"on {branch}", 200, "blue") if branch else Text()


def _worker(node: Object) -> Text:
    return brief(f"at {node['worker']}", 200, "blue") if node.get("worker") else Text()


def _counts(node: Object) -> Text:
    if not (items := node.get("items")):
        return Text()
    others = (Text(f"{items[state]:,} {state}", STYLES.get(state, "dim")) for state in _COUNTED if items[state])
    return Text(", ").join([Text(f"{items['completed']:,}/{items['total']:,} done"), *others])


def _round(node: Object) -> Text:
    if "round" not in node:
        return Text()
    return Text(f"round {node['round']}" + (f"/{node['max']}" if node["max"] else ""))


def _remark(node: Object) -> Text:
    if error := node["error"]:
        return brief(f"{error['code']} {error['message']}", 200, "red" if node["state"] == "errored" else "dim")
    return brief(node["reason"] or node.get("latest") or "", 200, "dim")
