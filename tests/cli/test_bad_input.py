"""Bad input gets its code and a message that names the cause, and changes nothing."""

import json

import pytest

from tests.workbench import Workbench

PASS = {"kind": "transform", "transform": "passthrough"}


def node(config, kind="transform", label="new"):
    return ("add-node", "f", "--label", label, "--kind", kind, "--config", config)


def edge(source, target, *flags):
    return ("add-edge", "f", "--from", source, "--to", target, *flags)


REFUSED = {
    "broken JSON": ("EPARSE", "--config", node("{nope")),
    "missing file": ("ENOTFOUND", "absent.json", node("@absent.json")),
    "a folder": ("EIO", "--config", node("@.")),
    "not an object": ("EARG", "config", node([1])),
    "unknown kind": ("EARG", "did you mean 'exec'", node({}, "exce")),
    "unknown key": ("EARG", "did you mean 'timeout'", node({"run": "true", "timeuot": 1}, "exec")),
    "unknown transform": ("EARG", "did you mean 'jq_filter'", node({"transform": "jq_fitler"})),
    "filter": ("EPARSE", "filter", node({"transform": "jq_filter", "filter": ".["})),
    "pattern": ("EPARSE", "pattern", node({"transform": "regex_extract", "pattern": "("})),
    "template": ("EPARSE", "template", node({"transform": "template", "template": "{{ data"})),
    "path outside": ("EPOLICY", "../out", node({"transform": "file_write", "path": "../out"})),
    "label": ("EARG", "a.b", node({"run": "true"}, "exec", "a.b")),
    "label taken": ("EALREADY", "'one'", node({"run": "true"}, "exec", "one")),
    "condition": ("EPARSE", "condition", edge("one", "three", "--condition", "data >")),
    "trigger": ("EARG", "always", edge("one", "three", "--trigger", "allways")),
    "second edge": ("EALREADY", "'two'", edge("one", "two", "--trigger", "error")),
    "cycle": ("ECYCLE", "one -> two", edge("two", "one")),
    "missing node": ("ENOTFOUND", "did you mean 'three'", edge("one", "thre")),
    "missing edge": ("ENOTFOUND", "'e'", ("remove-edge", "f", "--edge", "e")),
    "missing flow": ("ENOTFOUND", "did you mean 'f'", ("start", "ff")),
    "name taken": ("EALREADY", "'f'", ("create", "--name", "f")),
    "no run yet": ("ENOTFOUND", "has not run", ("result", "f")),
    "empty name": ("EARG", "name", ("create", "--name", " ")),
    "no slots": ("EARG", "max_parallel", ("create", "--name", "g", "--max-parallel", "0")),
    "duration": ("EARG", "timeout", ("wait", "f", "--timeout", "soon")),
    "limit": ("EARG", "limit", ("runs", "--limit", "0")),
    "since": ("EARG", "since", ("logs", "f", "--since", "-1")),
    "push": ("EPARSE", "--data", ("output", "f", "--node", "one", "--data", "{")),
    "key of an array": ("EARG", "--input", ("start", "f", "--input", "[]", "-i", "a=1")),
    "input": ("EPARSE", "--input", ("start", "f", "--input", "NaN")),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    fox = Workbench(tmp_path_factory.mktemp("built"))
    try:
        fox.build(dict.fromkeys(("one", "two", "three"), PASS), [("one", "two")])
        yield fox, fox.ok("flow", "show", "f")
    finally:
        fox.close()


@pytest.mark.parametrize(("code", "cause", "args"), REFUSED.values(), ids=REFUSED)
def test_refused(built, code, cause, args):
    fox, before = built
    assert cause in fox.fails(code, "flow", *args)["message"]
    assert fox.ok("flow", "show", "f") == before


def test_data_cannot_steer_a_write_out_of_the_workspace(fox):
    fox.build({"a": {"kind": "transform", "transform": "file_write", "path": "{{ data.to }}"}})
    assert "../out" in fox.fails("EPOLICY", "flow", "start", "f", "-i", "to=../out", "--wait")["message"]
    assert not (fox.root.parent / "out").exists()


@pytest.mark.parametrize(
    ("args", "command", "cause"),
    [
        ("", "foxflow", "Missing command"),
        ("flow strat", "flow", "'start'"),
        ("flow create", "flow/create", "--name"),
        ("flow logs f --folow", "flow/logs", "--follow"),
        ("flow logs f --since x", "flow/logs", "--since"),
        ("flow start f -i x", "flow/start", "KEY=VALUE"),
    ],
)
def test_a_usage_error_is_an_envelope(fox, args, command, cause):
    done = fox.cli(*args.split())
    envelope = json.loads(done.stdout)
    assert (done.returncode, envelope["command"], envelope["error"]["code"]) == (2, command, "EARG")
    assert cause in envelope["error"]["message"]
