"""The fold of a running agent's question. Unlike a gate, the agent keeps its slot and goes on after the answer."""

from foxflow.engine.scheduler.state import Attempt, Inquiry
from foxflow.model.events import Event
from foxflow.model.waits import Answer


def begin(attempt: Attempt, event: Event) -> None:
    attempt.inquiry, attempt.question = Inquiry(event.facts["key"], event.seq, event.at), event.value
    attempt.instance.scope.run.touch(attempt)


def end(attempt: Attempt, event: Event, answer: Answer | None = None) -> None:
    assert attempt.inquiry
    if answer:
        attempt.answers[attempt.inquiry.key] = answer
    attempt.waited += event.at - attempt.inquiry.at
    attempt.inquiry, attempt.question, attempt.heard_at = None, None, event.at
    attempt.instance.scope.run.touch(attempt)
