"""One run. `inside` opens a fan-out, a loop or a sub-flow, and `node` shows one instance beside it."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json
from foxflow.web.link import Link
from foxflow.web.rendering import TEMPLATES
from foxflow.web.timeline import axis_of, critical_path
from foxflow.web.tones import next_silence
from foxflow.web.view import Query, View, number, required
from foxflow.web.wording import url

_PAGE = 200


async def graph(link: Link, query: Query) -> View:
    return await view_of(link, query, "graph")


async def timeline(link: Link, query: Query) -> View:
    view, now = await view_of(link, query, "timeline"), time.time()
    run = view.names["run"]
    axis = axis_of(run["nodes"], now)
    view.names.update(axis=axis, critical=critical_path(run["nodes"], run["edges"], now), now=now)
    if any(node["started_at"] and not node["ended_at"] for node in run["nodes"]):
        outgrown = axis.start + axis.span
        return replace(view, stale_at=min(view.stale_at or outgrown, outgrown))
    return view


async def cost(link: Link, query: Query) -> View:
    view = await view_of(link, query, "cost")
    view.names["bill"] = await link.call("flow.cost", run=view.names["run"]["run_id"])
    return view


async def terminal(link: Link, query: Query) -> View:
    address = required(query, "node")
    view = await view_of(link, query, "terminal")
    node = view.names["node"]
    attempts = [each for each in node["history"] if query.get("attempt") in (None, each["id"])]
    if not (node["has_terminal"] and attempts):
        raise FoxflowError("ENOTFOUND", f"node {address!r} has no such terminal")
    at = number(query, "at") if "at" in query else None
    where = {"run": node["run_id"], "node": node["address"], "attempt": attempts[-1]["id"]}
    replays = attempts[-1]["ended_at"] and not (await link.call("flow.screen", **where))["headless"]
    view.names.update(attempt=attempts[-1], replays=replays, at=at if replays else None, play=query.get("play"))
    return view


async def panel(link: Link, query: Query, tab: str) -> str:
    """The chosen node's panel alone, so that choosing one does not draw the graph again."""
    node = await _chosen(link, query, query["run"])
    return TEMPLATES.get_template("panel.html").render(node=node, tab=tab, here=_here(query, query["run"], tab))


async def view_of(link: Link, query: Query, tab: str) -> View:
    """What every page of a run has."""
    inside, offset = query.get("inside"), number(query, "offset")
    run = await link.call("flow.outline", run=query["run"], inside=inside, offset=offset, limit=_PAGE)
    run_id = run["run_id"]
    node = await _chosen(link, query, run_id)
    names = {
        "run": run,
        "node": node,
        "tab": tab,
        "inside": inside,
        "offset": offset,
        "page_size": _PAGE,
        "here": _here(query, run_id, tab),
    }
    changed = None if run["ended_at"] else partial(link.call, "flow.status", run=run_id, after=run["seq"])
    title = f"{run['name']}: {'waiting for you' if run['gates'] else run['run_state']}"
    return View(f"{tab}.html", title, names, changed, next_silence([*run["nodes"], *filter(None, [node])]))


async def _chosen(link: Link, query: Query, run: str) -> Json:
    return await link.call("flow.node", run=run, node=query["node"]) if "node" in query else None


def _here(query: Query, run: str, tab: str) -> Callable[..., str]:
    """This view's URL, with changes."""
    path = ("runs", run) if tab == "graph" else ("runs", run, tab)
    return partial(url, *path, inside=query.get("inside"), offset=number(query, "offset") or None)
