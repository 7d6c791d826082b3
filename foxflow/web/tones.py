"""What a node's state means to the person watching. Each tone has a colour, a glyph and a word."""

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
"""The most urgent come first."""


def tone_of(node: Object) -> str:
    state: str = node["state"]
    if node.get("asks"):
        return "asking"
    if node.get("heard_at") and time.time() - node["heard_at"] >= SILENT_AFTER:
        return "silent"
    if state == "completed" and node.get("source"):
        return "reused"
    return "failed" if state == "errored" else state


def next_silence(nodes: Iterable[Object]) -> float | None:
    """When the first of those that are running falls silent, unless it is heard from."""
    moments = (node["heard_at"] + SILENT_AFTER for node in nodes if node["heard_at"])
    return min((at for at in moments if at > time.time()), default=None)
