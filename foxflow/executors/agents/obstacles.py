"""Failures that no further prompt can mend. Some CLIs print them as an ordinary message, and exit 0."""

import re
from typing import NamedTuple

from foxflow.model.values import Object

_LONGEST_NOTICE = 400
_LEAD = r"^\W*(?:(?:API )?error\W*)?"


class Obstacle(NamedTuple):
    reason: str
    remedy: str
    retry_after: float | None = None

    def details(self) -> Object:
        return {"reason": self.reason, **({"retry_after": self.retry_after} if self.retry_after else {})}


AUTHENTICATION = Obstacle("authentication", "authentication failed, so sign in to the CLI, or set its API key")
USAGE_LIMIT = Obstacle("usage_limit", "a usage limit was reached, so wait for it to reset, or use another agent", 60.0)

_STATUSES = {401: AUTHENTICATION, 402: USAGE_LIMIT, 429: USAGE_LIMIT}
_NOTICES = {
    AUTHENTICATION: r"invalid api key|not logged in|failed to authenticate|authentication (?:failed|required)",
    USAGE_LIMIT: (
        r"you(?:'ve|\u2019ve| have) (?:hit|reached|exceeded) your (?:[\w-]+ ){0,3}(?:limit|quota)"
        r"|(?:[\w-]+ ){0,2}(?:usage|rate|session|weekly|\d+-hour) limit (?:reached|exceeded)"
        r"|(?:your )?credit balance is too low|quota exceeded"
    ),
}


def in_failure(reason: str, status: int | None) -> Obstacle | None:
    """The obstacle behind an error that a CLI reported as such."""
    if status is None and (number := re.search(r"\b(?:401|402|429)\b", reason)):
        status = int(number[0])
    named = (obstacle for obstacle, notice in _NOTICES.items() if re.search(notice, reason, re.IGNORECASE))
    return _STATUSES.get(status or 0) or next(named, None)


def in_message(text: str) -> Obstacle | None:
    """An agent may well write about limits, so only a short message that opens with a notice counts."""
    if len(text) > _LONGEST_NOTICE:
        return None
    found = (each for each, notice in _NOTICES.items() if re.match(f"{_LEAD}(?:{notice})", text, re.IGNORECASE))
    return next(found, None)
