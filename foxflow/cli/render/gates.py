"""What a gate asks, and the command that answers it."""

import shlex

from rich.text import Text

from foxflow.model.values import Object
from foxflow.terminal.console import brief, say, text


def question(gate: Object) -> Text:
    asked = Text.assemble(("? ", "bold yellow"), text(gate["node"], "bold"), ": ", text(gate["prompt"].rstrip()))
    preview = text(gate["preview"]).plain.splitlines()
    return Text("\n").join([asked, *(Text.assemble(("  │ ", "dim"), line) for line in preview)])


def announce(run_id: str, gate: Object) -> None:
    which = ["--question", str(gate["question"])] if "question" in gate else []
    command = shlex.join(["foxflow", "flow", "answer", run_id, "--node", gate["node"], *which])
    say(question(gate))
    if gate["schema"] is None:
        say(f"  {command} --approve", Text("  # or --reject", "dim"))
    else:
        say(Text("  schema: ", "dim"), brief(gate["schema"], 400, "dim"))
        say(f"  {command} --data JSON", Text("  # or --reject", "dim"))
