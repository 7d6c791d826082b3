"""Each way of running fox. They give what a command gives: an envelope's data, or `PRINTED`."""

import asyncio
import sys
from pathlib import Path

from foxflow.cli.chat.tally import Tally
from foxflow.cli.command import PRINTED
from foxflow.executors.agents.adapter import Failed, Said
from foxflow.executors.agents.assignment import Assignment
from foxflow.harness.assembly import converse
from foxflow.harness.audience import Audience
from foxflow.harness.conversation import Conversation
from foxflow.harness.events import Events
from foxflow.harness.result import Result
from foxflow.model.errors import FoxflowError, explain
from foxflow.model.values import Json, encode, ending
from foxflow.model.workspace import Workspace


def for_engine(assignment: Assignment, workspace: Workspace, prompt: str, directory: Path) -> Json:
    events = Events(directory)
    try:
        _, outcome = asyncio.run(_one_turn(assignment, workspace, events, prompt))
    except Exception as error:
        failure = explain(error)
        events.tell(Failed(failure["message"], failure["details"].get("status")))
        sys.exit(1)
    if isinstance(outcome, Result):
        events.tell(Said(encode(outcome.value)))
    return PRINTED


def once(assignment: Assignment, workspace: Workspace, prompt: str, *, shown: bool) -> Json:
    if shown:
        from foxflow.cli.chat.loop import reply_once

        _ensure_result(assignment, asyncio.run(reply_once(assignment, workspace, prompt)))
        return PRINTED
    tally = Tally()
    conversation, outcome = asyncio.run(_one_turn(assignment, workspace, tally, prompt))
    _ensure_result(assignment, outcome)
    given = {"result": outcome.value} if isinstance(outcome, Result) else {"message": outcome}
    return {**given, "session": conversation.session, "usage": tally.usage.shown()}


def chat(assignment: Assignment, workspace: Workspace, prompt: str | None) -> Json:
    from foxflow.cli.chat.loop import keep_replying

    asyncio.run(keep_replying(assignment, workspace, prompt))
    return PRINTED


def _ensure_result(assignment: Assignment, outcome: str | Result) -> None:
    if assignment.schema is not None and not isinstance(outcome, Result):
        raise FoxflowError("EAGENT", f"the model gave no result that fits --schema; it said: {ending(outcome, 300)}")


async def _one_turn(
    assignment: Assignment, workspace: Workspace, audience: Audience, prompt: str
) -> tuple[Conversation, str | Result]:
    async with converse(assignment, workspace, audience) as conversation:
        return conversation, await conversation.say(prompt)
