"""Keeping a prompt plain text for CLIs that would run it as a command, or read the files that it mentions."""

import re

_COMMAND_MARKS = ("/", "!")
_MENTION = re.compile(r"@(?=@*+\S)")
_ESCAPE_NOTE = "(A space was put after each at sign above that had a word after it. Leave that space out.)"


def plain_prompt(prompt: str, *, escape_mentions: bool) -> str:
    """Return a prompt that opens with no command. `escape_mentions` is for a CLI that cannot be told to ignore `@`."""
    if prompt.lstrip("\ufeff").lstrip().startswith(_COMMAND_MARKS):
        prompt = f"## Your task\n\n{prompt}"
    if escape_mentions and _MENTION.search(prompt):
        prompt = "\n\n".join([_MENTION.sub("@ ", prompt), _ESCAPE_NOTE])
    return prompt
