"""A run as a tree that fits the terminal: one line for each node that there is room for."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from rich.text import Text

from foxflow.cli.render.nodes import Row, note, outcome, rows, undone_lines
from foxflow.terminal.console import STYLES, brief, duration, out, spending, state

if TYPE_CHECKING:
    from foxflow.protocol.inspection import FlowStatus, NodeRow

_MARKS = {"running": "●", "waiting": "◔", "completed": "✓", "errored": "✗", "skipped": "-", "canceled": "■"}
_URGENCY = {"running": 0, "waiting": 0, "errored": 1}
_BAR = 16
_MOST_UNDONE = 10


def final(status: FlowStatus) -> None:
    """Print the tree of a run that has ended, in place of the live one."""
    out.print(Text("\n").join(lines(status, 0, out.width, max(out.height - 3, 3))))
    for line in undone_lines(status, _MOST_UNDONE):
        out.print(line, soft_wrap=True)


def lines(status: FlowStatus, age: float, width: int, height: int) -> list[Text]:
    """Return at most `height` lines, none wider than `width`. `age` is the seconds since the status was taken."""
    every = list(rows(status["nodes"]))
    shown = every if len(every) < height else _most_important(every, height - 2)
    column = min(max((row.title.cell_len for row in shown), default=0), max(width // 3, 8))
    drawn = [_heading(status), *(_line(row, _mark(row.node, status), age, column) for row in shown)]
    if len(shown) < len(every):
        drawn.append(_rest(every, shown))
    for line in drawn:
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
    return drawn[: max(height, 0)]


def _most_important(every: list[Row], room: int) -> list[Row]:
    """Choose the rows to show, each with those that it stands under.

    What is at work comes first, then what has failed, then fan-outs' items, then the neighbours.
    """
    states = [row.node["state"] for row in every]
    front = next((place for place, name in enumerate(states) if _URGENCY.get(name) == 0), len(every))

    def rank(place: int) -> tuple[int, bool, int, int]:
        row = every[place]
        urgency = _URGENCY.get(states[place], 2)
        return max(urgency, row.in_item), row.in_item, len(row.above), abs(place - front)

    chosen: set[str] = set()
    for place in sorted(range(len(every)), key=rank):
        wanted = {*every[place].above, every[place].node["address"]} - chosen
        if len(chosen) + len(wanted) <= room:
            chosen |= wanted
        if len(chosen) >= room:
            break
    return [row for row in every if row.node["address"] in chosen]


def _heading(status: FlowStatus) -> Text:
    parts = (
        brief(status["name"], style="bold"),
        outcome(status),
        brief(status["reason"] or "", style="yellow"),
        Text(status["run_id"] or "", "dim"),
        Text(spending(status["usage"]), "dim"),
    )
    return Text("  ").join(part for part in parts if part)


def _mark(node: NodeRow, status: FlowStatus) -> Text:
    """Return the sign of a node's state: `!` if it completed with items undone, `?` if it holds a question."""
    if node["state"] == "completed" and (items := node.get("items")) and items["completed"] < items["total"]:
        return Text("! ", "yellow")
    inside = (f"{node['address']}.", f"{node['address']}/")
    asks = node["state"] == "waiting" and any(f"{gate['node']}/".startswith(inside) for gate in status["gates"])
    return Text(f"{'?' if asks else _MARKS.get(node['state'], '·')} ", STYLES.get(node["state"], "dim"))


def _line(row: Row, mark: Text, age: float, column: int) -> Text:
    node, title = row.node, row.title
    title.truncate(column, overflow="ellipsis", pad=True)
    name = state(node["state"])
    name.align("left", len("completed"))
    return Text.assemble(mark, title, "  ", name, f" {_time(node, age):>7}  ", _bar(node), note(node, age))


def _time(node: NodeRow, age: float) -> str:
    """Return a node's time. A running one's is in whole seconds, so that a quiet run is not drawn at every frame."""
    if node["duration_ms"] is None or node["state"] not in ("running", "waiting"):
        return duration(node["duration_ms"])
    seconds = int(node["duration_ms"] / 1000 + age)
    return duration(seconds * 1000) if seconds else "0s"


def _bar(node: NodeRow) -> Text:
    items = node.get("items")
    if not items or not items["total"]:
        return Text()
    good = _BAR * items["completed"] // items["total"]
    ended = _BAR * (items["completed"] + items["errored"]) // items["total"]
    return Text.assemble(("█" * good, "green"), ("█" * (ended - good), "red"), ("░" * (_BAR - ended), "dim"), " ")


def _rest(every: list[Row], shown: list[Row]) -> Text:
    hidden = Counter(row.node["state"] for row in every) - Counter(row.node["state"] for row in shown)
    counts = ", ".join(f"{count:,} {name}" for name, count in hidden.items())
    return Text(f"… {hidden.total():,} more: {counts}", "dim")
