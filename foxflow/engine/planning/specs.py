"""Every kind of node, as it is checked: those that are executed, and `flow`, which the scheduler opens itself."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from foxflow.executors.agents.settings import EXTERNAL
from foxflow.executors.kind import NodeSpec, PlanContext
from foxflow.executors.registry import KINDS
from foxflow.model.flow import Node
from foxflow.model.language import Language, Settings
from foxflow.model.policy import Policy
from foxflow.model.settings import InvalidSettingError, languages
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Subflow(Settings):
    path: Annotated[str | None, Language.LITERAL] = None
    nodes: Annotated[Object | None, Language.LITERAL] = None
    output: Annotated[Json, Language.LITERAL] = None

    def __post_init__(self) -> None:
        if (self.path is None) == (self.nodes is None):
            raise ValueError("a `flow` node has either a `path` or `nodes`")
        if self.path is not None and self.output is not None:
            raise ValueError("`output` goes in the file that `path` names")


class SubflowSpec(NodeSpec[Subflow]):
    settings_types = (Subflow,)

    def is_self_contained(self, config: Object) -> bool:
        return config.get("path") is None

    def traits(self, config: Object, policy: Policy, context: PlanContext) -> Traits:
        return Traits("free", policy.timeout)


SPECS: dict[str, NodeSpec[Any]] = {**KINDS, "flow": SubflowSpec()}

DEFAULTABLE = frozenset(
    {
        *languages(Policy),
        *(key for kind in KINDS.values() for settings_type in kind.settings_types for key in languages(settings_type)),
    }
)

_NEVER_CACHED = ("gate", "wait", "emit", "flow")
_ALTERNATIVES = {"agent": "cli_cmd", "cli_cmd": "agent", "prompt": "prompt_file", "prompt_file": "prompt"}


def with_defaults(node: Node, defaults: Object) -> Object:
    """A node's config, with those of the flow's `defaults` that its kind has. `env` is merged, name by name.

    They go to the nodes of an inline sub-flow, and not to the sub-flow too, where each `retry` would multiply.
    """
    if not defaults or node.kind not in SPECS or (node.kind == "flow" and "nodes" in node.config):
        return node.config
    keys = set(languages(Policy))
    with suppress(InvalidSettingError):  # it is reported when the node is checked
        settings_type: type = SPECS[node.kind].read(node.config)[0]
        keys.update(languages(settings_type) if node.kind in KINDS else ())
    if "env" not in keys and node.kind != "emit":
        keys.discard("once")
    if "env" not in keys or (defaults | node.config).get("agent") == EXTERNAL:
        keys.discard("runs_on")
    if node.kind in _NEVER_CACHED or any((defaults | node.config).get(key) for key in ("once", "worktree")):
        keys.discard("cache")
    taken = {key: value for key, value in defaults.items() if key in keys and _ALTERNATIVES.get(key) not in node.config}
    config = taken | node.config
    if isinstance(taken.get("env"), dict) and isinstance(config["env"], dict):
        config["env"] = taken["env"] | config["env"]
    return config
