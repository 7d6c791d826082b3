"""How two runs differ."""

from rich.text import Text

from foxflow.cli.render.nodes import provenance
from foxflow.model.values import Json, Object
from foxflow.terminal.console import duration, say, spending, state, table, text


def report(diff: Object) -> None:
    for mark, style, run in (("- ", "red", diff["a"]), ("+ ", "green", diff["b"])):
        figures = text(f"{run['run_id']}  {duration(run['duration_ms'])}  {spending(run['usage'])}", "dim")
        say(Text(mark, style), text(run["name"], "bold"), "  ", state(run["run_state"]), "  ", figures)
    say()
    table(("NODE", "DIFFERS IN", "STATE", "TIME", "COST"), map(_cells, diff["nodes"]))
    say()
    if diff["parted_at"]:
        say("The runs first part at ", text(diff["parted_at"], "bold"), ".")
    else:
        say("No node differs, other than in time and cost.")
    _section("the run's inputs", diff["inputs"])
    for node in diff["nodes"]:
        _section(node["node"], node)
    _section("the run's output", diff["output"])


def _cells(node: Object) -> tuple[Json, ...]:
    a, b = node["a"], node["b"]
    sides = [side for side in (a, b) if side]
    differs = ", ".join(node["differs"]) if a and b else "only in -" if a else "only in +"
    unlisted = f" ({node['unlisted']:,} more inside)" if node["unlisted"] else ""
    return (
        text(node["node"], "bold" if node["differs"] else "dim"),
        text(differs + unlisted, "yellow"),
        _both([state(side["state"]) for side in sides]),
        _both([text(duration(side["duration_ms"])) for side in sides]),
        _both([text(_cost(side)) for side in sides]),
    )


def _cost(side: Object) -> str:
    return spending(side["usage"]) if side["usage"] else provenance(side["source"], briefly=True)


def _both(cells: list[Text]) -> Text:
    return cells[0] if cells[0] == cells[-1] else Text(" → ").join(cell or Text("-", "dim") for cell in cells)


def _section(title: str, part: Object) -> None:
    """A change of state is in the table already."""
    changes = [change for change in part["changes"] if change["aspect"] != "state"]
    if changes:
        say("\n", text(title, "bold"))
    for change in changes:
        if change["aspect"] == "reads":
            say(f"  it reads {change['path'].removeprefix('reads.')}, which differs")
            continue
        say(f"  {change['path']}")
        for mark, style, shown in (("-", "red", change["a"]), ("+", "green", change["b"])):
            if shown is not None:
                say(text(f"    {mark} {shown}", style))
    if part["more"]:
        say(text("  … and more", "dim"))
