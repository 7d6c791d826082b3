"""What the scripted model never gives a real CLI to report: cached tokens, and a request that fails only once."""

import pytest

from foxflow.executors.agents.adapter import Failed, Spent, Turn
from foxflow.executors.agents.registry import ADAPTERS
from foxflow.model.usage import Usage


def notes(name, *events, spent=None):
    adapter = ADAPTERS[name](Turn(None, "edit", ["push"], None, spent or Usage(), "/work", {}, "/turn", "/mailbox"))
    return [*(note for event in events for note in adapter.read(event)), *adapter.finish()]


def pi_message(ending="stop"):
    usage = {"input": 1, "cacheRead": 2, "cacheWrite": 4, "output": 3, "cost": {"total": 0}}
    message = {"role": "assistant", "content": [], "usage": usage, "stopReason": ending}
    return {"type": "message_end", "message": message}


def opencode_step():
    tokens = {"input": 1, "cache": {"read": 2, "write": 4}, "output": 1, "reasoning": 2}
    return {"type": "step_finish", "part": {"tokens": tokens, "cost": 0}}


DROID = {"input_tokens": 2, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 8, "output_tokens": 6}
GEMINI = {"total_tokens": 20, "input_tokens": 14, "cached": 4, "input": 10, "output_tokens": 2}
TURNS = {
    "droid": [{"type": "completion", "usage": DROID}],
    "gemini": [{"type": "result", "status": "success", "stats": GEMINI}],
    "opencode": [opencode_step(), opencode_step()],
    "pi": [pi_message(), pi_message()],
}


@pytest.mark.parametrize("name", TURNS)
def test_cached_tokens_are_input_and_a_turn_is_unpriced_once(name):
    total = Usage()
    for note in notes(name, *TURNS[name]):
        assert isinstance(note, Spent)
        total = total.plus(note.usage)
    assert total == Usage(14, 6, unpriced=1, cached_tokens=4)


CLAUDE = {"inputTokens": 10, "cacheReadInputTokens": 9, "cacheCreationInputTokens": 5, "outputTokens": 8}
RUNNING_TOTALS = {
    "claude": {"type": "result", "modelUsage": {"model": CLAUDE}},
    "codex": {"type": "turn.completed", "usage": {"input_tokens": 24, "cached_input_tokens": 9, "output_tokens": 8}},
}


@pytest.mark.parametrize("name", RUNNING_TOTALS)
def test_a_resumed_turn_is_charged_only_what_is_new(name):
    before = Usage(10, 2, unpriced=1, cached_tokens=5)
    assert notes(name, RUNNING_TOTALS[name], spent=before) == [Spent(Usage(14, 6, unpriced=1, cached_tokens=4))]


def test_pi_fails_only_if_its_last_request_did():
    assert Failed("error") in notes("pi", pi_message(), pi_message("error"))
    assert Failed("error") not in notes("pi", pi_message("error"), pi_message())
