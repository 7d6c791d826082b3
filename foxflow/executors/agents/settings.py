"""The keys of an `agent` node."""

import shlex
from dataclasses import dataclass
from typing import Annotated, Literal

from foxflow.executors.process import ProcessSettings
from foxflow.model.language import Language

EXTERNAL = "external"


@dataclass(frozen=True, kw_only=True)
class Agent(ProcessSettings):
    agent: Annotated[str | None, Language.TEXT] = None
    cli_cmd: Annotated[str | None, Language.LITERAL] = None
    model: Annotated[str | None, Language.TEXT] = None
    role: Annotated[str | None, Language.TEXT] = None
    prompt: Annotated[str | None, Language.TEXT] = None
    prompt_file: Annotated[str | None, Language.LITERAL] = None
    output_mode: Annotated[Literal["push", "session_summary", "ask"], Language.LITERAL] = "push"
    ask: Annotated[str, Language.TEXT] = "What is the result of your work? Reply with the result alone."

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.agent is not None and self.cli_cmd is not None:
            raise ValueError("give `agent` or `cli_cmd`, not both")
        if self.prompt is not None and self.prompt_file is not None:
            raise ValueError("give `prompt` or `prompt_file`, not both")
        if self.agent == EXTERNAL and self.output_mode != "push":
            raise ValueError("an external agent can only push; leave out `output_mode`")
        if self.cli_cmd is not None and not self.command:
            raise ValueError("cli_cmd is empty")

    @property
    def command(self) -> list[str]:
        try:
            return shlex.split(self.cli_cmd or "")
        except ValueError as error:
            raise ValueError(f"cli_cmd cannot be split into words: {error}") from None
