import json
import os

from tests.workbench import command, eventually, script_agent

SECRET = "qzvx-7Hk2-Wm9p-Lr4t-Bn6c-Yd8f"


def files_with_secret(fox, secret=SECRET):
    """The files of the workspace's state that hold any six characters of a secret in a row."""
    fox.ok("daemon", "stop")
    parts = [secret[at : at + 6].encode() for at in range(len(secret) - 5)]
    files = (path for path in (fox.root / ".foxflow").rglob("*") if path.is_file())
    return [path.name for path in files if any(map(path.read_bytes().__contains__, parts))]


def test_secrets_are_masked_in_recordings_progress_and_errors_and_stored_nowhere(fox):
    secrets = {"DB_URL": "pgq://declared", "MY_API_KEY": SECRET, "PLAIN": "of-this-node-alone"}
    agent = script_agent(
        """
        print(*(os.environ[name] for name in ("DB_URL", "MY_API_KEY", "OWN_TOKEN")), "shown")
        wait_for("go")
        """,
        env={"OWN_TOKEN": "{{ env.PLAIN }}"},
    )
    fox.start({"secrets": ["DB_URL"], "nodes": {"a": agent}}, env=secrets)
    eventually(lambda: "*** *** *** shown" in fox.cli("flow", "status", "f").stdout)
    assert "*** *** *** shown" in fox.cli("flow", "screen", "f", "--node", "a").stdout
    fox.write("go", "")
    assert fox.fails("EAGENT", "flow", "wait", "f")["message"].endswith("*** *** *** shown")
    [recording] = fox.root.glob(".foxflow/runs/*/*.cast*")
    _, *frames = map(json.loads, recording.read_text().splitlines())
    assert "*** *** *** shown" in "".join(text for _, _, text in frames)
    assert (
        files_with_secret(fox)
        == files_with_secret(fox, "pgq://declared")
        == files_with_secret(fox, "this-node-alone")
        == []
    )


def test_results_stay_whole(fox):
    nodes = {"a": command("echo $MY_TOKEN"), "b": command(["cat"], needs="a")}
    assert fox.run({"nodes": nodes}, env={"MY_TOKEN": SECRET}) == SECRET


def test_a_cut_leaves_no_part_of_a_secret_in_an_error(fox):
    def padded(width):
        return "x" * width + "{{ env.MY_TOKEN }}"

    def printing(width):
        return f"print(os.environ['MY_TOKEN'] + 'x' * {width}, end='')"

    nodes = {
        "last line": script_agent(printing(285)),
        "terminal": script_agent(printing(4080)),
        "stderr": command("printf %s%065520d $MY_TOKEN 0 >&2; false"),
        "items": command("true", for_each=f"'{'x' * 40}' ~ env.MY_TOKEN"),
        "rounds": command("true", repeat={"max": padded(40)}),
        "schema": {"kind": "transform", "transform": "template", "template": padded(60), "schema": {"type": "null"}},
    }
    fox.cli("run", fox.flow_file({"nodes": nodes}), env={"MY_TOKEN": SECRET})
    assert {label for label, error in fox.errors().items() if "***" in json.dumps(error)} == set(nodes)
    assert files_with_secret(fox) == []


def test_a_cut_leaves_no_part_of_a_secret_in_an_agents_progress(fox):
    event = json.dumps({"type": "error", "message": "x" * 3985 + "%s"})
    fox.write("bin/droid", f"#!/bin/sh\nprintf '{event}\\n' $MY_TOKEN").chmod(0o700)
    env = {"MY_TOKEN": SECRET, "PATH": f"{fox.root / 'bin'}:{os.defpath}"}
    flow = {"nodes": {"a": {"kind": "agent", "agent": "droid", "prompt": "Look.", "output_mode": "session_summary"}}}
    assert "x***…" in fox.run_fails("EAGENT", flow, env=env)["message"]
    assert files_with_secret(fox) == []


def test_a_gate_shows_no_secret(fox):
    gate = {"kind": "gate", "prompt": "Use {{ env.MY_TOKEN }}?", "input": "x" * 3985 + "{{ env.MY_TOKEN }}"}
    fox.start({"nodes": {"a": gate}}, env={"MY_TOKEN": SECRET})
    fox.reach(a="waiting")
    [asked] = [entry["envelope"]["data"] for entry in fox.logs(event="node.waiting")]
    assert (asked["prompt"], asked["preview"][-5:]) == ("Use ***?", "x***…")
    assert SECRET[:6] not in fox.cli("flow", "status", "f").stdout
