"""Which model a CLI is started with, where the node, its role and the run may each name one."""

import re

from foxflow.executors.agents.adapters.claude import Claude
from foxflow.executors.agents.registry import Cli
from foxflow.executors.agents.roles import Role
from foxflow.model.config import Config

_CLAUDE_MODEL = re.compile(r"(?:haiku|sonnet|opus|opusplan|fable|claude-[\w.-]+)(?:\[\w+\])?", re.IGNORECASE)


def choose_model(cli: Cli, named: str | None, role: Role | None, config: Config, *, is_first: bool) -> str | None:
    """Return the node's model, else the role's, else the run's. None leaves it to the CLI's own settings.

    A model's name means nothing to another vendor's CLI, so it is for a node's first agent unless its owner is known.
    """
    if named and is_first:
        return named
    if role and role.model and (cli.adapter is Claude if _CLAUDE_MODEL.fullmatch(role.model) else is_first):
        return role.model
    return run_model(cli.name, config, is_first=is_first)


def run_model(agent: str | None, config: Config, *, is_first: bool) -> str | None:
    """Return the model of `--model` if it is for this agent: the default one, or with none a node's first."""
    return config.model if (agent == config.agent if config.agent else is_first) else None
