"""The filter `programs`, which turns a line of shell into entries for an agent's `allow`."""

import os
import re
import shlex
from itertools import dropwhile, groupby

_LAUNCHER = re.compile(
    r"(ba|da|z)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|uvx?|poetry|pdm|hatch|bundle|np[mx]|pnpm|yarn"
    r"|cargo|go|dotnet|mvnw?|gradlew?|git|gh|run|exec"
)
"""What runs or publishes anything, depending on its next word."""
_WRAPPER = re.compile(r"env|sudo|time|timeout|nice|nohup|xargs|xvfb-run|docker|podman|ssh|nix.*|eval|command")
"""What runs a program that only its own options tell apart from its arguments."""
_ASSIGNMENT = re.compile(r"\w+=")
_NOT_ALLOWED = frozenset("*?(),;&|`$<>")
_SEPARATORS = frozenset(";&|()\n")


def programs(line: str) -> list[str]:
    """Return the first words of each command in a line, which let that program run with other arguments."""
    words = shlex.shlex(re.sub(r"\d?>&\d|\\\n", " ", line), posix=True, punctuation_chars="".join(_SEPARATORS))
    words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
    try:
        commands = [list(group) for is_end, group in groupby(words, _SEPARATORS.issuperset) if not is_end]
    except ValueError:  # a quote is left open, which the shell itself will say
        return []
    found = (shlex.join(_program(list(dropwhile(_ASSIGNMENT.match, command)))) for command in commands)
    return list(dict.fromkeys(each for each in found if each and each.isprintable() and _NOT_ALLOWED.isdisjoint(each)))


def _program(words: list[str]) -> list[str]:
    """Return the words up to the program that does the work, or all of them if that cannot be told."""
    for place, word in enumerate(words):
        name = os.path.basename(word)
        if _WRAPPER.fullmatch(name) or (word.startswith("-") and word != "-m"):
            break
        if word != "-m" and not _LAUNCHER.fullmatch(name):
            return words[: place + 1]
    return words
