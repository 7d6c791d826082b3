"""The conversation at a terminal. Ctrl-C ends a turn or clears the line, and Ctrl-D ends the conversation."""

import asyncio
import shlex
from pathlib import Path

from foxflow.executors.agents.assignment import Assignment
from foxflow.fox.assembly import converse
from foxflow.fox.chat.keys import on_interrupt, typed
from foxflow.fox.chat.screen import Screen
from foxflow.fox.conversation import Conversation
from foxflow.fox.result import Result
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace
from foxflow.terminal import console


async def reply_once(assignment: Assignment, workspace: Workspace, prompt: str) -> str | Result:
    screen = Screen(can_ask=False)
    async with converse(assignment, workspace, screen) as conversation:
        return await _reply(conversation, screen, prompt)


async def keep_replying(assignment: Assignment, workspace: Workspace, prompt: str | None) -> None:
    screen = Screen(can_ask=True)
    async with converse(assignment, workspace, screen) as conversation:
        _greet(assignment)
        has_spoken = False
        while prompt := prompt or _next_prompt():
            await _reply_unless_interrupted(conversation, screen, prompt)
            prompt, has_spoken = None, True
        if has_spoken:
            again = ["foxflow", "agent", "--model", str(assignment.model), "--resume", conversation.session]
            console.say(console.text(f"To go on: {shlex.join(again)}", "dim"))


def _greet(assignment: Assignment) -> None:
    level = f"permissions: {assignment.permissions}" + (", sandboxed" if assignment.sandbox else "")
    console.say(console.text("fox", "bold dark_orange"), f" · {assignment.model} · {level} · {Path.cwd()}")
    console.say(console.text("Ctrl-C interrupts, Ctrl-D leaves, and a \\ at the end of a line continues it.", "dim"))


def _next_prompt() -> str | None:
    console.say()
    while True:
        try:
            prompt = typed("> ")
            while prompt.endswith("\\"):
                prompt = f"{prompt[:-1]}\n{typed('  ')}"
        except KeyboardInterrupt:
            continue
        except EOFError:
            return None
        if prompt.strip():
            return prompt


async def _reply_unless_interrupted(conversation: Conversation, screen: Screen, prompt: str) -> None:
    turn = asyncio.create_task(_reply(conversation, screen, prompt))
    with on_interrupt(lambda *_: turn.get_loop().call_soon_threadsafe(turn.cancel)):
        try:
            await turn
        except asyncio.CancelledError:
            screen.remark("interrupted")
        except FoxflowError as error:
            console.error(error.failure)


async def _reply(conversation: Conversation, screen: Screen, prompt: str) -> str | Result:
    with screen.working():
        outcome = await conversation.say(prompt)
    if isinstance(outcome, Result):
        console.value(outcome.value)
    console.say(console.text(console.spending(screen.usage.shown()), "dim"))
    return outcome
