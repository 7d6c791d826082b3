"""Each way of running fox. Each returns an envelope's data, or None if it has printed its own output."""

import asyncio
import sys
from pathlib import Path

from foxflow.executors.agents.adapter import Failed, Said
from foxflow.executors.agents.controls import Assignment
from foxflow.fox.conversation import ModelConversation, open_conversation
from foxflow.fox.observer import EngineObserver, Observer, UsageCounter
from foxflow.fox.result import AgentResult
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Json, encode, tail
from foxflow.model.workspace import Workspace


def run_for_engine(assignment: Assignment, workspace: Workspace, prompt: str, directory: Path) -> None:
    """Run one turn of a node, and print its notes as JSON lines."""
    observer = EngineObserver(directory)
    try:
        _, outcome = asyncio.run(_one_turn(assignment, workspace, observer, prompt))
    except Exception as error:
        failure = as_failure(error)
        observer.on_note(
            Failed(failure["message"], failure["details"].get("status"), failure["details"].get("resets_at"))
        )
        sys.exit(1)
    if isinstance(outcome, AgentResult):
        observer.on_note(Said(encode(outcome.value)))


def run_once(assignment: Assignment, workspace: Workspace, prompt: str, *, shown: bool) -> Json:
    """Run one turn for a pipe, or on the terminal if it is `shown`."""
    if shown:
        from foxflow.fox.chat.loop import reply_once

        _ensure_result(assignment, asyncio.run(reply_once(assignment, workspace, prompt)))
        return None
    counter = UsageCounter()
    conversation, outcome = asyncio.run(_one_turn(assignment, workspace, counter, prompt))
    _ensure_result(assignment, outcome)
    given = {"result": outcome.value} if isinstance(outcome, AgentResult) else {"message": outcome}
    return {**given, "session": conversation.session, "usage": counter.usage.report()}


def run_chat(assignment: Assignment, workspace: Workspace, prompt: str | None) -> None:
    """Hold a conversation at the terminal."""
    from foxflow.fox.chat.loop import keep_replying

    asyncio.run(keep_replying(assignment, workspace, prompt))


def _ensure_result(assignment: Assignment, outcome: str | AgentResult) -> None:
    if assignment.schema is not None and not isinstance(outcome, AgentResult):
        raise FoxflowError("EAGENT", f"the model gave no result that fits --schema; it said: {tail(outcome, 300)}")


async def _one_turn(
    assignment: Assignment, workspace: Workspace, observer: Observer, prompt: str
) -> tuple[ModelConversation, str | AgentResult]:
    async with open_conversation(assignment, workspace, observer) as conversation:
        return conversation, await conversation.send(prompt)
