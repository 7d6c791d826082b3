"""What a run has spent."""

from foxflow.model.values import Json, Object
from foxflow.terminal.console import price, say, spending, state, table, text, tokens

_LEGEND = {
    "estimated": "~ marks an estimate from list prices, where the agent reported tokens and no cost.",
    "unknown": "Where the cost is unknown, the agent reported none and no list price applies.",
}


def report(cost: Object) -> None:
    say(text(cost["name"], "bold"), "  ", state(cost["run_state"]), "  ", text(cost["run_id"], "dim"), "\n")
    if cost["nodes"]:
        table(("NODE", "INPUT", "OUTPUT", "COST", "SAVED"), map(_node, cost["nodes"]))
        say()
    if cost["models"]:
        rows = ((m["agent"] or "unknown", m["model"] or "unknown", *_figures(m["usage"])) for m in cost["models"])
        table(("AGENT", "MODEL", "INPUT", "OUTPUT", "COST"), rows)
        say()
    say(text("Total   ", "bold"), spending(cost["total"]) or "nothing")
    if budget := cost["budget"]:
        say(text("Budget  ", "bold"), _limits(budget))
    if saved := spending(cost["saved"]):
        say(text("Saved   ", "bold"), f"{saved}, by reuse")
    pricings = {node[key]["pricing"] for node in cost["nodes"] for key in ("usage", "saved")}
    for pricing in sorted(pricings & _LEGEND.keys()):
        say(text(_LEGEND[pricing], "dim"))


def _node(node: Object) -> tuple[Json, ...]:
    saved = f"{spending(node['saved'])} ({node['reused']:,} reused)" if node["reused"] else ""
    return node["node"], *_figures(node["usage"]), text(saved, "green")


def _figures(usage: Object) -> tuple[str, str, str]:
    if not tokens(usage):
        return "", "", price(usage) if spending(usage) else ""
    return f"{usage['input_tokens']:,}", f"{usage['output_tokens']:,}", price(usage)


def _limits(budget: Object) -> str:
    forms = {"usd": "${:g}", "tokens": "{:,} tokens"}
    return " or ".join(form.format(budget[key]) for key, form in forms.items() if budget[key] is not None)
