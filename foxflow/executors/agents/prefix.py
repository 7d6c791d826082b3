"""An entry of `allow`."""

import shlex
from typing import Annotated

from pydantic import AfterValidator


def _prefix(text: str) -> str:
    """Each CLI has its own pattern language, in which these would let more through than was meant."""
    if not text.strip() or not text.isprintable() or set(text) & set("*?(),;&|`$<>"):
        raise ValueError(f"{text!r} should be the first words of a command, such as `npm test`, with no wildcard")
    shlex.split(text)  # raises at a quote that is left open
    return " ".join(text.split())


Prefix = Annotated[str, AfterValidator(_prefix)]
