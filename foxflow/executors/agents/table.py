"""The known CLIs. With no agent named, the first of these that is ready is used."""

from foxflow.executors.agents.adapter import Adapter
from foxflow.executors.agents.claude import Claude
from foxflow.executors.agents.codex import Codex
from foxflow.executors.agents.droid import Droid
from foxflow.executors.agents.fox import Fox
from foxflow.executors.agents.gemini import Gemini
from foxflow.executors.agents.opencode import Opencode
from foxflow.executors.agents.pi import Pi

ADAPTERS: dict[str, type[Adapter]] = {
    "claude": Claude,
    "codex": Codex,
    "droid": Droid,
    "gemini": Gemini,
    "opencode": Opencode,
    "pi": Pi,
    "fox": Fox,
}
