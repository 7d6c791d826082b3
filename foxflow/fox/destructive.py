"""Commands that plainly destroy work. This catches a model's accident; it does not stop one that hides its intent."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile, groupby
from pathlib import Path

from foxflow.model.workspace import STATE_DIRECTORY

_OPERATORS = "();|&`\n"
_PREAMBLE = re.compile(r"sudo|doas|env|command|exec|nohup|time|xargs|then|do|[{!]|-.*|\w+=.*")
_GIT = r"git(?: -[Cc] \S+| -\S+)*"
_HARMS = {
    rf"{_GIT} reset\b.* --hard\b": "discards uncommitted work",
    rf"{_GIT} clean\b.* (?:-[a-zA-Z]*f|--force)": "deletes untracked files",
    rf"{_GIT} (?:checkout|restore(?! --staged (?:-- )?\S+$))\b.* \./?$": "discards uncommitted work",
    rf"{_GIT} (?:checkout|switch)\b.* (?:-f|--force|--discard-changes)(?: |$)": "discards uncommitted work",
    rf"{_GIT} push\b.* (?:-[a-z]*[df]|--force|--mirror|--delete|[+:]\S)": "overwrites a remote's history",
    r"(?:mkfs[.\w]*|wipefs|fdisk)(?: |$)|dd .*\bof=/dev/(?!null\b|std)": "overwrites a disk",
    r"(?:shutdown|reboot|halt|poweroff)(?: |$)": "stops the machine",
}
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR][a-zA-Z]*|--recursive")


def harm_of(line: str, cwd: Path) -> str | None:
    for program, *arguments in _commands(line):
        spelled = " ".join([name := os.path.basename(program), *arguments])
        if harm := next((harm for pattern, harm in _HARMS.items() if re.match(pattern, spelled)), None):
            return harm
        is_sweeping = name in ("rm", "chmod", "chown") and any(map(_RECURSIVE.fullmatch, arguments))
        if is_sweeping and not all(_is_a_part(word, cwd) for word in arguments if not word.startswith("-")):
            return f"reaches the whole working directory, its .git or {STATE_DIRECTORY}, or beyond it"
    return None


def _commands(line: str) -> Iterator[list[str]]:
    """Each command's words, from its program on."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # a here-document or a comment may hold an odd quote
        tokens = re.findall(rf"[{_OPERATORS}]|[^\s{_OPERATORS}]+", line)
    for is_operator, words in groupby(tokens, lambda token: bool(token) and not token.strip(_OPERATORS)):
        if not is_operator and (command := list(dropwhile(_PREAMBLE.fullmatch, words))):
            yield command


def _is_a_part(word: str, cwd: Path) -> bool:
    """A link is followed on the way, but not at the end: `rm -r link` removes only the link."""
    folder, name = os.path.split(word.removesuffix("*"))
    path = Path(os.path.normpath(os.path.join(os.path.realpath(cwd / folder), name)))
    is_inside = not word.startswith(("~", "$")) and cwd in path.parents
    return is_inside and path.relative_to(cwd).parts[0] not in (".git", STATE_DIRECTORY)
