from foxflow.executors.agents.adapter import Said, Spent
from tests.harness.den import call
from tests.real_agents.rig import KEY
from tests.real_agents.scripted_model import Script

WARNING = "You keep making the same calls"


def test_a_session_resumes_and_stays_as_it_was(den):
    den.write("note", f"a heron, and {KEY}")
    den.calls(call("read", path="note"))
    first, den.model.script = den.session, Script()
    den.turn("An aside.", session=first)
    den.turn("Go on.", session=first)
    last = den.model.requests[-1].text
    assert [text in last for text in ("a heron", "Go on.", "An aside.", KEY)] == [True, True, False, False]


def test_a_session_that_cannot_be_resumed(den):
    den.write(".foxflow/sessions/damaged.json", "[1]")
    for session, code in {"gone": "ENOTFOUND", "damaged": "EPARSE", "../../note": "EARG"}.items():
        assert session in den.fails(code, session=session).message


def test_old_output_is_pruned(den):
    for name in "abcd":
        den.write(name, name * 3000)
    den.calls(*(call("read", path=name) for name in "abcd"), context_window=5000)
    before, after = (request.text for request in den.model.requests[-2:])
    assert [name * 3000 in before for name in "abc"] == [True, True, True]
    assert [name * 3000 in after for name in "abcd"] == [False, False, False, True]


def test_the_conversation_is_summarised_at_four_fifths_of_the_window(den):
    for name in ("heron", "egret", "ibis"):
        den.write(name, f"one {name}")
    steps = tuple(call("read", path=name) for name in ("heron", "egret", "ibis"))
    usages = (100, 75_000, 81_000)
    scripts = iter([*(Script(steps, input_tokens=n) for n in usages), Script(final_text="Two birds."), Script()])
    den.model.script = lambda request: next(scripts)
    assert den.turn(context_window=100_000) == "done"
    *_, summarising, last = (request.text for request in den.model.requests)
    assert all(text in summarising for text in ("Summarise", "one heron", "one egret"))
    assert [text in last for text in ("Two birds.", "Do the work.", "one ibis", "one heron")] == [True] * 3 + [False]
    assert (len(den.told(Spent)), den.told(Said)) == (5, [Said("done")])
    den.model.script = Script()
    den.turn("Go on.", session=den.session, context_window=100_000)
    assert [text in den.model.requests[-1].text for text in ("Two birds.", "one heron")] == [True, False]


def test_it_is_summarised_too_when_the_server_says_that_it_is_too_long(den):
    steps = Script((call("list"), call("list", glob="*.py")))
    too_long = Script(status=400, complaint="This model's maximum context length is 4096 tokens.")
    scripts = iter([steps, steps, too_long, Script(final_text="Nothing yet."), Script()])
    den.model.script = lambda request: next(scripts)
    assert den.turn() == "done"
    assert "Nothing yet." in den.model.requests[-1].text


def test_repetition_is_pointed_out_once_and_then_ends_the_turn(den):
    den.model.script = Script((call("list"), call("read", path="gone")) * 9)
    assert "repeating" in den.fails("ELIMIT").message
    assert [request.text.count(WARNING) for request in den.model.requests] == [0] * 6 + [1]


def test_a_model_that_heeds_the_warning_goes_on(den):
    den.calls(*[call("list")] * 3, call("list", glob="*.py"))
    assert den.heard(WARNING)


def test_the_same_call_with_new_results_is_progress(den):
    den.calls(*["echo >> log; wc -l log"] * 5, permissions="full")
    assert not den.heard(WARNING)
