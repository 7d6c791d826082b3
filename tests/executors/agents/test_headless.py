"""A known CLI's part is played by a shell script that prints its events."""

import json
import os


def install(fox, *events):
    fox.write("events", "".join(f"{json.dumps(event)}\n" for event in events))
    fox.write("bin/droid", "#!/bin/sh\ncat >> prompts; cat events").chmod(0o700)
    fox.env["PATH"] = f"{fox.root / 'bin'}:{os.defpath}"


def test_ask_is_a_second_turn_that_is_told_of_the_first(fox):
    said = {"type": "message", "role": "assistant", "text": "All is well."}
    install(fox, said, {"type": "completion", "usage": {"input_tokens": 5, "output_tokens": 2}})
    fox.build({"a": {"kind": "agent", "agent": "droid", "prompt": "Look.", "output_mode": "ask", "ask": "And?"}})
    run = fox.ok("flow", "start", "f", "--wait")
    assert run["output"] == {"reply": "All is well."}
    assert (run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == (10, 4)
    prompts = (fox.root / "prompts").read_text()
    assert [prompts.count(part) for part in ("Look.", "All is well.", "And?")] == [2, 1, 1]
    assert [entry["envelope"]["data"]["text"] for entry in fox.logs(event="node.progress")] == ["All is well."] * 2


def test_a_reported_failure_is_no_success_whatever_the_exit_status(fox):
    install(fox, {"type": "error", "message": "out of credit"})
    fox.build({"a": {"kind": "agent", "agent": "droid", "prompt": "Look.", "output_mode": "session_summary"}})
    assert "out of credit" in fox.fails("EAGENT", "flow", "start", "f", "--wait")["message"]
