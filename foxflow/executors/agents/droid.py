"""Factory's droid."""

import json
import os
from collections.abc import Iterator

from foxflow.executors.agents.adapter import Adapter, Began, Called, Failed, Launch, Note, Said, Spent
from foxflow.model.usage import Usage
from foxflow.model.values import Object

_LEVELS = {"read": [], "edit": ["--auto", "low"], "full": ["--skip-permissions-unsafe"]}


class Droid(Adapter):
    program = package = "droid"
    resumes = False

    def headless(self) -> Launch:
        model = ["-m", self.turn.model] if self.turn.model else []
        return self._launch("exec", "-o", "stream-json", *_LEVELS[self.turn.permissions], *model)

    def interactive(self, prompt: str) -> Launch:
        return self._launch("--", prompt)

    def read(self, event: Object) -> Iterator[Note]:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield Began(session, event.get("model"))
            case {"type": "message", "role": "assistant", "text": str(text)}:
                yield Said(text)
            case {"type": "tool_call", "toolName": str(tool)}:
                yield Called(tool, event.get("parameters"))
            case {"type": "completion", "usage": {"input_tokens": int(read), "output_tokens": int(written)}}:
                yield Spent(Usage(read, written, unpriced=1))
            case {"type": "error", "message": str(reason)}:
                yield Failed(reason)

    def _launch(self, *arguments: str) -> Launch:
        settings = json.dumps({"commandAllowlist": list(self.turn.allow)})
        return Launch(
            ["--settings", os.path.join(self.turn.directory, "droid.json"), *arguments], {"droid.json": settings}
        )
