"""The views that belong to no one command: a bare value, and an error."""

from foxflow.terminal.console import error, value

__all__ = ["error", "value"]
