import os
import time

import pytest

from foxflow.executors.agents.adapter import Began, Retrying, Said, Spent
from tests.fox.fixtures import call
from tests.real_agents.rig import KEY
from tests.real_agents.scripted_model import Script


@pytest.mark.parametrize(
    ("name", "sent", "path"),
    [
        ("qwen3:8b", "qwen3:8b", "/v1/chat/completions"),
        ("openai:gpt-6.1-sol", "gpt-6.1-sol", "/v1/responses"),
        ("anthropic:claude-sonnet-5-5", "claude-sonnet-5-5", "/v1/messages"),
        (
            "google:gemini-3.5-flash-lite",
            "gemini-3.5-flash-lite",
            "/v1beta/models/gemini-3.5-flash-lite:streamGenerateContent",
        ),
    ],
)
def test_each_provider_streams_a_turn_with_a_tool(agent, name, sent, path):
    url = agent.model.url
    os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL=url, GOOGLE_API_KEY=KEY)
    agent.write("note", "a heron")
    agent.calls(call("read", path="note"), model=name)
    assert [request.path.partition("?")[0] for request in agent.model.requests] == [path, path]
    assert agent.model_was_sent("a heron")
    assert (agent.streamed, agent.notes_of(Said), agent.notes_of(Began)[0].model) == ("done", [Said("done")], sent)
    spent = [note.usage for note in agent.notes_of(Spent)]
    assert [(usage.input_tokens, usage.output_tokens) for usage in spent] == [(100, 20), (100, 20)]
    assert all(usage.known_cost_usd > 0 for usage in spent) == (name != sent)


def test_a_model_that_cannot_be_used_is_named_before_any_request(agent):
    assert "[agents.fox]" in agent.fails("EARG", model=None).message
    assert "ANTHROPIC_API_KEY" in agent.fails("EARG", model="anthropic:claude-sonnet-5-5").message
    for endpoint in ("127.0.0.1/v1", "http://127.0.0.1:port", ""):
        os.environ["OPENAI_BASE_URL"] = endpoint
        assert "OPENAI_BASE_URL" in agent.fails("EARG", model="qwen3:8b").message
    assert "antropic:claude" in agent.fails("EARG", model="antropic:claude").message
    assert not agent.model.requests


def test_a_request_is_sent_again_when_the_server_says(agent):
    scripts = iter([Script(status=429, retry_after=0), Script(status=503), Script()])
    agent.model.script = lambda request: next(scripts)
    assert agent.turn() == "done"
    assert [note.status for note in agent.notes_of(Retrying)] == [429, 503]


@pytest.mark.parametrize(("status", "retry_after", "requests"), [(429, 0, 5), (429, 3600, 1), (401, None, 1)])
def test_it_gives_up_on_what_waiting_will_not_fix(agent, status, retry_after, requests):
    agent.model.script = Script(status=status, retry_after=retry_after)
    error = agent.fails("EAGENT")
    assert error.details.pop("resets_at", None) == (pytest.approx(time.time() + 3600, abs=90) if retry_after else None)
    assert (error.message, error.details) == (
        f"scripted answered {status}: scripted failure {status}",
        {"status": status},
    )
    assert (len(agent.model.requests), len(agent.notes_of(Retrying))) == (requests, requests - 1)


def test_max_turns(agent):
    agent.model.script = Script(tuple(call("list", glob=str(number)) for number in range(9)))
    assert "3 requests of `max_turns`" in agent.fails("ELIMIT", max_turns=3).message
    assert len(agent.model.requests) == 3
