"""Whoever the agent works for: the engine, a person at a terminal, or nobody."""

import json
from typing import NamedTuple

from foxflow.executors.agents.adapter import Called, Note
from foxflow.model.values import Json


class Answer(NamedTuple):
    approved: bool
    comment: str | None = None
    value: Json = None


class Audience:
    """This one hears nothing and approves nothing."""

    def tell(self, note: Note) -> None: ...

    def remark(self, text: str) -> None:
        """Something that fox did by itself, such as summarising."""

    def stream(self, piece: str) -> None:
        """The next piece of a message, which a `Said` will then give whole."""

    def returned(self, call: Called, output: str, *, failed: bool) -> None: ...

    def ask(self, prompt: str, schema: Json) -> Answer:
        """Blocks until a person has answered. Tools run one at a time, so nothing else is under way."""
        return Answer(False, "nobody is there to ask")

    def approve(self, call: Called, objection: str) -> Answer:
        arguments = json.dumps(call.input, indent=2, ensure_ascii=False)
        return self.ask(f"May fox call `{call.tool}`? It would be denied: {objection}.\n\n{arguments}", None)
