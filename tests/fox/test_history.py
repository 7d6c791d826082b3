from foxflow.executors.agents.adapter import Said, Spent
from tests.fox.fixtures import call
from tests.real_agents.rig import KEY
from tests.real_agents.scripted_model import Script

WARNING = "You keep making the same calls"


def test_a_session_resumes_and_stays_as_it_was(agent):
    agent.write("note", f"a heron, and {KEY}")
    agent.calls(call("read", path="note"))
    first, agent.model.script = agent.session, Script()
    agent.turn("An aside.", session=first)
    agent.turn("Go on.", session=first)
    last = agent.model.requests[-1].text
    assert [text in last for text in ("a heron", "Go on.", "An aside.", KEY)] == [True, True, False, False]


def test_a_session_that_cannot_be_resumed(agent):
    agent.write(".foxflow/sessions/damaged.json", "[1]")
    for session, code in {"gone": "ENOTFOUND", "damaged": "EPARSE", "../../note": "EARG"}.items():
        assert session in agent.fails(code, session=session).message


def test_old_output_is_pruned(agent):
    for name in "abcd":
        agent.write(name, name * 3000)
    agent.calls(*(call("read", path=name) for name in "abcd"), context_window=5000)
    before, after = (request.text for request in agent.model.requests[-2:])
    assert [name * 3000 in before for name in "abc"] == [True, True, True]
    assert [name * 3000 in after for name in "abcd"] == [False, False, False, True]


def test_the_conversation_is_summarised_at_four_fifths_of_the_window(agent):
    for name in ("heron", "egret", "ibis"):
        agent.write(name, f"one {name}")
    steps = tuple(call("read", path=name) for name in ("heron", "egret", "ibis"))
    usages = (100, 75_000, 81_000)
    scripts = iter([*(Script(steps, input_tokens=n) for n in usages), Script(final_text="Two birds."), Script()])
    agent.model.script = lambda request: next(scripts)
    assert agent.turn(context_window=100_000) == "done"
    *_, summarising, last = (request.text for request in agent.model.requests)
    assert all(text in summarising for text in ("Summarise", "one heron", "one egret"))
    assert [text in last for text in ("Two birds.", "Do the work.", "one ibis", "one heron")] == [True] * 3 + [False]
    assert (len(agent.notes_of(Spent)), agent.notes_of(Said)) == (5, [Said("done")])
    agent.model.script = Script()
    agent.turn("Go on.", session=agent.session, context_window=100_000)
    assert [text in agent.model.requests[-1].text for text in ("Two birds.", "one heron")] == [True, False]


def test_it_is_summarised_too_when_the_server_says_that_it_is_too_long(agent):
    steps = Script((call("list"), call("list", glob="*.py")))
    too_long = Script(status=400, complaint="This model's maximum context length is 4096 tokens.")
    scripts = iter([steps, steps, too_long, Script(final_text="Nothing yet."), Script()])
    agent.model.script = lambda request: next(scripts)
    assert agent.turn() == "done"
    assert "Nothing yet." in agent.model.requests[-1].text


def test_repetition_is_pointed_out_once_and_then_ends_the_turn(agent):
    agent.model.script = Script((call("list"), call("read", path="gone")) * 9)
    assert "repeating" in agent.fails("ELIMIT").message
    assert [request.text.count(WARNING) for request in agent.model.requests] == [0] * 6 + [1]


def test_a_model_that_heeds_the_warning_goes_on(agent):
    agent.calls(*[call("list")] * 3, call("list", glob="*.py"))
    assert agent.model_was_sent(WARNING)


def test_the_same_call_with_new_results_is_progress(agent):
    agent.calls(*["echo >> log; wc -l log"] * 5, permissions="full")
    assert not agent.model_was_sent(WARNING)
