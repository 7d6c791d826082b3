"""A stored flow: the form that starts it, its graph and its runs."""

from functools import partial

from foxflow.web.link import Link
from foxflow.web.view import Query, View


async def page(link: Link, query: Query) -> View:
    overview = await link.call("flow.overview", flow=query["flow"])
    flow = await link.call("flow.show", flow=query["flow"])
    names = {
        "flow": flow,
        "overview": overview,
        "nodes": [{"address": node["label"], "kind": node["kind"], "state": "idle"} for node in flow["nodes"]],
        "edges": [edge | {"state": "pending"} for edge in flow["edges"]],
    }
    changed = partial(link.call, "flow.overview", flow=flow["id"], after=overview["version"])
    return View("flow.html", flow["name"], names, changed)
