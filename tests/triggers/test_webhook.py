import hmac
import json
import os
import re
import signal
import socket
import struct
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

import httpx2

from foxflow.daemon.triggers.webhook.handler import RateLimiter
from tests.triggers.rig import TOKEN, hook, post
from tests.workbench import PATIENCE, command, eventually, held_until

HEAD = f"POST /hooks/in HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n".encode()


def connected(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE)


def raw(url, request):
    with connected(url) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline().split()[1:2]


def test_it_is_off_until_configured_and_says_why(rig):
    def fault(triggers):
        return triggers[0]["state"], triggers[0]["last_error"]["message"].partition(";")[0]

    assert fault(rig.apply(hook())) == ("broken", "the webhook listener is off")
    rig.configure_webhooks()
    [armed] = rig.call("trigger.enable", flow="f")["triggers"]
    assert (armed["state"], urlsplit(armed["url"]).hostname) == ("armed", "127.0.0.1")
    assert fault(rig.apply(hook(), name="g")) == ("broken", "the flow 'f' has a webhook of this name")
    unset = hook("other", token_env="UNSET")
    assert fault(rig.apply(unset, name="g")) == ("broken", "the trigger's environment has no UNSET")
    rig.call("flow.delete", flow="f")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", urlsplit(armed["url"]).port))


def test_a_request_is_data_and_runs_once(rig):
    rig.configure_webhooks()
    signed = {"webhook": "signed", "signature_env": "HOOK_SECRET", "wait": 100}
    bearer, github = (each["url"] for each in rig.apply(hook(wait=100), signed, inputs={"n": {"default": 1}}))
    body = {"text": "{{ env.HOOK_SECRET }} $(id)", "n": 2}
    answers = [post(f"{bearer}?a=1", {"Idempotency-Key": "k"}, json=body) for _ in range(2)]
    assert [each.status_code for each in answers] == [200, 200]
    output = answers[1].json()["data"]["output"]
    assert (output["n"], output["trigger"]["body"], output["trigger"]["query"]) == (1, body, {"a": "1"})
    assert TOKEN not in answers[0].text

    headers = {"X-Hub-Signature-256": "sha256=" + hmac.new(TOKEN.encode(), b"hi", "sha256").hexdigest()}
    assert post(github, headers | {"X-GitHub-Delivery": "d"}, content=b"ho").status_code == 401
    assert post(github, content=b"hi").status_code == 401
    for _ in range(2):
        assert post(github, headers | {"X-GitHub-Delivery": "d"}, content=b"hi").status_code == 200
    assert [each["trigger"]["body"] for each in rig.outputs(2)] == [body, "hi"]

    cause = {"type": "object", "properties": {"body": {"const": "ok"}}}
    url = rig.apply(hook(wait=100), nodes={"fail": command("exit 3")}, inputs={"trigger": cause})[0]["url"]
    assert [post(url, content=text).status_code for text in ("ok", "no")] == [500, 422]
    assert rig.triggers()[0]["last_error"]["code"] == "ESCHEMA"


def test_bad_requests_start_nothing(rig):
    rig.configure_webhooks(body_size=1000, per_minute=2)
    url, as_json = rig.apply(hook())[0]["url"], {"Content-Type": "application/json"}
    answers = [
        (401, post(url, token="wrong")),
        (404, post(f"{url}x")),
        (405, httpx2.head(url, trust_env=False, verify=False)),
        (413, post(url, content=b"x" * 2**20)),
        (413, post(url, content=iter([b"x" * 600] * 2))),
        (400, post(url, as_json, content=b"{")),
        (400, post(url, as_json, content=b"[" * 300 + b"]" * 300)),
    ]
    assert [answer.status_code for _, answer in answers] == [status for status, _ in answers]
    eventually(lambda: post(url, as_json, content=b"{").status_code == 429)
    assert raw(url, b"nonsense\r\n\r\n") == [b"400"]
    assert raw(url, b"POST /hooks/in HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer \xff\r\n\r\n") == [b"401"]
    assert rig.runs() == []


def test_slow_and_many_clients_are_turned_away(rig):
    rig.configure_webhooks(read_timeout=0.05)
    assert raw(rig.apply(hook())[0]["url"], b"POST /hooks/in HTTP/1.1\r\n") == [b"408"]
    rig.apply()
    rig.configure_webhooks(connections=1, read_timeout=PATIENCE * 2)
    url = rig.apply(hook())[0]["url"]
    with connected(url), connected(url) as second:
        assert second.recv(1) == b""


def exchange(url, request, *, half_close=False):
    """Send bytes and read until the server closes. Return the status and the envelope."""
    with connected(url) as connection:
        connection.sendall(request)
        if half_close:
            connection.shutdown(socket.SHUT_WR)
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def test_requests_that_are_never_read_whole_get_envelopes_and_log_nothing(rig):
    rig.configure_webhooks(read_timeout=0.5, body_size=1000)
    url, chunked = rig.apply(hook())[0]["url"], b"Transfer-Encoding: chunked\r\n"
    for request, expected in [
        (b"", (408, "ETIMEOUT")),
        (HEAD + b"Content-Length: 5\r\n\r\nab", (408, "ETIMEOUT")),
        (b"nonsense\r\n\r\n", (400, "EPARSE")),
        (HEAD + chunked + b"Expect: 100-continue\r\n\r\nnonsense\r\n", (400, "EPARSE")),
        (HEAD + b"Content-Length: 1001\r\nExpect: 100-continue\r\n\r\n", (413, "ELIMIT")),
        (HEAD + b"Content-Length: 8000000\r\nConnection: close\r\n\r\n" + b"x" * 8_000_000, (413, "ELIMIT")),
    ]:
        status, envelope = exchange(url, request)
        assert (status, envelope["error"]["code"]) == expected
    with connected(url) as leaving:
        leaving.sendall(HEAD + b"Content-Length: 5\r\n\r\nab")
    assert rig.runs() == []
    rig.fox.ok("daemon", "stop")
    assert re.findall("WARNING.*|ERROR.*|Traceback", rig.daemon_log()) == []


def test_a_caller_may_close_its_side_and_wait_for_longer_than_the_read_timeout(rig):
    rig.configure_webhooks(read_timeout=0.5)
    url = rig.apply(hook(wait=100), nodes={"slow": command("sleep 1")}, output="{{ inputs.trigger.body }}")[0]["url"]
    status, envelope = exchange(url, HEAD + b"Content-Length: 2\r\n\r\nhi", half_close=True)
    assert (status, envelope["data"]["output"]) == (200, "hi")


def test_a_caller_that_does_not_take_its_response_loses_its_connection(rig):
    rig.configure_webhooks(read_timeout=0.5, connections=1)
    url = rig.apply(hook(wait=100), output="{{ inputs.trigger.body * 200 }}")[0]["url"]
    with connected(url) as stalled:
        stalled.sendall(HEAD + b"Content-Length: 50000\r\n\r\n" + b"x" * 50_000)
        assert stalled.recv(12) == b"HTTP/1.1 200"

        def has_a_free_connection():
            with suppress(httpx2.TransportError):
                return post(f"{url}x").status_code == 404

        eventually(has_a_free_connection)


def test_disarming_closes_only_that_webhook_s_connections(rig):
    rig.configure_webhooks()
    url = rig.apply(hook(wait=100), hook("other"), nodes={"hold": held_until("never")})[0]["url"]
    with connected(url) as waiting, connected(url) as undecided:
        waiting.sendall(HEAD + b"\r\n")
        eventually(rig.runs)
        rig.call("trigger.disable", flow="f", number=1)
        assert waiting.recv(1) == b""
        undecided.sendall(HEAD + b"\r\n")
        assert undecided.recv(12) == b"HTTP/1.1 404"
    assert "Traceback" not in rig.daemon_log()


def test_the_daemon_keeps_its_signal_handlers(rig):
    rig.configure_webhooks()
    assert post(rig.apply(hook(wait=100))[0]["url"]).status_code == 200
    daemon = rig.call("daemon.status")
    os.kill(daemon["pid"], signal.SIGTERM)
    eventually(lambda: [process.pid for process in rig.fox.processes()] == [daemon["keeper_pid"]])


def test_the_rate_limiter_refills_up_to_a_minute_s_worth():
    limiter = RateLimiter(2, now=0)
    taken = [limiter.take(now) for now in (0, 0, 15, 30, 30, 900, 900, 900)]
    assert taken == [True, True, False, True, False, True, True, False]


def test_a_whole_request_fires_even_if_its_caller_resets_the_connection(rig):
    rig.configure_webhooks()
    [armed] = rig.apply(hook())
    with connected(armed["url"]) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.sendall(HEAD + b"Content-Length: 2\r\n\r\nhi")
    eventually(lambda: rig.call("flow.runs")["runs"])


def test_what_github_sends_is_taken_as_it_means_it(rig):
    rig.configure_webhooks()
    [signed] = rig.apply({"webhook": "signed", "signature_env": "HOOK_SECRET", "wait": 100})

    def deliver(event, body, media_type="application/json"):
        signature = "sha256=" + hmac.new(TOKEN.encode(), body.encode(), "sha256").hexdigest()
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature, "Content-Type": media_type}
        reply = post(signed["url"], headers, content=body)
        assert reply.status_code == 200
        return reply.json()["data"]

    assert deliver("ping", "{}") == {"state": "ignored", "run_id": None}
    assert rig.call("flow.runs")["runs"] == []
    form, event = "application/x-www-form-urlencoded", {"title": "a + b & c = é"}
    assert deliver("issues", urlencode({"payload": json.dumps(event)}), form)["output"]["trigger"]["body"] == event
    assert deliver("other", "payload=hello", form)["output"]["trigger"]["body"] == "payload=hello"
    large = {"commits": "x" * 5_000_000}
    assert deliver("push", json.dumps(large))["output"]["trigger"]["body"] == large
