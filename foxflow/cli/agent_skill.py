"""`foxflow init --skill`: the skill that teaches a coding agent to use foxflow."""

import os
from pathlib import Path

from foxflow.model.errors import FoxflowError

SKILL = Path(__file__).parents[1] / "skills" / "foxflow" / "SKILL.md"
_FOLDER = Path(".agents/skills/foxflow")
_LINK = Path(".claude/skills/foxflow")
"""Claude Code looks only here. A link leaves one copy to edit."""


def write_skill() -> tuple[str, str]:
    """Write the skill and its link, and return their paths. Nothing is written if either would replace a file."""
    path, text = _FOLDER / SKILL.name, SKILL.read_bytes()
    if os.path.lexists(path) and path.read_bytes() != text:
        raise FoxflowError("EALREADY", f"{path} exists already, and differs; move it away first")
    if os.path.lexists(_LINK) and os.path.realpath(_LINK) != os.path.realpath(_FOLDER):
        raise FoxflowError("EALREADY", f"{_LINK} exists already; move it away first")
    _FOLDER.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text)
    if not os.path.lexists(_LINK):
        _LINK.parent.mkdir(parents=True, exist_ok=True)
        _LINK.symlink_to(os.path.relpath(_FOLDER.resolve(), _LINK.parent.resolve()))
    return str(path), str(_LINK)
