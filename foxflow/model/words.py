"""A command that is written as one line."""

import shlex


def split_command(command: str) -> list[str]:
    """Raises `ValueError`."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ValueError(f"the command cannot be split into words: {error}") from None
    if not words:
        raise ValueError("the command is empty")
    return words
