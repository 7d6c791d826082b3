"""A headless agent's questions for a person: each goes to the ledger, and its answer to a file that the agent reads."""

import asyncio
import os
import re
from pathlib import Path

from foxflow.executors.agents.adapter import Asked
from foxflow.executors.process import Process
from foxflow.executors.progress import log_notice
from foxflow.model.errors import FoxflowError
from foxflow.model.values import encode, shortened
from foxflow.model.waits import Answer

_KEY = re.compile(r"[A-Za-z0-9_-]{1,200}")


class Questions:
    """Those of one turn. After a crash they are all put again, and each step finds that it has been taken."""

    def __init__(self, process: Process, directory: str) -> None:
        self._process = process
        self._directory = directory
        self._keys: set[str] = set()

    async def put(self, asked: Asked) -> None:
        """Returns once the agent has its answer, or has exited."""
        process = self._process
        self._claim(asked.key)
        key = f"{process.turn}-{asked.key}"
        answer = None if process.exit else await self._unless_it_exits(key, asked)
        if answer is None:
            process.context.log.withdraw(key)
            return
        draft = Path(self._directory, f"answer-{asked.key}.part")
        draft.write_text(encode(answer._asdict()), "utf-8", "replace")
        os.replace(draft, draft.with_suffix(".json"))
        await process.type_line(f"answer-{asked.key}", "")  # any text would be echoed into its output

    def _claim(self, key: object) -> None:
        """With a key like these there is no way to answer, not even with a refusal."""
        if not isinstance(key, str) or not _KEY.fullmatch(key):
            rule = "a key is 1 to 200 letters, digits, `_` and `-`"
            raise FoxflowError("EAGENT", f"the agent asked a question with the key {shortened(repr(key), 80)}; {rule}")
        if key in self._keys:
            raise FoxflowError("EAGENT", f"the agent asked two questions with the key {key!r}")
        self._keys.add(key)

    async def _unless_it_exits(self, key: str, asked: Asked) -> Answer | None:
        process = self._process
        idle_timeout, process.idle_timeout = process.idle_timeout, None
        both = asking, watching = asyncio.create_task(self._ask(key, asked)), asyncio.create_task(process.wait())
        try:
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        finally:
            process.idle_timeout = idle_timeout
            for task in both:
                task.cancel()
            await asyncio.gather(*both, return_exceptions=True)
        if not watching.cancelled():
            watching.result()  # raises if the keeper was lost
        return None if asking.cancelled() else asking.result()

    async def _ask(self, key: str, asked: Asked) -> Answer:
        try:
            return await self._process.context.log.ask(
                key, {"prompt": asked.prompt, "schema": asked.schema, "preview": None}
            )
        except FoxflowError as error:
            refusal = f"the question was not asked: {error.code} {error.message}"
            log_notice(self._process, {"type": "notice", "text": refusal})
            return Answer(approved=False, comment=refusal)
