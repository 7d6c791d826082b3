"""How an adapter has its CLI ask the guard."""

import json

from foxflow.executors.agents import guard
from foxflow.executors.agents.adapter import Turn
from foxflow.keeper.launch import module_command


def guard_command(turn: Turn, tools: guard.Tools) -> list[str]:
    rules = guard.Guard(tools, list(turn.allow), turn.cwd if turn.permissions == "edit" else None)
    return module_command(guard.__name__, json.dumps(rules))
