"""`flow graph` and `schema`."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from foxflow.client.blocking import RpcClient
from foxflow.engine.planning.file_schema import file_schema
from foxflow.model.workspace import Workspace

FLOW = r"""
x-shared: {anything: 1}
inputs: {n: {type: integer, default: 2}}
defaults: {duration: 1s, retry: {max_attempts: 2}}
nodes:
  'a"]<b>\N': {kind: exec, run: [sleep, 1, true], env: {A: true}, check: "{{ inputs.n > 1 }}", for_each: [1]}
  end:
    kind: flow
    needs: {from: 'a"]<b>\N', condition: data | length > 0}
    repeat: {until: data, max: "{{ inputs.n }}"}
    nodes:
      nap: {kind: wait}
      ask: {kind: gate, needs: nap}
  tidy:
    kind: transform
    transform: jq_filter
    config: {filter: .}
    for_each: {in: data, as: file}
    needs: [{from: end, trigger: error}]
"""


def test_a_file_is_drawn_without_creating_anything(fox):
    fox.write("f.yaml", FLOW)
    assert fox.cli("flow", "graph", "f.yaml").stdout.splitlines() == [
        "flowchart TD",
        '  n1["a#34;#93;#60;b#62;#92;N<br>exec<br>for each item in #91;1#93;"]',
        '  subgraph n2 ["end · flow · repeat until data, max #123;#123; inputs.n #125;#125;"]',
        '    n3["nap<br>wait 1s"]',
        '    n4{{"ask<br>gate"}}',
        "    n3 --> n4",
        "  end",
        '  n5["tidy<br>transform jq_filter<br>for each file in data"]',
        '  n1 -->|"if data #124; length #62; 0"| n2',
        '  n2 -.->|"on error"| n5',
    ]
    fox.fails("ENOTFOUND", "flow", "graph", "absent.yaml")
    assert json.loads(fox.cli("schema").stdout) == file_schema()
    assert [path.name for path in fox.root.iterdir()] == ["f.yaml"]


def test_a_stored_flow_is_drawn_as_its_file_is(fox):
    fox.ok("flow", "apply", fox.write("f.yaml", FLOW))
    dot = fox.cli("flow", "graph", "f", "--format", "dot").stdout
    assert r'n1 [label="a\"]<b>\\N\nexec' in dot
    assert 'n4 -> n5 [label="on error", style=dashed, ltail=cluster_n2];' in dot
    client = RpcClient(Workspace.find(str(fox.root)))
    assert client.call("flow.graph", file="f.yaml", format="dot")["text"] == dot
    assert client.call("schema") == file_schema()


def test_the_schema_takes_a_good_file():
    Draft7Validator.check_schema(file_schema())
    Draft7Validator(file_schema()).validate(yaml.safe_load(FLOW))
    Draft7Validator(file_schema()).validate({"nodes": {"a": {"kind": "wait", "event": "go"}}})


@pytest.mark.parametrize(
    "text",
    [
        "name: f",
        "nodes: {}",
        "{colour: red, nodes: {a: {kind: gate}}}",
        "{defaults: {colour: red}, nodes: {a: {kind: gate}}}",
        "{max_parallel: '{{ 1 }}', nodes: {a: {kind: gate}}}",
        "nodes: {a: {kind: gait}}",
        "nodes: {a: {kind: exec}}",
        "nodes: {a: {kind: exec, run: x, parse: xml}}",
        "nodes: {a: {kind: gate, run: x}}",
        "nodes: {a: {kind: gate, join: '{{ 1 }}'}}",
        "nodes: {a: {kind: gate, retry: {tries: 2}}}",
        "nodes: {a: {kind: gate, needs: [{trigger: ok}]}}",
        "nodes: {a: {kind: gate, needs: {from: b, trigger: never}}}",
        "nodes: {a: {kind: transform}}",
        "nodes: {a: {kind: transform, transform: jq_filter}}",
        "nodes: {a: {kind: transform, transform: passthrough, filter: .}}",
        "nodes: {a: {kind: flow, nodes: {b: {kind: wait}}}}",
        "nodes: {a: {kind: flow, nodes: {b: {kind: gate, colour: red}}}}",
    ],
)
def test_the_schema_refuses_a_bad_file(text):
    assert not Draft7Validator(file_schema()).is_valid(yaml.safe_load(text))
