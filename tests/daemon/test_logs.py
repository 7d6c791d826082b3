import json

from tests.workbench import command, held_until


def followed(fox, *flags):
    return [json.loads(line) for line in fox.cli("flow", "logs", "f", "--follow", *flags).stdout.splitlines()]


def test_a_follower_sees_output_as_it_comes_and_each_entry_once_across_a_restart(fox):
    fox.build({"a": command(f"echo working; {held_until('go')['run']}")})
    fox.ok("flow", "start", "f")
    entries = []
    with fox.spawn("flow", "logs", "f", "--follow") as follower:
        for line in follower.stdout:
            entries.append(json.loads(line))
            if entries[-1]["data"]["event"] == "node.progress":
                assert entries[-1]["data"]["envelope"]["data"]["text"] == "working"
                fox.ok("daemon", "restart")
                fox.write("go", "")
    assert follower.returncode == 0
    assert entries == fox.ok("flow", "logs", "f")["logs"]
    assert [entry["meta"]["seq"] for entry in entries] == list(range(1, len(entries) + 1))
    assert [entry["status"] for entry in entries] == ["progress"] * (len(entries) - 1) + ["ok"]
    assert len(fox.logs(event="node.progress")) == 1


def test_logs_are_narrowed_by_node_and_by_seq(fox):
    fox.build({"a": command("true"), "b": command("false")}, [("a", "b")])
    fox.fails("EEXEC", "flow", "start", "f", "--wait")
    everything = fox.ok("flow", "logs", "f")["logs"]
    final, of_b = everything[-1], [entry for entry in everything if entry["data"]["node"] == "b"]
    assert (final["status"], final["meta"]["final"], final["error"]["code"]) == ("error", True, "EEXEC")
    assert [entry["data"]["event"] for entry in of_b] == ["node.started", "node.errored"]
    assert fox.ok("flow", "logs", "f", "--node", "b")["logs"] == of_b
    assert followed(fox, "--node", "b") == [*of_b, final]
    assert fox.ok("flow", "logs", "f", "--since", 2)["logs"] == followed(fox, "--since", 2) == everything[2:]
    assert followed(fox, "--since", len(everything)) == []
    fox.fails("ENOTFOUND", "flow", "logs", "f", "--follow", "--node", "c")
