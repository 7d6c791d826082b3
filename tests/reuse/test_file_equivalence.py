"""For commands that read and write files, a fork gives what a fresh run does: its output, and its worktrees' trees."""

import random

import pytest

from tests.reuse.counting import call
from tests.workbench import command

FILES = ("p", "q", "d/r")
FORKS = 4


def reader(dice):
    return command(f'echo "$(cat {dice.choice(FILES)} 2>/dev/null) $(cat) {dice.randint(0, 1)}" | cksum')


def writer(dice):
    """A command that leaves a trace of all that it has seen, and of each time that it runs."""
    source, target = dice.choice(FILES), dice.choice([*FILES, "made", "d/made"])
    change = dice.choice([f'echo "$seen" >> {target}', f'echo "$seen" > {target}', f"rm -f {target}", "true"])
    commit = dice.choice(["", "", "git add --all; git commit --quiet --allow-empty --message Mine;"])
    ending = dice.choice(["echo same", 'echo "$seen"'])
    return command(f"seen=$( (cat {source} 2>/dev/null; cat) | cksum); mkdir -p d; {change}; {commit} {ending}")


def step(dice):
    keys = [{}, {}, {"cache": True}, {"repeat": {"max": "{{ inputs.n }}"}}, {"input": "{{ inputs.x }}"}]
    keys += [{"for_each": {"in": "[inputs.x, 7]", "parallel": 1}}, {"when": "inputs.x != 1"}]
    return dice.choice([writer, writer, reader])(dice) | dice.choice(keys)


def chain(dice):
    return {f"s{n}": step(dice) | {"needs": [{"from": f"s{n - 1}", "trigger": "always"}] * bool(n)} for n in range(3)}


def node(dice, earlier):
    needs = {"needs": dice.sample(earlier, dice.randint(0, min(1, len(earlier))))}
    worktree = {"worktree": {"keep": dice.choice(["always", "never"])}}
    match dice.choice(["reader", "cached", "single", "items", "flow", "flow"]):
        case "reader":
            return reader(dice) | needs
        case "cached":
            return reader(dice) | needs | {"cache": True}
        case "single":
            return writer(dice) | needs | worktree
        case "items":
            return writer(dice) | needs | worktree | {"for_each": "[inputs.n, inputs.x]"}
    return {"kind": "flow", "nodes": chain(dice)} | needs | worktree


def edit(dice, fox, git, nodes, inputs):
    label = dice.choice(list(nodes))
    match dice.choice(["file", "commit", "node", "step", "step", "input", "nothing"]):
        case "file":
            fox.write(dice.choice(FILES), f"{dice.randint(0, 2)}\n")
        case "commit":
            fox.write(dice.choice(FILES), f"{dice.randint(0, 2)}\n")
            git("add", "--all")
            git("commit", "--quiet", "--allow-empty", "--message", "An edit")
        case "step" if "nodes" in nodes[label]:
            steps, name = nodes[label]["nodes"], dice.choice(["s0", "s1", "s2"])
            steps[name] = step(dice) | {"needs": steps[name]["needs"]}
        case "node" | "step":
            nodes[label] = node(dice, list(nodes)[: list(nodes).index(label)])
        case "input":
            inputs |= dice.choice([{"x": dice.randint(0, 2)}, {"n": dice.randint(1, 3)}])


def outcome(fox, git, method, **params):
    """A run's id, with its output and the tree of each of its branches."""
    ended = call(fox, method, env=fox.env, **params)
    logs = fox.logs(ended["run_id"], "worktree.committed")
    branches = {entry["node"]: entry["envelope"]["data"]["branch"] for entry in logs}
    trees = git("rev-parse", *(f"{branch}^{{tree}}" for branch in branches.values())).split() if branches else []
    return ended["run_id"], (ended["output"], dict(zip(branches, trees, strict=True)))


@pytest.mark.parametrize("seed", range(4))
def test_a_fork_equals_a_fresh_run_whatever_was_edited(fox, git, seed):
    dice, nodes, inputs, reused = random.Random(seed), {}, {"x": 0, "n": 2}, 0
    for name in FILES:
        fox.write(name, "0\n")
    git("add", "--all")
    git("commit", "--quiet", "--message", "Files")
    for number in range(4):
        nodes[f"n{number}"] = node(dice, list(nodes))
    flow = {"nodes": nodes, "output": {label: f"{{{{ nodes.{label}.data }}}}" for label in nodes}}
    fox.ok("daemon", "start")
    latest, _ = outcome(fox, git, "run", file=fox.flow_file(flow), input=inputs)
    for _ in range(FORKS):
        edit(dice, fox, git, nodes, inputs)
        call(fox, "flow.apply", file=fox.flow_file(flow), env=fox.env)
        again = {"from": dice.choice([[], [], [dice.choice(list(nodes))]])}
        latest, forked = outcome(fox, git, "flow.fork", run=latest, input=inputs, wait=True, **again)
        assert forked == outcome(fox, git, "flow.start", flow="f", input=inputs, no_cache=True, wait=True)[1]
        reused += sum("source" in each or "sources" in each for each in fox.nodes(latest).values())
    assert reused
