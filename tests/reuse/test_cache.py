"""`cache`, by what really runs."""

from foxflow.engine.planning.specs import with_defaults
from foxflow.model.flow import Node
from tests.fakes import fake, install_fakes, turns
from tests.reuse.counting import completions, counted, fork, ran, sources


def test_a_result_is_kept_under_its_rendered_definition_its_data_and_its_files(fox):
    nodes = {
        "data": counted(input="{{ inputs.a }}", cache={"ttl": "1h"}),
        "rendered": counted(input=0, env={"B": "{{ inputs.b }}{{ env.C }}"}, cache=True),
        "files": counted(input=0, cache={"files": ["src/**/*.py"]}),
        "expired": counted(input=1, cache={"ttl": "1ms"}),
    }

    def again(*flags, c="1"):
        fox.run({"nodes": nodes}, "-i", "a=1", "-i", "b=1", *flags, env={"C": c})
        return ran(fox)

    source = fox.write("src/deep/a.py", "1")
    assert again() == sorted(nodes)
    fox.ok("daemon", "restart")
    fox.write("src/notes.txt", "")
    assert again() == ["expired"]
    assert sources(fox) == dict.fromkeys(["data", "rendered", "files"], "cache")
    assert again("-i", "a=2") == ["data", "expired"]
    source.write_text("2")
    assert again(c="2") == ["expired", "files", "rendered"]
    assert again("--no-cache") == sorted(nodes)
    refreshed = fox.ok("flow", "status", "f")["run_id"]
    assert again() == ["expired"]
    assert fox.nodes()["data"]["source"]["run_id"] == refreshed
    fox.ok("gc", "--keep", "0")
    assert again() == sorted(nodes)


def test_items_rounds_and_flows_have_entries_of_their_own(fox):
    inner = {"a": counted('echo "$WORD"', env={"WORD": "{{ inputs.word }}"})}
    nodes = {
        "each": counted(for_each="inputs.list", cache=True),
        "loop": counted("echo $$", input=0, repeat={"max": 2}, cache=True),
        "sub": {"kind": "flow", "input": 0, "nodes": inner, "cache": True},
        "after": counted(needs="sub"),
    }
    first = fox.run({"nodes": nodes}, "--input", {"list": [1, 2], "word": "x"})
    assert ran(fox) == ["after", "each.0", "each.1", "loop.1", "loop.2", "sub/a"]
    assert fox.run({"nodes": nodes}, "--input", {"list": [3, 2], "word": "x"}) == first | {"each": ["3", "2"]}
    assert ran(fox) == ["after", "each.0"]
    fork(fox)
    assert ran(fox) == []
    assert fork(fox, "-i", "word=y")["output"]["after"] == "y"
    assert ran(fox) == ["after", "sub/a"]


def test_a_flow_that_held_a_mock_or_a_set_value_is_not_kept(fox):
    flow = {"nodes": {"sub": {"kind": "flow", "cache": True, "nodes": {"a": counted("echo real")}}}}
    mocks = fox.flow_file({"a": "mocked"}, "mocks.json")
    assert fox.run(flow, "--mocks", mocks) == "mocked"
    assert fox.run(flow) == "real"
    assert fork(fox, "--set", 'a="set"')["output"] == "set"
    assert fox.run(flow, "--mocks", mocks) == "mocked"
    assert (fox.run(flow), ran(fox)) == ("real", ["sub/a"])


def test_what_an_agent_spends_after_its_push_is_counted_as_saved(fox):
    install_fakes(fox, "[limits]\nexit_grace = '10m'")
    late = "push(1); wait_for('go')"
    sub = {"kind": "flow", "cache": True, "nodes": {"inner": fake(late)}}
    flow = {"nodes": {"cached": fake(late, cache=True), "sub": sub, "plain": fake(late)}}
    fox.start(flow)
    fox.reach(cached="completed", sub="completed", plain="completed")
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["usage"]["input_tokens"] == 15
    assert fork(fox)["usage"]["input_tokens"] == 0
    assert [meta["saved"]["input_tokens"] for meta in completions(fox).values()] == [5, 5, 5]
    fox.run(flow)
    assert completions(fox)["cached"]["saved"]["input_tokens"] == 5
    assert {node: len(each) for node, each in turns(fox).items()} == {"cached": 1, "sub/inner": 1, "plain": 2}


def test_a_default_cache_passes_over_nodes_that_are_there_for_their_effect():
    nodes = {"exec": {"run": "true"}, "gate": {}, "wait": {"duration": 1}, "emit": {}}
    configs = {kind: with_defaults(Node("id", "label", kind, keys), {"cache": True}) for kind, keys in nodes.items()}
    assert [kind for kind, config in configs.items() if "cache" in config] == ["exec"]
