"""What was said in a conversation, for an agent that has to go on with it afresh.

An attempt's file has its own turns, after a line that names the attempt before it. That one is always of the same run,
so that any run can be removed: the first attempt to go on from another run's has a copy of all that came before.
"""

import asyncio
import math
import re
from pathlib import Path

from foxflow.executors.agents.push import push_instructions
from foxflow.executors.attempt_files import transcript_path
from foxflow.executors.context import AttemptContext
from foxflow.model.attempt import AttemptId, run_id_of
from foxflow.model.workspace import Workspace

_LINK = re.compile(r"<!-- continues ([\w.-]+) -->\n")


class Transcript:
    """One attempt's transcript. The earlier attempts' turns are read only if they are needed."""

    def __init__(self, context: AttemptContext) -> None:
        self._context = context
        self._earlier: AttemptId | None = None
        self._text = ""
        self.attempt = context.attempt_id
        """The attempt whose file has the latest turn."""

    async def go_on_from(self, earlier: AttemptId) -> None:
        self.attempt = earlier
        if run_id_of(earlier) == self._context.run.run_id:
            self._earlier = earlier
        else:
            self._text = await self._read(earlier)

    async def whole(self) -> str:
        return (await self._read(self._earlier) if self._earlier else "") + self._text

    async def add_turn(self, message: str, answer: str) -> None:
        self._text += f"## You were asked\n\n{message}\n\n## You answered\n\n{answer}\n\n"
        await asyncio.to_thread(self._write)
        self.attempt = self._context.attempt_id

    async def _read(self, earlier: AttemptId) -> str:
        if (sent := self._context.sent_transcript) is not None:
            return sent
        return await asyncio.to_thread(read_transcript, self._context.run.workspace, earlier)

    def _write(self) -> None:
        context, link = self._context, f"<!-- continues {self._earlier} -->\n" if self._earlier else ""
        # The next agent has a push command of its own, and would be refused if it ran this one.
        text = context.run.mask.text(self._text.replace(f"\n\n{push_instructions(context)}", ""))
        path = transcript_path(context.run.workspace, context.attempt_id)
        draft = Path(f"{path}.part")  # a canceled attempt may be continued while this thread is still writing
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(link + text, "utf-8")
        draft.replace(path)


def read_transcript(workspace: Workspace, attempt_id: AttemptId, enough: float = math.inf) -> str:
    """Return a conversation up to an attempt's end, going back no further than it takes for `enough` characters."""
    parts: dict[AttemptId, str] = {}
    while attempt_id not in parts and enough > 0:
        try:
            text = Path(transcript_path(workspace, attempt_id)).read_text("utf-8")
        except FileNotFoundError:  # its run has been removed
            break
        link = _LINK.match(text)
        parts[attempt_id] = text[link.end() :] if link else text
        if not link:
            break
        enough -= len(parts[attempt_id])
        attempt_id = AttemptId(link[1])
    return "".join(reversed(parts.values()))
