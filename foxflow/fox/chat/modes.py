"""Each way of running fox. They give what a command gives: an envelope's data, or None if they have printed it."""

import asyncio
import sys
from pathlib import Path

from foxflow.executors.agents.adapter import Failed, Said
from foxflow.executors.agents.assignment import Assignment
from foxflow.fox.assembly import converse
from foxflow.fox.audience import Audience
from foxflow.fox.chat.tally import Tally
from foxflow.fox.conversation import Conversation
from foxflow.fox.events import Events
from foxflow.fox.result import Result
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Json, encode, tail
from foxflow.model.workspace import Workspace


def for_engine(assignment: Assignment, workspace: Workspace, prompt: str, directory: Path) -> None:
    events = Events(directory)
    try:
        _, outcome = asyncio.run(_one_turn(assignment, workspace, events, prompt))
    except Exception as error:
        failure = as_failure(error)
        events.tell(Failed(failure["message"], failure["details"].get("status")))
        sys.exit(1)
    if isinstance(outcome, Result):
        events.tell(Said(encode(outcome.value)))


def once(assignment: Assignment, workspace: Workspace, prompt: str, *, shown: bool) -> Json:
    if shown:
        from foxflow.fox.chat.loop import reply_once

        _ensure_result(assignment, asyncio.run(reply_once(assignment, workspace, prompt)))
        return None
    tally = Tally()
    conversation, outcome = asyncio.run(_one_turn(assignment, workspace, tally, prompt))
    _ensure_result(assignment, outcome)
    given = {"result": outcome.value} if isinstance(outcome, Result) else {"message": outcome}
    return {**given, "session": conversation.session, "usage": tally.usage.shown()}


def chat(assignment: Assignment, workspace: Workspace, prompt: str | None) -> None:
    from foxflow.fox.chat.loop import keep_replying

    asyncio.run(keep_replying(assignment, workspace, prompt))


def _ensure_result(assignment: Assignment, outcome: str | Result) -> None:
    if assignment.schema is not None and not isinstance(outcome, Result):
        raise FoxflowError("EAGENT", f"the model gave no result that fits --schema; it said: {tail(outcome, 300)}")


async def _one_turn(
    assignment: Assignment, workspace: Workspace, audience: Audience, prompt: str
) -> tuple[Conversation, str | Result]:
    async with converse(assignment, workspace, audience) as conversation:
        return conversation, await conversation.say(prompt)
