"""fox in the test's own process, which spares a start of several seconds. It reaches the scripted model over HTTP."""

import asyncio
from typing import NamedTuple

import pytest

from foxflow.executors.agents.controls import Assignment
from foxflow.fox.observer import Observer
from foxflow.model.errors import FoxflowError
from foxflow.model.settings import load
from foxflow.model.workspace import Workspace
from tests.real_agents.scripted_model import Call, Script
from tests.workbench import PATIENCE


def call(tool, /, **arguments):
    return Call(tool, arguments)


class Return(NamedTuple):
    output: str
    failed: bool


class InProcessFox(Observer):
    """Runs fox's turns, and records all that its observer is told."""

    def __init__(self, rig):
        self.model, self.root, self.home, self.write = rig.model, rig.fox.root, rig.fox.home, rig.fox.write
        self.model_was_sent = rig.model_was_sent
        self.notes, self.notices, self.returns, self.questions, self.answers = [], [], [], [], []
        self.streamed = ""

    def turn(self, prompt="Do the work.", **keys):
        from foxflow.fox.conversation import open_conversation  # not at collection, which every worker does

        assignment = load(Assignment, {"model": "scripted", "hook_timeout": PATIENCE, **keys})

        async def one_turn():
            async with open_conversation(assignment, Workspace(str(self.root)), self) as conversation:
                self.session = conversation.session
                return await conversation.send(prompt)

        return asyncio.run(one_turn())

    def fails(self, code, **keys):
        with pytest.raises(FoxflowError) as raised:
            self.turn(**keys)
        assert raised.value.code == code, raised.value.message
        return raised.value

    def calls(self, *steps, **keys):
        """What each of these calls gives the model."""
        self.model.script, self.returns = Script(steps), []
        assert self.turn(**keys) == "done"
        return self.returns

    def notes_of(self, kind):
        return [note for note in self.notes if isinstance(note, kind)]

    def on_note(self, note):
        self.notes.append(note)

    def on_notice(self, text):
        self.notices.append(text)

    def on_text(self, piece):
        self.streamed += piece

    def on_tool_result(self, call, output, *, failed):
        self.returns.append(Return(output, failed))

    def ask(self, question):
        self.questions.append((question["prompt"], question["schema"]))
        return self.answers.pop(0)


def offered(request):
    return {tool["function"]["name"] for tool in request.body.get("tools", ())}
