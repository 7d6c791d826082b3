import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from foxflow.model.errors import FoxflowError

JSON = {"Content-Type": "application/json; charset=utf-8"}
PAGES = {
    "/text": (200, {"Content-Type": "text/plain"}, b"[1]"),
    "/mislabelled": (200, JSON, b"<html>"),
    "/moved": (302, {"Location": "/text"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/missing": (404, JSON, b'{"why": "gone"}'),
    "/huge": (200, {"Content-Length": "999999999999"}, b""),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        echo = {"method": self.command, "path": self.path, "headers": dict(self.headers), "body": body}
        status, headers, content = PAGES.get(self.path.partition("?")[0], (200, JSON, json.dumps(echo).encode()))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content)
            while self.path == "/endless":
                self.wfile.write(b" " * 4096)
            if self.path == "/stalled":
                self.rfile.read()

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


def test_json_goes_both_ways(skills, site):
    data = {"url": f"{site}/?a=1", "query": {"b": [True, "x&y"]}, "headers": {"X-N": 7}, "json": {"c": "é"}}
    reply = skills.run("http/request", data)
    assert (reply["status"], reply["headers"]["content-type"]) == (200, JSON["Content-Type"])
    sent = reply["body"]
    assert (sent["method"], sent["path"], sent["body"]) == ("POST", "/?a=1&b=true&b=x%26y", '{"c":"é"}')
    assert (sent["headers"]["X-N"], sent["headers"]["Content-Type"]) == ("7", "application/json")


@pytest.mark.parametrize(("page", "body"), [("/moved", "[1]"), ("/mislabelled", "<html>")])
def test_other_bodies_are_text(skills, site, page, body):
    assert skills.run("http/request", site + page)["body"] == body


def test_a_failing_status_is_an_error_unless_unchecked(skills, site):
    error = skills.refusal("http/request", f"{site}/missing?token=secret")
    assert (error.code, error.message) == ("EEXEC", f"GET {site}/missing answered 404 Not Found")
    assert error.details["body"] == {"why": "gone"}
    assert skills.run("http/request", {"url": f"{site}/missing", "check": False})["status"] == 404


@pytest.mark.parametrize(
    ("page", "more", "code", "cause"),
    [
        ("/huge", {}, "ELIMIT", "limits.value_size"),
        ("/endless", {}, "ELIMIT", "limits.value_size"),
        ("/stalled", {"timeout": "100ms"}, "ETIMEOUT", "100ms"),
        ("/loop", {}, "EEXEC", "redirected"),
        ("/", {"headers": {"A": "1\r\nB: 2"}}, "EARG", "line break"),
        ("/", {"headers": {"A: 1\r\nB": "2"}}, "EARG", "header's name"),
        ("/", {"headers": {"Content-Length": 1}, "body": "long"}, "EARG", "Content-Length"),
        ("/", {"method": "GET /"}, "EARG", "method"),
        ("/", {"body": "", "json": 1}, "EARG", "not both"),
        ("/", {"url": "file:///nothing"}, "EARG", "http://"),
    ],
)
def test_refusals(skills, site, page, more, code, cause):
    error = skills.refusal("http/request", {"url": site + page} | more)
    assert error.code == code
    assert cause in error.message


def test_a_port_where_nothing_listens(skills):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert skills.refusal("http/request", f"http://127.0.0.1:{reserved.getsockname()[1]}").code == "EEXEC"


def test_a_host_in_no_proxy_is_reached_past_a_socks_proxy(skills, site):
    proxies = {"ALL_PROXY": site.replace("http", "socks5"), "NO_PROXY": "example.invalid,127.0.0.1"}
    assert skills.run("http/request", f"{site}/text", **proxies)["body"] == "[1]"
    with pytest.raises(FoxflowError, match="ALL_PROXY or NO_PROXY is not valid"):
        skills.run("http/request", site, ALL_PROXY=site.replace("http", "gopher"))
