import json

from foxflow.client.blocking import RpcClient
from tests.workbench import command, held_until, is_alive, script_agent


def transform(name, **keys):
    return {"kind": "transform", "transform": name, **keys}


RUNAWAYS = {
    "filter": transform("jq_filter", filter="until(false; .)"),
    "pattern": transform("regex_extract", pattern="(a+)+$", input="a" * 100 + "!"),
    "template": transform("template", template="{% for a in range(99999) %}" * 3 + "{% endfor %}" * 3),
}


def assert_named(errors, expected):
    assert errors.keys() == expected.keys()
    for label, (code, limit) in expected.items():
        assert (errors[label]["code"], limit in errors[label]["message"]) == (code, True), errors[label]


def test_a_node_that_passes_a_limit_fails_and_names_it(fox):
    fox.limits(value_size=10_000, value_depth=10, agent_timeout="100ms", transform_memory="256MiB")
    nodes = {
        "endless": command(["yes"]),
        "large": transform("jq_filter", filter='"x" * 20000'),
        "deep": command(["echo", "[" * 11 + "]" * 11]),
        "greedy": transform("template", template="{{ 'x' * 1000000000 }}"),
        "slow": script_agent("wait_for('nothing')"),
    }
    fox.cli("run", fox.flow_file({"nodes": nodes}))
    expected = {
        "endless": ("ELIMIT", "limits.value_size"),
        "large": ("ELIMIT", "limits.value_size"),
        "deep": ("ELIMIT", "limits.value_depth"),
        "greedy": ("ELIMIT", "limits.transform_memory"),
        "slow": ("ETIMEOUT", "within 100ms"),
    }
    assert_named(fox.errors(), expected)


def test_an_input_or_a_push_past_a_limit_is_refused(fox):
    fox.limits(value_size=1000)
    flow = {"nodes": {"a": {"kind": "agent", "agent": "external"}}}
    assert "limits.value_size" in fox.run_fails("ELIMIT", flow, "--input", ["x" * 1000])["message"]
    fox.start(flow)
    push = ("flow", "output", "f", "--node", "a", "--data")
    assert "limits.value_size" in fox.fails("ELIMIT", *push, ["x" * 1000])["message"]
    fox.ok(*push, ["x"])


def test_a_runaway_fails_its_own_node(fox):
    fox.run_fails("ETIMEOUT", {"defaults": {"timeout": "200ms"}, "nodes": RUNAWAYS})
    assert_named(fox.errors(), dict.fromkeys(RUNAWAYS, ("ETIMEOUT", "200ms of its timeout")))


def test_a_runaway_without_a_timeout_has_the_workspaces(fox):
    fox.limits(transform_timeout="200ms")
    assert "limits.transform_timeout" in fox.run_fails("ETIMEOUT", {"nodes": {"a": RUNAWAYS["pattern"]}})["message"]


def test_beside_runaways_the_daemon_answers_and_other_runs_move(fox):
    runaway = fox.start({"name": "runaway", "defaults": {"timeout": "1h"}, "nodes": RUNAWAYS})
    fox.reach(runaway, **dict.fromkeys(RUNAWAYS, "running"))
    assert fox.run({"nodes": {"a": transform("jq_filter", filter="1 + 1")}}) == 2
    assert set(fox.states(runaway).values()) == {"running"}
    fox.ok("flow", "stop", runaway)


def test_endless_printing_keeps_only_its_beginning_and_its_end(fox):
    fox.limits(value_size=20_000, recording_size=40_000)
    flood = "echo beginning; yes | head -c 1000000; echo end"
    nodes = {
        "terminal": {"kind": "agent", "cli_cmd": f"sh -c '{flood}; echo $$ > a; sleep 1000'", "prompt": "Go."},
        "stderr": command(f"({flood}) >&2; echo $$ > b; sleep 1000"),
    }
    fox.start({"nodes": nodes})
    pids = [int(fox.line(name)) for name in "ab"]

    def recording():
        segments = sorted(fox.root.glob(".foxflow/runs/*/*.cast.*"), key=lambda path: int(path.suffix[1:]))
        return b"".join(path.read_bytes() for path in segments)

    spools = [path for path in fox.root.glob(".foxflow/attempts/*/*") if path.is_file()]
    assert 0 < sum(path.stat().st_size for path in spools if path.exists()) < 100_000
    fox.ok("flow", "stop", "f")
    assert not any(map(is_alive, pids))
    assert b"beginning" in recording()
    assert b"end" in recording()
    assert len(recording()) <= 40_000


def chain(length, size):
    nodes = {f"n{at}": transform("passthrough", needs=f"n{at - 1}") for at in range(1, length)}
    return {"nodes": {"n0": held_until("go", f"printf %0{size}d 0"), **nodes}, "output": "done"}


def test_a_large_value_is_stored_once_and_its_log_comes_in_pages(fox):
    fox.write("go", "")
    fox.run(chain(20, 1_000_000))
    first = RpcClient(fox.workspace).call("flow.logs", run="f")
    entries = fox.ok("flow", "logs", "f")["logs"]
    assert first["more"]
    assert len(first["logs"]) < len(entries)
    assert [entry["meta"]["seq"] for entry in entries] == list(range(1, len(entries) + 1))
    assert entries[-1]["meta"]["final"]
    fox.ok("daemon", "stop")
    assert (fox.root / ".foxflow/flow.db").stat().st_size < 1_500_000


def test_a_follower_that_does_not_read_holds_nothing_back(fox):
    fox.start(chain(10, 500_000))
    with fox.spawn("flow", "logs", "f", "--follow") as follower:
        assert json.loads(follower.stdout.readline())["meta"]["seq"] == 1
        fox.write("go", "")
        assert fox.ok("flow", "wait", "f")["output"] == "done"
        assert follower.poll() is None
        assert json.loads(follower.stdout.readlines()[-1])["meta"]["final"]
