"""For deterministic nodes, a fork gives what a fresh run of the changed flow does."""

import random

from foxflow.model.errors import RunError
from tests.reuse.counting import call, jq

SEEDS = 25
FORKS = 3
NUMBER = "([.. | numbers] | add // 0)"


def random_node(dice, earlier, depth=0):
    """A node whose result is numbers, which every change to it or to what it reads is likely to move."""
    needs = dice.sample(earlier, dice.randint(0, min(2, len(earlier))))
    node = jq(f"({NUMBER} * {dice.randint(1, 3)} + {dice.randint(0, 2)}) % 7")
    names = ["inputs.x", "inputs.y", *(f"nodes.{label}.data" for label in needs)]
    match dice.choice(["plain", "input", "template", "items", "rounds", "fails", "when", *(["flow"] * (depth < 2))]):
        case "input":
            node["input"] = f"{{{{ {dice.choice(names)} }}}}"
        case "template":
            node = reading(dice.choice(names))
        case "items":
            node = dice.choice([node, reading("index")])
            node["for_each"] = dice.choice(["[inputs.x, 1, inputs.y]", "range(inputs.x) | list", [2, 1, 1]])
        case "rounds":
            node = reading("previous") | {"repeat": {"max": "{{ inputs.y + 1 }}"}}
        case "fails":
            node = jq(f'{NUMBER} | if . % 2 == 0 then error("even") end', allow_failure=True)
        case "when":
            node["when"] = f"inputs.x != {dice.randint(0, 2)}"
        case "flow":
            node = {"kind": "flow", "nodes": random_graph(dice, 2, depth + 1)}
            node |= dice.choice([{}, {"for_each": "[inputs.y, inputs.x]"}, {"cache": True}])
    edge = {"transform": "jq_filter", "transform_config": {"filter": f"{NUMBER} + {dice.randint(0, 1)}"}}
    return node | {"needs": [{"from": label, **dice.choice([{}, {"trigger": "always"}, edge])} for label in needs]}


def reading(name):
    return {"kind": "transform", "transform": "template", "template": f"{{{{ data }}}}+{{{{ {name} }}}}"}


def random_graph(dice, size, depth=0):
    labels = [f"n{depth}{position}" for position in range(size)]
    return {label: random_node(dice, labels[:position], depth) for position, label in enumerate(labels)}


def change(dice, nodes):
    """Replace one node, at any depth."""
    labels = list(nodes)
    position = dice.randrange(len(labels))
    if "nodes" in nodes[labels[position]] and dice.random() < 0.7:
        change(dice, nodes[labels[position]]["nodes"])
    else:
        nodes[labels[position]] = random_node(dice, labels[:position], int(labels[0][1]))


def outcome(fox, method, **params):
    try:
        ended = call(fox, method, env=fox.env, **params)
    except RunError as error:
        ended = error.data
    return ended["run_id"], (ended["run_state"], ended["output"])


def test_a_fork_equals_a_fresh_run_of_the_changed_flow(fox):
    fox.ok("daemon", "start")
    reused = 0
    for seed in range(SEEDS):
        dice = random.Random(seed)
        nodes, inputs = random_graph(dice, 6), {"x": 1, "y": 2}
        output = {label: f"{{{{ nodes.{label}.data }}}}" for label in nodes}
        flow = {"nodes": nodes, "output": output}
        latest, _ = outcome(fox, "run", file=fox.flow_file(flow), input=inputs)
        for _ in range(FORKS):
            change(dice, nodes)
            inputs |= dice.choice([{}, {dice.choice("xy"): dice.randint(0, 2)}])
            again = dice.sample(list(nodes), dice.randint(0, 1))
            call(fox, "flow.apply", file=fox.flow_file(flow), env=fox.env)
            latest, forked = outcome(fox, "flow.fork", run=latest, input=inputs, wait=True, **{"from": again})
            _, fresh = outcome(fox, "flow.start", flow="f", input=inputs, no_cache=True, wait=True)
            assert (forked, fresh[0]) == (fresh, "completed"), seed
            reused += sum("source" in node for node in call(fox, "flow.status", run=latest)["nodes"])
    assert reused > SEEDS * FORKS / 2
