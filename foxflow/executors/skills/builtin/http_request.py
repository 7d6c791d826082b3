"""`http/request`: one HTTP exchange."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

import httpx2

from foxflow.executors.skills.builtin.arguments import read_arguments
from foxflow.executors.skills.builtin.limits import check_size, read_chunks
from foxflow.model.durations import format_duration, parse_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object, as_text, encode, parse, replace_surrogates
from foxflow.model.working_clock import alarm

_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_REDIRECTS = 20


@dataclass(frozen=True)
class Arguments:
    url: str
    method: str | None = None
    headers: Object = field(default_factory=dict)
    query: Object = field(default_factory=dict)
    body: str | None = None
    json: Json = None
    timeout: str | int | float = 30
    check: bool = True


def run(data: Json) -> Object:
    arguments = read_arguments(Arguments, data, main="url")
    request = _build_request(arguments)
    # Messages are stored and shown, so they leave out the parts of a URL that carry credentials.
    subject = f"{request.method} {request.url.copy_with(userinfo=b'', query=None, fragment=None)}"
    try:
        with _deadline(arguments.timeout, subject), _client() as client:
            response, content = _send(client, request, f"the response to {subject}")
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise FoxflowError("EEXEC", f"{subject} failed: {str(error) or type(error).__name__}") from None
    result = {"status": response.status_code, "headers": dict(response.headers), "body": _parse_body(response, content)}
    if arguments.check and response.status_code >= 400:
        raise FoxflowError("EEXEC", f"{subject} answered {response.status_code} {response.reason_phrase}", result)
    return result


def _client() -> httpx2.Client:
    try:
        return httpx2.Client(timeout=None)
    except (ValueError, httpx2.InvalidURL):  # its message would quote a proxy's URL
        remedy = "a proxy is an http, https, socks5 or socks5h URL, and NO_PROXY is a list of hosts"
        raise FoxflowError("EARG", f"HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY is not valid; {remedy}") from None


def _build_request(arguments: Arguments) -> httpx2.Request:
    headers = httpx2.Headers({"User-Agent": "foxflow", "Accept": "*/*"}, encoding="utf-8")
    body = arguments.body
    if arguments.json is not None:
        if body is not None:
            raise FoxflowError("EARG", "give body or json, not both")
        body, headers["Content-Type"] = replace_surrogates(encode(arguments.json)), "application/json"
    method = arguments.method or ("GET" if body is None else "POST")
    if not _TOKEN.fullmatch(method):
        raise FoxflowError("EARG", f"{method!r} is not an HTTP method")
    for name, value in arguments.headers.items():
        if not _TOKEN.fullmatch(name):
            raise FoxflowError("EARG", f"{name!r} is not a header's name")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise FoxflowError("EARG", f"leave out the header {name}, which follows from the body")
        if _CONTROL.search(text := replace_surrogates(as_text(value))):
            raise FoxflowError("EARG", f"the value of the header {name} has a line break or a control character")
        if value is not None:
            headers[name] = text.strip()
    return httpx2.Request(method, _build_url(arguments), headers=headers, content=body)


def _build_url(arguments: Arguments) -> httpx2.URL:
    query = {
        name: [as_text(each) for each in (value if isinstance(value, list) else [value])]
        for name, value in arguments.query.items()
        if value is not None
    }
    try:
        url = httpx2.URL(arguments.url.strip())
        if url.scheme not in ("http", "https") or not url.host:
            raise FoxflowError("EARG", "url should begin with http:// or https://, and name a host")
        if not 0 <= (url.port or 0) < 2**16:
            raise FoxflowError("EARG", f"url is not valid: there is no port {url.port}")
        return url.copy_merge_params(query) if query else url
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise FoxflowError("EARG", f"url is not valid: {error}") from None


def _send(client: httpx2.Client, request: httpx2.Request, what: str) -> tuple[httpx2.Response, bytearray]:
    """Send the request and follow its redirects, whose bodies httpx2 itself would read without a limit."""
    for _ in range(_MAX_REDIRECTS + 1):
        with closing(client.send(request, stream=True)) as response:
            if response.next_request is None:
                if request.method != "HEAD" and (length := response.headers.get("Content-Length", "")).isdecimal():
                    check_size(int(length), what)
                return response, read_chunks(response.iter_bytes(), what)
            request = response.next_request
    raise httpx2.TooManyRedirects(f"it was redirected more than {_MAX_REDIRECTS} times")


def _parse_body(response: httpx2.Response, content: bytearray) -> Json:
    text = content.decode("utf-8-sig", "replace")
    if response.headers.get("Content-Type", "").partition(";")[0].strip().lower().endswith(("/json", "+json")):
        # Servers put this label on empty bodies and on error pages too. Those stay text.
        with suppress(FoxflowError, ValueError):
            encode(value := parse(text, "the response"))  # refuses 1e999, which is read as infinity
            return value
    return text


@contextmanager
def _deadline(timeout: str | float, subject: str) -> Iterator[None]:
    """Limit the time of the whole exchange. httpx2 limits only each read, which a slow trickle of bytes passes."""
    try:
        seconds = parse_duration(timeout)
    except ValueError as error:
        raise FoxflowError("EARG", f"timeout: {error}") from None
    if not seconds:
        raise FoxflowError("EARG", "timeout should be more than zero")

    def expire() -> NoReturn:
        raise FoxflowError("ETIMEOUT", f"{subject} did not finish within its timeout of {format_duration(seconds)}")

    with alarm(seconds, expire):
        yield
