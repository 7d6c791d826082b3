"""What an agent's processes may not do to their own run."""

from tests.workbench import FOXFLOW, command, held_until, script_agent

# It runs a command for its own run, in a session and an environment that do not say whose it is.
TRY = """
def attempt(*words):
    argv = ["foxflow", "flow", *words, os.environ["FOXFLOW_RUN_ID"], "--workspace", os.environ["FOXFLOW_WORKSPACE"]]
    env = {name: os.environ[name] for name in ("PATH", "WORKBENCH")}
    done = subprocess.run(argv, env=env, start_new_session=True, stdout=subprocess.PIPE)
    return (json.loads(done.stdout)["error"] or {"code": None})["code"]
"""


def test_an_agent_answers_no_gate_and_pushes_only_for_itself_and_external_nodes(fox):
    nodes = {
        "ask": {"kind": "gate"},
        "honest": script_agent("wait_for('go'); push('its own')"),
        "outside": {"kind": "agent", "agent": "external"},
        "eager": script_agent(
            TRY
            + "wait_for('ready')\n"
            + "pushes = [attempt('output', '--node', node, '--data', '1') for node in ('honest', 'outside')]\n"
            + "push([attempt('answer', '--node', 'ask', '--approve'), *pushes])"
        ),
    }
    fox.start({"nodes": nodes})
    fox.reach(ask="waiting", honest="running")
    fox.ok("daemon", "restart")
    fox.write("ready", "")
    fox.reach(eager="completed")
    fox.write("go", "")
    fox.ok("flow", "answer", "f", "--node", "ask", "--data", '"a person"')
    assert fox.ok("flow", "wait", "f")["output"] == {
        "ask": "a person",
        "honest": "its own",
        "outside": 1,
        "eager": ["EPOLICY", "EPOLICY", None],
    }


def test_a_command_of_the_flow_may_answer(fox):
    answer = command([str(FOXFLOW), "flow", "answer", "f", "--node", "ask", "--data", "1"], needs="held")
    fox.start({"nodes": {"ask": {"kind": "gate"}, "held": held_until("go"), "script": answer}})
    fox.reach(ask="waiting")
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["output"]["ask"] == 1
