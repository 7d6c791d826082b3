"""The conversation at a terminal. Ctrl-C ends a turn or clears the line, and Ctrl-D ends the conversation."""

import asyncio
import shlex
from pathlib import Path

from foxflow.executors.agents.controls import Assignment
from foxflow.fox.chat.keyboard import on_interrupt, read_line
from foxflow.fox.chat.screen import TerminalObserver
from foxflow.fox.conversation import ModelConversation, open_conversation
from foxflow.fox.result import AgentResult
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace
from foxflow.terminal import console


async def reply_once(assignment: Assignment, workspace: Workspace, prompt: str) -> str | AgentResult:
    """Run one turn, and show it on the terminal."""
    screen = TerminalObserver(can_ask=False)
    async with open_conversation(assignment, workspace, screen) as conversation:
        return await _reply(conversation, screen, prompt)


async def keep_replying(assignment: Assignment, workspace: Workspace, prompt: str | None) -> None:
    """Run a turn for each prompt that the person types, until they leave."""
    screen = TerminalObserver(can_ask=True)
    async with open_conversation(assignment, workspace, screen) as conversation:
        _print_greeting(assignment)
        has_replied = False
        while prompt := prompt or _next_prompt():
            await _reply_unless_interrupted(conversation, screen, prompt)
            prompt, has_replied = None, True
        if has_replied:
            again = ["foxflow", "agent", "--model", str(assignment.model), "--resume", conversation.session]
            console.say(console.text(f"To go on: {shlex.join(again)}", "dim"))


def _print_greeting(assignment: Assignment) -> None:
    level = f"permissions: {assignment.permissions}" + (", sandboxed" if assignment.sandbox else "")
    console.say(console.text("fox", "bold dark_orange"), f" · {assignment.model} · {level} · {Path.cwd()}")
    console.say(console.text("Ctrl-C interrupts, Ctrl-D leaves, and a \\ at the end of a line continues it.", "dim"))


def _next_prompt() -> str | None:
    console.say()
    while True:
        try:
            prompt = read_line("> ")
            while prompt.endswith("\\"):
                prompt = f"{prompt[:-1]}\n{read_line('  ')}"
        except KeyboardInterrupt:
            continue
        except EOFError:
            return None
        if prompt.strip():
            return prompt


async def _reply_unless_interrupted(conversation: ModelConversation, screen: TerminalObserver, prompt: str) -> None:
    turn = asyncio.create_task(_reply(conversation, screen, prompt))
    with on_interrupt(lambda *_: turn.get_loop().call_soon_threadsafe(turn.cancel)):
        try:
            await turn
        except asyncio.CancelledError:
            screen.on_notice("interrupted")
        except FoxflowError as error:
            console.error(error.failure)


async def _reply(conversation: ModelConversation, screen: TerminalObserver, prompt: str) -> str | AgentResult:
    with screen.working():
        outcome = await conversation.send(prompt)
    if isinstance(outcome, AgentResult):
        console.value(outcome.value)
    console.say(console.text(console.spending(screen.usage.report()), "dim"))
    return outcome
