"""What is too slow or too rare to have a real CLI report: prices, lost session files, and a long wait."""

import time
from datetime import UTC, datetime

import pytest

from foxflow.executors.agents.adapter import Failed, Spent, Totalled, Turn
from foxflow.executors.agents.prices import estimate_cost
from foxflow.executors.agents.registry import ADAPTERS
from foxflow.model.usage import Usage


def notes(name, *lines, spent=None):
    turn = Turn(None, "edit", ["push"], None, spent or Usage(), "/work", {"HOME": "/nowhere"}, "/turn", "/mailbox")
    adapter, found = ADAPTERS[name](turn), []
    for line in lines:
        found += adapter.read_text(line) if isinstance(line, str) else adapter.read(line)
    return [*found, *adapter.poll(), *adapter.finish()]


def total(found):
    usage = Usage()
    for note in found:
        usage = usage.plus(note.usage) if isinstance(note, Spent) else usage
    return usage


def pi_message(ending="stop"):
    usage = {"input": 1, "cacheRead": 2, "cacheWrite": 4, "output": 3, "cost": {"total": 0}}
    message = {"role": "assistant", "content": [], "usage": usage, "stopReason": ending, "provider": "p", "model": "m"}
    return {"type": "message_end", "message": message}


OPENCODE = {"input": 1, "cache": {"read": 2, "write": 4}, "output": 1, "reasoning": 2}
DROID = {"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 4, "output_tokens": 3}
GEMINI = {"total_tokens": 10, "input_tokens": 7, "cached": 2, "input": 5, "output_tokens": 1}
REQUESTS = {
    "droid": {"type": "completion", "usage": DROID},
    "gemini": {"type": "result", "status": "success", "stats": {**GEMINI, "models": {"m": GEMINI}}},
    "opencode": {"type": "step_finish", "part": {"tokens": OPENCODE, "cost": 0}},
    "pi": pi_message(),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_writes_to_the_cache_are_input_and_thinking_is_output(name):
    assert total(notes(name, REQUESTS[name])) == Usage(7, 3, unpriced=1, cached_tokens=2)


def test_a_running_total_is_charged_only_what_is_new():
    before, new = Usage(10, 2, unpriced=1, cached_tokens=5), Usage(14, 6, unpriced=1, cached_tokens=4)
    claude = {"inputTokens": 10, "cacheReadInputTokens": 9, "cacheCreationInputTokens": 5, "outputTokens": 8}
    codex = {"input_tokens": 24, "cached_input_tokens": 9, "output_tokens": 8}
    assert Totalled(new) in notes("claude", {"type": "result", "modelUsage": {"model": claude}}, spent=before)
    assert total(notes("codex", {"type": "turn.completed", "usage": codex}, spent=before)) == new


def test_a_failed_turn_whose_session_file_is_out_of_reach_is_partial():
    failed = {"type": "turn.failed", "error": {"message": "no"}}
    assert total(notes("codex", {"type": "thread.started", "thread_id": "1"}, failed)).partial


def test_short_requests_are_not_priced_as_a_long_one():
    one, ten, long = (
        estimate_cost("gpt-6.3-astra", n, read, 0, 0, 0) for n, read in ((1, 50_000), (10, 500_000), (1, 500_000))
    )
    assert 10 * one == pytest.approx(ten)
    assert ten < long


def test_pi_fails_only_if_its_last_request_did():
    assert Failed("error") in notes("pi", pi_message(), pi_message("error"))
    assert Failed("error") not in notes("pi", pi_message("error"), pi_message())


def test_opencode_has_met_a_limit_if_nothing_follows_a_failed_request():
    def logged(seconds_ago):
        at = datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat()
        return f'timestamp={at} level=ERROR message="stream error" mode=primary error.error="AI_APICallError: no"'

    assert Failed("no", 429) in notes("opencode", logged(90))
    assert Failed("no", 429) not in notes("opencode", logged(5))
    assert Failed("no", 429) not in notes("opencode", logged(90), {"type": "step_start"})
