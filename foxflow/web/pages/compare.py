"""Two runs, node by node. `to` names the other."""

from foxflow.web.link import Link
from foxflow.web.pages.run import view_of
from foxflow.web.view import Query, View

_MOST_CHOICES = 50


async def page(link: Link, query: Query) -> View:
    """Without `to`, it is the run that this one came from, else the one before it."""
    view = await view_of(link, query, "compare")
    run = view.names["run"]
    runs = (await link.call("flow.runs", flow=run["flow_id"], limit=_MOST_CHOICES))["runs"]
    others = [each for each in runs if each["run_id"] != run["run_id"]]
    earlier = (each["run_id"] for each in others if each["run_id"] < run["run_id"])
    other = query.get("to") or run["fork_of"] or run["retry_of"] or next(earlier, None)
    diff = await link.call("flow.diff", a=other, b=run["run_id"]) if other else None
    view.names.update(others=others, other=other, diff=diff)
    return view
