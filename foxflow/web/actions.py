"""What the page's forms do. Each is one RPC method, and gives the URL to go to, if that is another."""

import os
from collections.abc import Awaitable, Callable

from foxflow.model.values import Object
from foxflow.web.fields import value_of
from foxflow.web.link import Link
from foxflow.web.view import Query, number, required
from foxflow.web.wording import url

Action = Callable[[Link, str, Query], Awaitable[str | None]]


async def start(link: Link, flow: str, form: Query) -> str:
    options = {"input": value_of(form), "concurrent": "concurrent" in form}
    return await _begin(link, "flow.start", flow=flow, **options)


async def pause(link: Link, run: str, form: Query) -> None:
    await link.call("flow.pause", run=run)


async def resume(link: Link, run: str, form: Query) -> None:
    await _begin(link, "flow.start", flow=run, budget=value_of(form) or None)


async def stop(link: Link, run: str, form: Query) -> None:
    await link.call("flow.stop", run=run)


async def retry(link: Link, run: str, form: Query) -> str:
    return await _begin(link, "flow.retry", run=run)


async def fork(link: Link, run: str, form: Query) -> str:
    change: Object = {}
    if node := form.get("node"):
        change = {"set": {node: value_of(form)}} if form.get("choice") == "set" else {"from": [node]}
    return await _begin(link, "flow.fork", run=run, **change)


async def answer(link: Link, run: str, form: Query) -> None:
    choice = required(form, "choice")
    verdict = {"data": value_of(form)} if choice == "data" else {"approve" if choice == "approve" else "reject": True}
    which = {"run": run, "node": required(form, "node"), "question": number(form, "question") or None}
    await link.call("flow.answer", **which, comment=form.get("comment") or None, **verdict)


async def _begin(link: Link, method: str, **params: object) -> str:
    return url("runs", (await link.call(method, env=dict(os.environ), **params))["run_id"])


ON_RUNS: dict[str, Action] = {action.__name__: action for action in (pause, resume, stop, retry, fork, answer)}
