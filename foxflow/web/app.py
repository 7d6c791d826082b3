"""The routes. A page's URL gives its HTML, or to an `EventSource` the changes to that HTML."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import as_text, replace_surrogates
from foxflow.model.workspace import Workspace
from foxflow.web import actions
from foxflow.web.events import EventStream
from foxflow.web.link import Link
from foxflow.web.pages import compare, flow, home, run
from foxflow.web.rendering import TEMPLATES
from foxflow.web.terminal import show_terminal
from foxflow.web.view import Page, Query, View, follow

_LARGEST_FORM = 2**22
_STATUSES = {"ENOTFOUND": 404, "EALREADY": 409, "ESTATE": 409, "EIO": 503, "EINTERNAL": 500}

PAGES: dict[str, Page] = {
    "/": home.page,
    "/flows/{flow}": flow.page,
    "/runs/{run}": run.graph,
    "/runs/{run}/timeline": run.timeline,
    "/runs/{run}/cost": run.cost,
    "/runs/{run}/terminal": run.terminal,
    "/runs/{run}/compare": compare.page,
}


def application(workspace: Workspace, closing: asyncio.Event) -> Starlette:
    site = _Site(Link(workspace), closing)
    return Starlette(
        routes=[
            *(Route(path, partial(site.show, page)) for path, page in PAGES.items()),
            Route("/runs/{run}/panel", partial(site.panel, "graph")),
            Route("/runs/{run}/timeline/panel", partial(site.panel, "timeline")),
            Route("/runs/{run}/screen", site.screen),
            Route("/runs/{run}/result", site.result),
            Route("/flows/{subject}/start", partial(site.act, actions.start), methods=["POST"]),
            *(
                Route(f"/runs/{{subject}}/{name}", partial(site.act, action), methods=["POST"])
                for name, action in actions.ON_RUNS.items()
            ),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            Route("/{path:path}", partial(site.show, _nowhere)),
        ]
    )


class _Site:
    def __init__(self, link: Link, closing: asyncio.Event) -> None:
        self._link = link
        self._closing = closing

    async def show(self, page: Page, request: Request) -> Response:
        look = partial(page, self._link, _query(request))
        if request.headers.get("accept") == "text/event-stream":
            version = request.headers.get("last-event-id") or request.query_params.get("version")
            return EventStream(partial(follow, look, version), self._closing)
        return await self._or_error_page(lambda: self._document(look))

    async def panel(self, tab: str, request: Request) -> Response:
        async def alone() -> Response:
            return HTMLResponse(replace_surrogates(await run.panel(self._link, _query(request), tab)))

        return await self._or_error_page(alone)

    async def screen(self, request: Request) -> Response:
        return EventStream(partial(show_terminal, self._link, _query(request)), self._closing)

    async def result(self, request: Request) -> Response:
        async def whole() -> Response:
            query = _query(request)
            value = await self._link.call("flow.result", run=query["run"], node=query.get("node"))
            return PlainTextResponse(replace_surrogates(as_text(value)))

        return await self._or_error_page(whole)

    async def act(self, action: actions.Action, request: Request) -> Response:
        try:
            location = await action(self._link, request.path_params["subject"], await _form(request))
        except Exception as error:
            failure = as_failure(error)
            return JSONResponse({"error": replace_surrogates(failure["message"])}, _STATUSES.get(failure["code"], 400))
        return JSONResponse({"location": location})

    async def _or_error_page(self, respond: Callable[[], Awaitable[Response]]) -> Response:
        try:
            return await respond()
        except Exception as error:
            failure = as_failure(error)
        view = View("error.html", failure["code"], {"error": failure})
        return await self._html(view, _STATUSES.get(failure["code"], 400))

    async def _document(self, look: Callable[[], Awaitable[View]]) -> Response:
        return await self._html(await look(), 200)

    async def _html(self, view: View, status: int) -> Response:
        names = {"view": view, "rendering": await view.rendered(), "workspace": Path(self._link.workspace.root).name}
        return HTMLResponse(replace_surrogates(TEMPLATES.get_template("document.html").render(names)), status)


async def _nowhere(link: Link, query: Query) -> View:
    raise FoxflowError("ENOTFOUND", "there is no such page")


def _query(request: Request) -> Query:
    return {**request.query_params, **request.path_params}


async def _form(request: Request) -> Query:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_FORM:
            raise FoxflowError("ELIMIT", "a form holds up to 4 MiB; the command line takes more, as @FILE")
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
