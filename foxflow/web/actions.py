"""What the page's forms do. Each action calls one RPC method, and returns the URL to go to, or None to stay."""

import os
from collections.abc import Awaitable, Callable

from foxflow.model.values import Object
from foxflow.web.formatting import url
from foxflow.web.forms import form_value
from foxflow.web.link import Link
from foxflow.web.view import Query, int_param, required_param

Action = Callable[[Link, str, Query], Awaitable[str | None]]


async def start(link: Link, flow: str, form: Query) -> str:
    options = {"input": form_value(form), "concurrent": "concurrent" in form}
    return await _start_run(link, "flow.start", flow=flow, **options)


async def pause(link: Link, run_id: str, form: Query) -> None:
    await link.call("flow.pause", run=run_id)


async def resume(link: Link, run_id: str, form: Query) -> None:
    await _start_run(link, "flow.start", flow=run_id, budget=form_value(form) or None)


async def stop(link: Link, run_id: str, form: Query) -> None:
    await link.call("flow.stop", run=run_id)


async def retry(link: Link, run_id: str, form: Query) -> str:
    return await _start_run(link, "flow.retry", run=run_id)


async def fork(link: Link, run_id: str, form: Query) -> str:
    change: Object = {}
    if node := form.get("node"):
        change = {"set": {node: form_value(form)}} if form.get("choice") == "set" else {"from": [node]}
    return await _start_run(link, "flow.fork", run=run_id, **change)


async def answer(link: Link, run_id: str, form: Query) -> None:
    choice = required_param(form, "choice")
    verdict = {"data": form_value(form)} if choice == "data" else {"approve" if choice == "approve" else "reject": True}
    question = {"run": run_id, "node": required_param(form, "node"), "question": int_param(form, "question") or None}
    await link.call("flow.answer", **question, comment=form.get("comment") or None, **verdict)


async def _start_run(link: Link, method: str, **params: object) -> str:
    return url("runs", (await link.call(method, env=dict(os.environ), **params))["run_id"])


RUN_ACTIONS: dict[str, Action] = {action.__name__: action for action in (pause, resume, stop, retry, fork, answer)}
