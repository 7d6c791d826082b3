"""The secrets that a run can know of before any node starts, and those that the daemon knows of for every run."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from foxflow.engine.plan import Plan
from foxflow.model.secrets import SHORTEST_SECRET, Mask
from foxflow.model.values import Json, as_text

_REFERENCE = re.compile(r"\{\{\s*(env|inputs)\.(\w+)\s*\}\}")
_TEMPLATE = re.compile(r"\{[{%#]")
_MOST_KNOWN = 512


def learn_node_secrets(mask: Mask, plan: Plan, inputs: Json, env: Mapping[str, str]) -> None:
    """Add the secrets in each node's `env`, where that is made of nothing but text, variables and inputs."""
    for graph in (plan.graph, *plan.subflows):
        sees_inputs = (graph is plan.graph or graph.inline) and isinstance(inputs, dict)
        fill_in = partial(_referenced, {"env": env, "inputs": inputs if sees_inputs else {}})
        for step in graph.steps:
            for name, template in own.items() if isinstance(own := step.settings.get("env"), dict) else ():
                if isinstance(template, str) and not _TEMPLATE.search(_REFERENCE.sub("", template)):
                    with suppress(KeyError):  # the node will fail on it
                        mask.learn({name: _REFERENCE.sub(fill_in, template)})


def _referenced(names: Mapping[str, Mapping[str, Json]], reference: re.Match[str]) -> str:
    return as_text(names[reference[1]][reference[2]])


class KnownSecrets:
    """The secrets of the latest runs' environments and of the daemon's. An ended run may hold one without a note."""

    def __init__(self) -> None:
        self._spellings: dict[str, None] = {}
        """Least recently seen first."""

    def remember(self, spellings: Iterable[str]) -> None:
        for each in spellings:
            if len(each) >= SHORTEST_SECRET:
                self._spellings[each] = self._spellings.pop(each, None)
        while len(self._spellings) > _MOST_KNOWN:
            del self._spellings[next(iter(self._spellings))]

    def add_to(self, mask: Mask) -> Mask:
        """Add them to a mask, and return it."""
        mask.add(self._spellings)
        mask.learn(os.environ)
        return mask
