"""The status that the page shows for a node. Each has a glyph, and a CSS class of the same name."""

import time
from collections.abc import Iterable

from foxflow.model.values import Object

SILENT_AFTER = 60.0

GLYPHS = {
    "asking": "?",
    "failed": "✕",
    "silent": "!",
    "running": "●",
    "waiting": "◔",
    "paused": "‖",
    "idle": "○",
    "completed": "✓",
    "reused": "↺",
    "skipped": "⊘",
    "canceled": "■",
}
"""The glyph of each status, the most urgent first."""


def display_status(node: Object) -> str:
    """Return the node's state or, where one applies, the more telling `asking`, `silent` or `reused`."""
    state: str = node["state"]
    if node.get("asks"):
        return "asking"
    if node.get("heard_at") and time.time() - node["heard_at"] >= SILENT_AFTER:
        return "silent"
    if state == "completed" and node.get("source"):
        return "reused"
    return "failed" if state == "errored" else state


def next_silent_at(nodes: Iterable[Object]) -> float | None:
    """Return when the next of these nodes will count as silent, unless it prints something before."""
    moments = (node["heard_at"] + SILENT_AFTER for node in nodes if node["heard_at"])
    return min((at for at in moments if at > time.time()), default=None)
