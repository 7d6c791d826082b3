"""The engine as the audience: a line of JSON for each note, which `executors/agents/fox.py` reads back."""

import itertools
import json
from pathlib import Path

from foxflow.executors.agents.adapter import Asked, Note
from foxflow.fox.audience import Answer, Audience
from foxflow.model.values import Json, replace_surrogates
from foxflow.terminal.text import plain_text


class Events(Audience):
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._keys = map(str, itertools.count(1))

    def tell(self, note: Note) -> None:
        print(json.dumps({"type": type(note).__name__, **note._asdict()}), flush=True)

    def remark(self, text: str) -> None:
        """On one line that cannot be taken for a note, whatever it quotes."""
        print("fox:", *plain_text(replace_surrogates(text)).split(), flush=True)

    def ask(self, prompt: str, schema: Json) -> Answer:
        """The engine types a line once the answer is on disk. A line from someone who is attached is not that one."""
        key = next(self._keys)
        answer = self._directory / f"answer-{key}.json"
        with open("/dev/tty", "rb", buffering=0) as terminal:
            self.tell(Asked(key, prompt, schema))
            while not answer.exists():
                terminal.readline()
        return Answer(**json.loads(answer.read_bytes()))
