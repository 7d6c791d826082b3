"""`emit` and `wait` nodes, and `foxflow event emit`."""

import json
import re
import shlex
import socket
import sys
from pathlib import Path

import psutil
import pytest

from foxflow.bus.hubs.broker import broker_for
from foxflow.model.config import read_config
from foxflow.model.errors import FoxflowError
from foxflow.model.hub import HubSettings
from tests.hubs.servers import PASSWORD, configure
from tests.workbench import Workbench, eventually, is_alive

PAGE = (Path(__file__).parents[2] / "docs/events.md").read_text()


def samples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


@pytest.fixture
def other(tmp_path_factory):
    workbench = Workbench(tmp_path_factory.mktemp("other"))
    yield workbench
    workbench.close()


def test_a_wait_outlasts_its_server_and_its_daemon(server, fox):
    configure(fox, **server.settings)
    fox.ok("event", "emit", "go", "--data", "0")
    fox.start("""
        nodes:
          w: {kind: wait, event: go, repeat: {max: 2}}
          late: {kind: wait, needs: [w], event: go}
        output: ["{{ nodes.w.data }}", "{{ nodes.late.data }}"]
    """)
    fox.reach(w="waiting")
    server.stop()
    server.start()
    for _ in range(2):
        fox.ok("event", "emit", "go", "--data", "1", "--id", "first")
    eventually(lambda: len(fox.logs(event="node.waiting")) == 2)
    psutil.Process(pid := fox.ok("daemon", "status")["pid"]).kill()
    eventually(lambda: not is_alive(pid))
    fox.ok("event", "emit", "go", "--data", "2")
    assert fox.ok("flow", "wait", "f")["output"] == [2, 1]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in fox.state.glob("*.*") if path.is_file())


def test_a_stopped_daemon_comes_back_for_a_wait(fox):
    fox.start("nodes: {w: {kind: wait, event: go}}")
    fox.reach(w="waiting")
    pid = fox.ok("daemon", "status")["pid"]
    fox.ok("daemon", "stop")
    assert not is_alive(pid)
    eventually(lambda: fox.ok("daemon", "status")["running"])
    fox.ok("event", "emit", "go", "--data", "1")
    assert fox.ok("flow", "wait", "f")["output"] == 1


def test_two_workspaces_signal_each_other(broker, fox, other):
    configure(fox, **broker.settings)
    configure(other, **broker.settings)
    other.start("""
        nodes:
          hear: {kind: wait, event: ping}
          say: {kind: emit, needs: [hear], event: pong, input: "{{ data + 1 }}"}
    """)
    asking = {
        "say": {"kind": "emit", "event": "ping", "input": 41},
        "hear": {"kind": "wait", "needs": ["say"], "event": "pong"},
    }
    assert fox.run({"nodes": asking}) == 42


def test_an_unreachable_hub_stops_only_what_needs_it(broker, fox):
    configure(fox, **broker.settings, patience="100ms")
    broker.stop()
    refusal = fox.run_fails("EIO", "nodes: {w: {kind: wait, event: go}}")
    assert f"cannot reach the event hub {broker.kind}://127.0.0.1:{broker.port}" in refusal["message"]
    assert fox.ok("flow", "runs")["runs"] == []
    fox.run_fails("EIO", "nodes: {w: {kind: wait, duration: 0}, e: {kind: emit, event: go}}")
    assert fox.states() == {"w": "completed", "e": "errored"}
    assert "HUB_PASSWORD" in fox.fails("EARG", "event", "emit", "go", env={"HUB_PASSWORD": ""})["message"]


def test_who_takes_which_event(fox):
    assert fox.run("""
        nodes:
          say: {kind: emit, event: n, for_each: {in: [2, 1, 3], parallel: 1}}
          rounds: {kind: wait, event: n, repeat: {max: 3}}
          nested: {kind: flow, repeat: {max: 2}, nodes: {w: {kind: wait, event: n}}}
          unordered: {kind: wait, event: n, match: data == iteration, repeat: {max: 3}}
          varying: {kind: wait, event: n, match: data != iteration + 9, repeat: {max: 2}}
          items: {kind: wait, event: "{{ 'n' }}", for_each: [1, 3, 3], match: data == item}
          retried: {kind: wait, event: n, schema: {minimum: 3}, retry: {max_attempts: 3, delay: 0}}
    """) == {"say": [2, 1, 3], "rounds": 3, "nested": 1, "unordered": 3, "varying": 1, "items": [1, 3, 3], "retried": 3}


def test_how_a_node_fails(fox):
    flow = """
        nodes:
          say: {kind: emit, event: n, input: {a: 1}}
          unfit: {kind: emit, event: never, schema: {type: string}}
          misnamed: {kind: emit, event: "{{ 'two words' }}"}
          late: {kind: wait, event: never, timeout: 300ms}
          shape: {kind: wait, event: n, schema: {type: string}}
          broken: {kind: wait, event: n, match: data.b}
    """
    fox.cli("run", fox.flow_file(flow))
    codes = {label: error["code"] for label, error in fox.errors().items()}
    assert codes == {"unfit": "ESCHEMA", "misnamed": "EARG", "late": "ETIMEOUT", "shape": "ESCHEMA", "broken": "EPARSE"}


def test_a_fork_does_not_publish_a_once_node_s_event_again(fox):
    fox.run("""
        nodes:
          first: {kind: wait, duration: 0}
          single: {kind: emit, needs: [first], event: n, input: single, once: true}
          each: {kind: emit, needs: [single], event: n, input: each}
    """)
    fox.start("{name: g, nodes: {w: {kind: wait, event: n}}}")
    fox.ok("flow", "fork", "f", "--from", "first", "--wait")
    assert fox.ok("flow", "wait", "g")["output"] == "each"


def test_validation(fox):
    flow = """
        nodes:
          both: {kind: wait, event: a, duration: 1s}
          neither: {kind: wait}
          nameless: {kind: wait, match: data}
          misnamed: {kind: emit, event: two words}
          unknown: {kind: wait, event: a, match: dta.x}
          closed: {kind: emit, event: a, schema: {properties: {a: {}}, additionalProperties: false}}
          sound: {kind: wait, needs: [closed], event: b, match: data.b}
    """
    problems = fox.fails("EARG", "validate", fox.flow_file(flow))["details"]["problems"]
    assert sorted(problem["line"] for problem in problems) == [2, 3, 4, 5, 6]
    fox.fails("EARG", "event", "emit", "two words")


def test_a_request_that_is_sent_again_emits_once(fox):
    fox.start("nodes: {w: {kind: wait, event: n, repeat: {max: 2}}}")
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as lines:
        connection.connect(fox.ok("daemon", "status")["socket"])
        for number in (1, 1, 2):
            params = {"name": "n", "data": number, "meta": {"request": f"request-{number}"}}
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": "event.emit", "params": params}),
                file=lines,
                flush=True,
            )
            assert "result" in json.loads(lines.readline())
    assert fox.ok("flow", "wait", "f")["output"] == 2


@pytest.mark.parametrize(
    "toml",
    [
        'events = "redis://:hunter2@127.0.0.1"',
        'events.hub = ["redis://:hunter2@127.0.0.1"]',
        'events.hub = "amqp://:hunter2@127.0.0.1"',
        'events.hub = "redis://:hunter2/x@127.0.0.1"',
        'events.hub = "redis://127.0.0.1?password=hunter2"',
        'events.hub = "redis://:hunter2@127.0.0.1"',
        'events.hub = "nats://hunter2@127.0.0.1"',
        'events.url = "redis://:hunter2@127.0.0.1"',
    ],
)
def test_a_bad_setting_is_refused_without_its_password(tmp_path, toml):
    (tmp_path / "foxflow.toml").write_text(toml)
    with pytest.raises(FoxflowError, match="events") as raised:
        read_config(tmp_path)
    assert "hunter2" not in str(raised.value.failure)


@pytest.mark.parametrize("extra", ["redis", "nats"])
def test_a_missing_extra_gives_the_command(monkeypatch, extra):
    for name in [name for name in sys.modules if extra in name.split(".")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if "site-packages" not in path])
    with pytest.raises(FoxflowError, match=rf"pip install .*\[{extra}\]"):
        broker_for(HubSettings(f"{extra}://127.0.0.1"), None)


def test_the_manual_s_flow(fox):
    [flow], [commands] = samples("yaml"), samples("sh")
    fox.write("release.yaml", flow)
    results = [fox.ok(*shlex.split(line, comments=True)[1:]) for line in commands.splitlines()]
    assert results[-1]["output"] == {"version": "1.4", "by": "ci"}


def test_the_manual_s_settings(tmp_path):
    [toml] = samples("toml")
    (tmp_path / "foxflow.toml").write_text(toml)
    assert read_config(tmp_path).events.password_env == "HUB_PASSWORD"
    assert [key for key in vars(HubSettings()) if f"| `{key}` |" not in PAGE] == []
