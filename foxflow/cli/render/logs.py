"""Log entries, a line each."""

from rich.text import Text

from foxflow.cli.render.console import STYLES, brief, say, text
from foxflow.cli.render.runs import local_time
from foxflow.model.durations import format_duration
from foxflow.model.values import Object


def listing(data: Object) -> None:
    for each in data["logs"]:
        entry(each)


def entry(log: Object) -> None:
    data = log["data"]
    inner = data["envelope"]
    prefix = (text(local_time(log["meta"]["ts"], "%H:%M:%S "), "dim"), text(data["node"] or "run", "bold"), " ")
    if data["event"] == "node.progress":
        for line in text(inner["data"]["text"]).plain.splitlines():
            say(*prefix, Text("│ ", "dim"), line)
        return
    what = inner["meta"].get("state") or data["event"].partition(".")[2]
    say(*prefix, Text(what, STYLES.get(what, "cyan")), " ", _detail(data, inner))


def _detail(data: Object, inner: Object) -> Text:
    meta, notes = inner["meta"], []
    if "to" in meta:
        notes.append(f"→ {meta['to']}")
    if data["event"] == "node.started" and (data["attempt"] or 1) > 1:
        notes.append(f"attempt {data['attempt']}")
    if "delay" in meta:
        notes.append(f"in {format_duration(meta['delay'])}:")
    if inner["error"]:
        return text(" ".join([*notes, inner["error"]["code"], inner["error"]["message"]]))
    shown = "" if inner["data"] in (None, {}) or data["event"] == "node.pushed" else brief(inner["data"]).plain
    return text(" ".join([*notes, meta.get("reason") or shown]), "dim")
