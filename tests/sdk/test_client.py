"""Both clients, against a real daemon."""

import asyncio
import inspect
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from datetime import date, timedelta
from pathlib import Path

import pytest
from pydantic import BaseModel

import foxflow
from foxflow import Flow, FoxflowError, RunError
from foxflow.client.blocking import RpcClient as Rpc
from foxflow.protocol import SOCKET
from foxflow.sockets.connecting import connect
from foxflow.sockets.directory import socket_directory
from tests.workbench import PATIENCE


class Finding(BaseModel, strict=True):
    line: int
    seen: date


class Review(BaseModel):
    findings: list[Finding]


class Awaited:
    """An `AsyncClient` that is called as a `Client` is, so that one test holds both to the same behaviour."""

    def __init__(self, runner):
        self._runner, self._client = runner, foxflow.AsyncClient()

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._runner.run(getattr(self._client, name)(*args, **kwargs))

    def logs(self, *args, **kwargs):
        entries = self._client.logs(*args, **kwargs)

        async def step():
            return await anext(entries, None)

        return iter(lambda: self._runner.run(step()), None)


@pytest.fixture(params=["sync", "async"])
def either(request, client):
    with asyncio.Runner() as runner:
        yield client if request.param == "sync" else Awaited(runner)


def refused(code, call, *args, **kwargs):
    with pytest.raises(FoxflowError) as caught:
        call(*args, **kwargs)
    assert caught.value.code == code, caught.value
    return caught.value


def until_waiting(entries, node):
    seen = []
    for entry in entries:
        seen.append(entry)
        if (entry.event, entry.node) == ("node.waiting", node):
            return seen
    raise AssertionError(f"{node} never waited")


def gated():
    flow = Flow("f")
    flow.add("ask", "gate", prompt="Go?")
    return flow


def test_a_flow_from_its_start_to_its_forks(either):
    flow, review = Flow("f"), Review(findings=[Finding(line=3, seen=date(2026, 1, 5))])
    agent = flow.add("review", "agent", agent="external", schema=Review, timeout=timedelta(hours=1))
    flow.add("ask", "gate", needs=[agent], prompt="Merge?")
    either.validate(flow)
    refused("ENOTFOUND", either.status, "f")
    either.apply(flow)
    assert either.status("f").state is None

    run = either.start("f")
    refused("ESCHEMA", either.push, run, agent, {"findings": [{"line": "x"}]})
    either.push(run, agent, review)
    until_waiting(either.logs(run, follow=True), "ask")
    assert either.result(run, agent).read_as(Review) == review
    refused("ESCHEMA", either.result(run, agent).read_as, list[int])
    assert [(gate.node, gate.prompt) for gate in either.gates(run)] == [("ask", "Merge?")]
    either.pause(run)
    assert either.status(run).state == "paused"
    assert either.start(run) == run
    assert refused("ETIMEOUT", either.wait, run, timeout=0.01).data["run_state"] == "running"
    either.reject(run, "ask", comment="No.")
    assert isinstance(refused("EPOLICY", either.wait, run), RunError)
    assert either.status(run).nodes["ask"].error.code == "EPOLICY"

    retried = either.retry(run)
    until_waiting(either.logs(retried, follow=True), "ask")
    either.approve(retried, "ask")
    assert either.wait(retried).read_as(Review) == review

    forked = either.fork(retried, results={agent: Review(findings=[])})
    until_waiting(either.logs(forked, follow=True), "ask")
    either.approve(forked, "ask", None)
    assert (either.wait(forked).data, either.result(forked, agent).data) == (None, {"findings": []})

    again = either.fork(retried, again=[agent])
    until_waiting(either.logs(again, follow=True), agent)
    either.stop(again)
    refused("ECANCELED", either.wait, again)


def test_a_log_is_whole_across_a_crash_and_across_pages(fox, either):
    flow = gated()
    flow.add("big", "transform", needs=["ask"], transform="template", template="{{ 'x' * 9000000 }}")
    flow.add("same", "transform", needs=["big"], transform="passthrough")
    run = either.start(flow)
    following = either.logs("f", follow=True)
    seen = until_waiting(following, "ask")
    os.kill(Rpc(fox.workspace).call("daemon.status")["pid"], signal.SIGKILL)
    either.approve(run, "ask")
    seen += following
    assert [entry.seq for entry in seen] == list(range(1, len(seen) + 1))
    assert (seen[-1].event, len(seen[-1].data)) == ("run.finished", 9_000_000)
    assert Rpc(fox.workspace).call("flow.logs", run=run)["more"]
    assert list(either.logs(run)) == seen
    assert {entry.node for entry in either.logs(run, node="ask", since=2)} == {"ask"}


def test_a_start_whose_reply_is_lost_starts_one_run(fox, either):
    either.apply(gated())
    workspace = fox.workspace
    path = Path(socket_directory(workspace), SOCKET)
    daemon, aside, lost = connect(workspace, SOCKET), path.rename(path.with_name("aside")), []

    def lose_a_reply():
        with relay.accept()[0] as caller, caller.makefile("rb") as requests, daemon, daemon.makefile("rb") as replies:
            daemon.sendall(requests.readline())
            lost.append(json.loads(replies.readline())["result"]["run_id"])
            aside.rename(path)

    with socket.create_server(str(path), family=socket.AF_UNIX) as relay:
        relay.settimeout(PATIENCE)
        thread = threading.Thread(target=lose_a_reply)
        thread.start()
        run = either.start("f", concurrent=True)
        thread.join()
    assert lost == [run]


def test_async_calls_overlap_and_can_be_cancelled(client):
    async def main():
        fox = foxflow.AsyncClient()
        run = await fox.start(gated())
        dropped, kept = asyncio.create_task(fox.wait(run)), asyncio.create_task(fox.wait(run))
        async for entry in fox.logs(run, follow=True):
            if entry.event == "node.waiting":
                dropped.cancel()
                await asyncio.wait([dropped])
                assert (dropped.cancelled(), kept.done(), (await fox.status(run)).state) == (True, False, "running")
                await fox.approve(run, "ask", 7)
        return (await kept).data

    assert asyncio.run(main()) == 7
    assert inspect.iscoroutinefunction(foxflow.AsyncClient().wait)


def test_a_document_is_read_as_a_file_is(fox, client):
    flow = Flow("f", description="Both ways")
    flow.add("a", "agent", agent="external", prompt_file=Path("prompt.md"), schema=list[Finding])
    flow.add("b", "exec", needs="a", run=["sleep", 0])
    fox.write("prompt.md", "Look.")
    flow_id, rpc = client.apply(flow), Rpc(fox.workspace)
    assert rpc.call("flow.apply", file=fox.flow_file(flow.document()))["changed"] is False
    assert client.apply(Path("f.yaml")) == flow_id

    flow.add("c", "exec", needs=["bb"], run="true", tiemout=1)
    problems = refused("ENOTFOUND", client.validate, flow).details["problems"]
    assert [(each["file"], each["line"], each["message"].partition(":")[0]) for each in problems] == [
        (None, None, "nodes.c.needs[0]"),
        (None, None, "nodes.c.tiemout"),
    ]
    refused("EARG", rpc.call, "run")
    refused("EARG", rpc.call, "run", file="f.yaml", document=flow.document())
    refused("EARG", rpc.call, "validate", document={"nodes": {"a": {"kind": "gate"}}})
    refused("EALREADY", flow.add, "a", "gate")
    refused("EARG", flow.add, "d", "gate", schema=threading.Thread)
    refused("EARG", client.start, "f", input=object())
    refused("EARG", client.start, "f", inptu=1)


def test_embedded_hosts_the_engine_and_hands_open_runs_over(fox, client):
    with foxflow.embedded(fox.root) as inside:
        assert Rpc(fox.workspace).call("daemon.status")["pid"] == os.getpid()
        refused("EALREADY", foxflow.embedded(fox.root).__enter__)
        run = inside.start(gated(), input=5)
        until_waiting(inside.logs(run, follow=True), "ask")
    assert "foxflow" not in [thread.name for thread in threading.enumerate()]
    client.approve(run, "ask")
    assert client.wait(run).data == 5


def test_an_embedded_engine_does_not_leave_when_idle(fox, client):
    fox.limits(daemon_idle=0.001)
    with foxflow.embedded(fox.root):
        assert fox.ok("daemon", "status")["pid"] == os.getpid()


def test_an_option_that_only_the_daemon_knows_is_refused(client):
    refused("EARG", lambda: client.start(gated(), detach=False))
    refused("EARG", lambda: client.fork("f", dry_run=True))


def test_a_type_keeps_its_definitions_inside_a_written_schema(client):
    flow = Flow("f")
    flow.add("ask", "gate", schema={"type": "object", "properties": {"mine": Review, "theirs": list[Review]}})
    until_waiting(client.logs(run := client.start(flow), follow=True), "ask")
    error = refused("ESCHEMA", client.approve, run, "ask", {"theirs": [{"findings": [{"line": 1}]}]})
    assert "$.theirs[0].findings[0]: lacks the required key 'seen'" in error.message
    refused("ETIMEOUT", client.wait, run, timeout=timedelta(0))
    client.approve(run, "ask", {"mine": Review(findings=[Finding(line=1, seen=date(2026, 1, 2))])})
    assert client.wait(run).read_as(dict[str, Review])["mine"].findings[0].line == 1


def test_a_mistaken_argument_has_a_code_and_a_remedy(fox, client):
    assert "pass Path(" in refused("EARG", client.start, str(fox.write("f.yaml", ""))).message
    assert "`run`" in refused("EARG", client.wait, Flow("f")).message
    refused("EARG", list, client.logs(Flow("f")))
    refused("EARG", foxflow.Result(data=1).read_as, Flow)


def test_the_public_names_cost_nothing_until_they_are_used():
    heavy = "{'pydantic', 'asyncio', 'importlib.metadata'}"
    source = f"import sys, foxflow; foxflow.skill, foxflow.FoxflowError; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "[]\n"
    assert all(hasattr(foxflow, name) for name in foxflow.__all__)
    assert not hasattr(foxflow, "Engine")
