"""The rules of how a run proceeds, as one pass over a graph whose every outcome is known beforehand.

This imports nothing of foxflow. Errors are reduced to their codes.
"""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Node:
    label: str
    join: str = "all"
    allow_failure: bool = False
    when: str | None = None
    """One of true, false and fail, as is an edge's `condition`."""
    input: bool = False
    failures: int = 0
    """How many attempts fail before one succeeds."""
    hangs: bool = False
    max_attempts: int = 1
    lane: str = "process"
    style: str = "exits"
    """How its result comes: it "exits" with it, "pushes" it, is "external", or is an "approved" or "rejected" gate."""
    cost: int = 0
    """The tokens that each attempt spends."""
    budget: int | None = None
    cache: str | None = None
    """What looking for its result finds: a "miss", a "hit" or an "error"."""


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    trigger: str = "ok"
    condition: str | None = None
    transform: str | None = None
    """Either wrap or fail."""


class End(NamedTuple):
    state: str
    value: object = None
    """The result, or the error's code."""
    attempts: int = 0


class Fate(NamedTuple):
    """Of an edge: "delivered", "failed", "dead", or "crashed", which is dead because of an unhandled failure."""

    what: str
    value: object = None


def predict(nodes, links, inputs, arrival):
    """Each node's `End`, the unhandled failures, and the output. `nodes` are in an order that respects the edges.

    `arrival(link)` orders the edges into a `join: any` node, which is all that timing may decide.
    """
    ends, fates, unhandled = {}, {}, set()
    for node in nodes:
        joined = _join(node, {link: fates[link] for link in links if link.target == node.label}, inputs, arrival)
        end = ends[node.label] = _run(node, joined)
        own = {link: _evaluate(link, node, end) for link in links if link.source == node.label}
        caught = any(link.trigger == "error" and fate and fate.what == "delivered" for link, fate in own.items())
        if end.state == "errored" and not (caught or node.allow_failure):
            unhandled.add(node.label)
        untriggered = Fate("crashed" if node.label in unhandled or joined.what == "crashed" else "dead")
        fates |= {link: fate or untriggered for link, fate in own.items()}
    last = {label: end for label, end in ends.items() if all(link.source != label for link in links)}
    if len(last) == 1:
        return ends, unhandled, _offered(*last.values())
    return ends, unhandled, {label: end.value for label, end in last.items() if end.state == "completed"}


def _join(node, incoming, inputs, arrival):
    """Rules 1, 3 and 4."""
    if not incoming:
        return Fate("delivered", inputs)
    live = [link for link, fate in incoming.items() if fate.what in ("delivered", "failed")]
    if live and (node.join == "any" or len(incoming) == 1):
        return incoming[min(live, key=arrival)]
    for what in ("failed", "crashed"):
        if any(fate.what == what for fate in incoming.values()):
            return Fate(what)
    return Fate("delivered", {link.source: incoming[link].value for link in live}) if live else Fate("dead")


def _run(node, joined):
    if joined.what in ("dead", "crashed"):
        return End("skipped")
    if joined.what == "failed" or node.when == "fail":
        return End("errored", "EPARSE")
    if node.when == "false":
        return End("skipped")
    if node.cache in ("hit", "error"):
        return End("completed", [node.label, "cached"]) if node.cache == "hit" else End("errored", "EAGENT")
    end = _work(node, ["input", joined.value] if node.input else joined.value)
    if node.budget is not None and node.cost * end.attempts > node.budget:
        return End("errored", "ELIMIT", node.budget // node.cost + 1)
    return end


def _work(node, data):
    if node.style in ("approved", "rejected"):
        return End("completed", data, 1) if node.style == "approved" else End("errored", "EPOLICY", 1)
    if node.style == "external":
        return End("completed", [node.label, "from outside"], 1)
    if node.hangs or node.failures >= node.max_attempts:
        return End("errored", "ETIMEOUT" if node.hangs else "EEXEC", node.max_attempts)
    return End("completed", [node.label, data], node.failures + 1)


def hooks_due(nodes, ends):
    """Each hook that a run which is not refused calls for, with its node."""
    due = [("before_run", None), ("after_run", None)]
    for node in nodes:
        end = ends[node.label]
        due += [("after_node", node.label)] * (node.lane == "process" and end.attempts > 0)
        due += [("on_gate", node.label)] * (node.style in ("approved", "rejected") and end.attempts > 0)
        due += [("on_error", node.label)] * (end.state == "errored")
    return due


def _evaluate(link, source, end):
    """Rules 2 and 5. None if the trigger does not match."""
    ok = end.state == "completed" or (end.state == "errored" and source.allow_failure)
    if not {"ok": ok, "error": end.state == "errored", "always": True}[link.trigger]:
        return None
    if link.condition == "false":
        return Fate("dead")
    if "fail" in (link.condition, link.transform):
        return Fate("failed")
    return Fate("delivered", ["wrap", _offered(end)] if link.transform else _offered(end))


def _offered(end):
    return {"error": end.value} if end.state == "errored" else end.value
