"""Factory's droid."""

import json
import os
from collections.abc import Iterator

from foxflow.executors.agents.adapter import Adapter, Called, Failed, Launch, Note, Said, Spent, Turn
from foxflow.executors.agents.prompt import PUSH_PREFIX
from foxflow.model.usage import Usage
from foxflow.model.values import Object


class Droid(Adapter):
    program = "droid"

    def launch(self, turn: Turn) -> Launch:
        argv = ["droid", "--settings", os.path.join(turn.directory, "droid.json"), "exec", "-o", "stream-json"]
        argv += ["--auto", "low", *(["-m", turn.model] if turn.model else [])]
        return Launch(argv, {"droid.json": json.dumps({"commandAllowlist": [PUSH_PREFIX]})})

    def read(self, event: Object) -> Iterator[Note]:
        match event:
            case {"type": "message", "role": "assistant", "text": str(text)}:
                yield Said(text)
            case {"type": "tool_call", "toolName": str(tool)}:
                yield Called(tool, event.get("parameters"))
            case {"type": "completion", "usage": {"input_tokens": int(read), "output_tokens": int(written)}}:
                yield Spent(Usage(read, written, unpriced=1))
            case {"type": "error", "message": str(reason)}:
                yield Failed(reason)
