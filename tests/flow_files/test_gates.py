from tests.workbench import command, eventually


def asking(fox, *addresses):
    """Wait until exactly these gates are asking, and give their prompts."""

    def prompts():
        gates = {gate["node"]: gate["prompt"] for gate in fox.ok("flow", "status", "f")["gates"]}
        return gates.keys() == set(addresses) and [gates[address] for address in addresses]

    return eventually(prompts)


def answer(node, *flags):
    return ("flow", "answer", "f", "--node", node, *flags)


def test_gates_in_a_fan_out_hold_no_slot_and_are_answered_in_any_order(fox):
    gate = {"kind": "gate", "prompt": "Ship {{ item }}?", "for_each": {"in": ["a", "b", "c"], "min_ok": 2}}
    nodes = {"ask": gate, "nap": {"kind": "wait", "duration": "10ms"}, "work": command("true", needs="nap")}
    fox.start({"max_parallel": 1, "nodes": nodes, "output": ["{{ nodes.ask.data }}", "{{ nodes.ask.answer }}"]})
    assert asking(fox, "ask.0", "ask.1", "ask.2") == ["Ship a?", "Ship b?", "Ship c?"]
    fox.reach(ask="waiting", work="completed")
    assert "ask.0, ask.1, ask.2" in fox.fails("EARG", *answer("ask", "--approve"))["message"]
    fox.fails("EARG", *answer("ask.0", "--approve", "--reject"))
    fox.fails("ESTATE", *answer("work", "--approve"))
    fox.fails("ESTATE", "flow", "output", "f", "--node", "ask.0", "--data", "1")
    fox.ok(*answer("ask.2", "--approve"))
    fox.fails("EALREADY", *answer("ask.2", "--reject"))
    fox.ok("daemon", "restart")
    fox.ok(*answer("ask.0", "--reject", "--comment", "not yet"))
    assert fox.ok(*answer("ask", "--approve"))["node"] == "ask.1"
    (rejected, *approved), answers = fox.ok("flow", "wait", "f")["output"]
    assert (rejected["error"]["code"], approved) == ("EPOLICY", ["b", "c"])
    assert answers == [{"approved": False, "comment": "not yet"}, *[{"approved": True, "comment": None}] * 2]


def test_a_gate_in_a_loop_asks_each_round_and_holds_its_answer_to_the_schema(fox):
    fox.start("""
        nodes:
          cycle:
            kind: flow
            repeat: {until: data.score > 5, max: 3}
            nodes:
              rate:
                kind: gate
                prompt: Better than {{ previous.score | default('nothing') }}?
                schema: {type: object, required: [score]}
    """)
    assert asking(fox, "cycle.1/rate") == ["Better than nothing?"]
    fox.fails("EARG", *answer("rate", "--approve"))
    fox.fails("ESCHEMA", *answer("rate", "--data", "null"))
    fox.ok(*answer("rate", "--data", {"score": 2}))
    assert asking(fox, "cycle.2/rate") == ["Better than 2?"]
    fox.fails("EALREADY", *answer("cycle.1/rate", "--data", {"score": 9}))
    fox.ok("flow", "pause", "f")
    fox.ok(*answer("cycle.2/rate", "--data", {"score": 7}))
    fox.ok("flow", "start", "f")
    assert fox.ok("flow", "wait", "f")["output"] == {"score": 7}
    fox.fails("EALREADY", *answer("rate", "--reject"))
