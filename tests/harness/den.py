"""fox in the test's own process, which spares a start of several seconds. It reaches the scripted model over HTTP."""

import asyncio
from typing import NamedTuple

import pytest

from foxflow.executors.agents.assignment import Assignment
from foxflow.fox.audience import Audience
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


class Den(Audience):
    def __init__(self, rig):
        self.model, self.root, self.home, self.write = rig.model, rig.fox.root, rig.fox.home, rig.fox.write
        self.heard = rig.heard
        self.notes, self.remarks, self.returns, self.questions, self.answers = [], [], [], [], []
        self.streamed = ""

    def turn(self, prompt="Do the work.", **keys):
        from foxflow.fox.assembly import converse  # not at collection, which every worker does

        assignment = load(Assignment, {"model": "scripted", "hook_timeout": PATIENCE, **keys})

        async def one_turn():
            async with converse(assignment, Workspace(str(self.root)), self) as conversation:
                self.session = conversation.session
                return await conversation.say(prompt)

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

    def told(self, kind):
        return [note for note in self.notes if isinstance(note, kind)]

    def tell(self, note):
        self.notes.append(note)

    def remark(self, text):
        self.remarks.append(text)

    def stream(self, piece):
        self.streamed += piece

    def returned(self, call, output, *, failed):
        self.returns.append(Return(output, failed))

    def ask(self, prompt, schema):
        self.questions.append((prompt, schema))
        return self.answers.pop(0)


def offered(request):
    return {tool["function"]["name"] for tool in request.body.get("tools", ())}
