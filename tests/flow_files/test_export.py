from hypothesis import example, given, settings
from hypothesis import strategies as st

from foxflow.model.config import Limits
from foxflow.model.flow import Definition, Edge, Node, label_problem
from foxflow.model.flowfile.reading import read_flow_file
from foxflow.model.flowfile.writing import as_document, as_yaml
from foxflow.model.values import encode
from tests.workbench import command

WORDS = ["on", "no", "null", "~", "<<", "=", "1", "010", "0o7", "1e3", "1.10", "1:30", "2026-01-05", "true", "---", ""]
texts = st.sampled_from(WORDS) | st.text(" \t\r\n\0\x85\xa0\u2028\ufeff#:-?,[]{}&*!|>'\"%@`\\aé🦊", max_size=8)
labels = texts.filter(lambda label: not label_problem(label))
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=4)
configs = st.fixed_dictionaries(
    {"run": texts | st.lists(texts, max_size=3)},
    optional={"input": values, "env": st.dictionaries(texts, texts, max_size=2)},
)


@st.composite
def definitions(draw):
    names = draw(st.lists(labels, min_size=1, max_size=3, unique=True))
    pairs = [(source, target) for at, target in enumerate(names) for source in names[:at] if draw(st.booleans())]
    edges = [Edge("", *pair, draw(st.sampled_from(["ok", "error"])), draw(st.none() | texts)) for pair in pairs]
    return Definition([Node("", name, "exec", draw(configs)) for name in names], edges, {"output": draw(values)})


def comparable(definition):
    nodes = [[node.label, node.kind, node.config] for node in definition.nodes]
    edges = [[edge.source, edge.target, edge.trigger, edge.condition] for edge in definition.edges]
    return encode([nodes, edges, definition.settings])


@settings(max_examples=200)
@given(name=labels, description=texts, definition=definitions())
@example(name="f", description="a\x85b\nc\u2028", definition=Definition([Node("", "a", "gate", {})]))
def test_an_exported_flow_reads_back_the_same(tmp_path_factory, name, description, definition):
    path = tmp_path_factory.getbasetemp() / "exported.yaml"
    path.write_text(as_yaml(as_document(name, description, definition)))
    file = read_flow_file(str(path), str(path.parent), Limits())
    assert (file.name, file.description, file.problems) == (name, description, [])
    assert comparable(file.definition) == comparable(definition)


def test_export_and_then_apply_changes_nothing(fox):
    fox.write("sub.yaml", "nodes: {a: {kind: gate}}")
    nodes = {"on": command(["echo", 1.5], env={"N": 1}), "1": {"kind": "flow", "path": "sub.yaml"}}
    fox.build(
        nodes, [("on", "1", "--condition", "true", "--transform", "jq_filter", "--transform-config", {"filter": "."})]
    )
    before, text = fox.ok("flow", "show", "f"), fox.cli("flow", "export", "f").stdout
    assert not fox.ok("flow", "apply", fox.write("elsewhere/saved.yaml", text))["changed"]
    assert fox.ok("flow", "show", "f") == before
    assert fox.ok("flow", "apply", fox.write("saved.yaml", text.replace("echo", "printf")))["changed"]
    after = fox.ok("flow", "show", "f")
    assert [node["id"] for node in after["nodes"]] == [node["id"] for node in before["nodes"]]
    assert (after["edges"], after["nodes"][0]["config"]["run"][0]) == (before["edges"], "printf")
