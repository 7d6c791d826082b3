"""Who may use the page: only a browser that was given the printed URL, and only from the page itself."""

from hmac import compare_digest
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class AccessControl:
    """Middleware that checks each request's host, origin and token, and adds security headers to each response."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._token = token
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._cookie = f"foxflow-{port}"  # a host's ports share their cookies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """Return the response to give in place of the application's, or None to let the request through."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse("This page answers only at the address that `foxflow ui` printed.", 403)
        is_read = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (is_read and origin is None):
            return PlainTextResponse("This page takes requests only from itself.", 403)
        if is_read and self._is_token(request.query_params.get("token", "")):
            return self._set_cookie_and_redirect(request)
        if not self._is_token(request.cookies.get(self._cookie, "")):
            return PlainTextResponse("Open the URL that `foxflow ui` printed, with its token.", 401)
        return None

    def _is_token(self, given: str) -> bool:
        return compare_digest(given.encode(errors="replace"), self._token.encode())

    def _set_cookie_and_redirect(self, request: Request) -> Response:
        """Move the token from the address bar into a cookie."""
        path = "/" + quote(request.scope["path"].lstrip("/"))  # two slashes would name another host
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response
