"""Budgets and prices. Each turn of a fake uses 7 tokens, unless it says otherwise."""

import pytest

from tests.fakes import fake, install_fakes, turns
from tests.reuse.counting import counted, kill_daemon, ran
from tests.workbench import eventually


def spending(cost=None, model="model", then="sys.exit()", **keys):
    """An agent that reports a million tokens read, half of them from the cache."""
    usage = {model: {"inputTokens": 500_000, "cacheReadInputTokens": 500_000, "outputTokens": 0}}
    began = f"emit(type='system', subtype='init', session_id='other', model={model!r})"
    result = f"emit(type='result', modelUsage={usage}, total_cost_usd={cost})"
    return fake(f"{began}; say('done'); {result}; {then}", output_mode="session_summary", **keys)


def paused(fox):
    return eventually(lambda: (status := fox.status())["run_state"] == "paused" and status)


def test_a_run_pauses_at_its_limit_and_counts_nothing_twice(fox):
    install_fakes(fox)
    inner = {"b": spending(1.0, then="wait_for('go'); sys.exit()")}
    nodes = {
        "a": spending(1.0),
        "sub": {"kind": "flow", "needs": "a", "nodes": inner},
        "c": fake("push(3)", needs="sub"),
        "end": counted(needs="c"),
    }
    fox.start({"budget": {"usd": 2}, "nodes": nodes})
    eventually(lambda: fox.status()["usage"]["cost_usd"] == 2)
    kill_daemon(fox)
    fox.write("go", "")
    status = paused(fox)
    assert "$2 of a budget of $2" in status["reason"]
    assert (status["usage"]["input_tokens"], sorted(turns(fox))) == (2_000_000, ["a", "sub/b"])

    fox.fails("ELIMIT", "flow", "start", "f")
    fox.fails("EARG", "flow", "start", "f", "--budget", "usd=lots")
    fox.ok("flow", "start", "f", "--budget", "usd=3,tokens=2000007")
    assert "2,000,007 tokens" in paused(fox)["reason"]
    assert ran(fox) == []

    fox.ok("daemon", "restart")
    assert paused(fox)["budget"] == {"usd": 3, "tokens": 2_000_007}
    done = fox.ok("flow", "resume", "f", "--budget", "tokens=3000000", "--wait")
    assert (done["output"], done["usage"]["cost_usd"], ran(fox)) == ("3", 2, ["end"])
    assert [len(each) for each in turns(fox).values()] == [1, 1, 1]


def test_a_node_past_its_own_budget_fails(fox):
    install_fakes(fox)
    nodes = {
        "exact": fake("push(1)", budget={"tokens": 7}),
        "pushed": fake("push('paid for')", budget={"tokens": 6}, retry={"max_attempts": 3, "delay": 0}),
        "midway": spending(2.0, then="wait_for('never')", budget={"usd": 1}),
        "loop": fake("push(1)", repeat={"max": 9}, budget={"tokens": 10}),
        "sub": {"kind": "flow", "budget": {"tokens": 6}, "nodes": {"a": fake("push(1)"), "b": counted(needs="a")}},
    }
    fox.run_fails("ELIMIT", {"nodes": nodes})
    errors = fox.errors()
    assert {label: error["code"] for label, error in errors.items()} == dict.fromkeys(list(nodes)[1:], "ELIMIT")
    assert errors["pushed"]["details"]["result"] == "paid for"
    assert {node: len(each) for node, each in turns(fox).items()} == dict.fromkeys(
        ["exact", "pushed", "midway", "loop.1", "loop.2", "sub/a"], 1
    )
    assert ran(fox) == []


def test_a_price_that_is_not_reported_is_estimated_or_unknown(fox):
    install_fakes(fox)
    nodes = {
        "listed": spending(model="openai/gpt-4o"),
        "unlisted": spending(model="home-made", budget={"usd": 0.01}),
        "after": counted(needs=["listed", "unlisted"]),
    }
    fox.start({"nodes": nodes}, "--budget", "1")
    assert "partly estimated" in paused(fox)["reason"]
    fox.reach(listed="completed", unlisted="completed")
    rows = fox.nodes()
    listed, unlisted = rows["listed"]["usage"], rows["unlisted"]["usage"]
    assert (listed["pricing"], listed["cost_usd"]) == ("estimated", None)
    assert listed["estimated_cost_usd"] == pytest.approx(2.5 / 2 + 1.25 / 2)
    assert (unlisted["pricing"], unlisted["cost_usd"], unlisted["estimated_cost_usd"]) == ("unknown", None, 0)
