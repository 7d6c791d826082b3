"""Recognising secrets, and masking them in text, values and streams."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote

from foxflow.model.errors import Failure
from foxflow.model.values import Json, encode

MASK = "***"

_SECRET_NAME = re.compile(
    r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)(?:$|_)|(?:^|_)PASS$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^\s/:]*:([^\s/]+)@")
_PLAIN_WORD = re.compile(r"[a-z]{,10}")
"""A password such as `postgres` turns up in any text, and is masked only where it stands in a URL."""
_SHORTEST_SECRET = 6
"""A shorter value is more likely a switch than a secret, and masking it would garble everything."""
_SHORTEST_FRAGMENT = 4
"""Fewer characters of a secret than this give nothing away, and turn up in any text."""
_CUT = re.compile(r"(…|\.\.\.)")
"""Where text was cut to length, by foxflow or by jq."""


def is_secret_name(name: str) -> bool:
    """Say whether a variable's name suggests that its value is a secret."""
    return _SECRET_NAME.search(name) is not None


class Mask:
    """Replaces known secrets with `***`. `declared` names the variables that are secret whatever they are called."""

    def __init__(self, declared: Collection[str] = (), spellings: Iterable[str] = ()) -> None:
        self.spellings: list[str] = []
        """Longest first, so that a secret which begins with another is masked whole."""
        self.pattern: re.Pattern[str] | None = None
        self.declared = declared
        self.add(spellings)

    def learn(self, env: Mapping[str, str]) -> None:
        """Add the secrets among these variables."""
        for name, value in env.items():
            if name in self.declared or (len(value) >= _SHORTEST_SECRET and is_secret_name(name)):
                self.add(_spellings(value))
            for password in _URL_PASSWORD.findall(value):
                is_common = len(password) < _SHORTEST_SECRET or _PLAIN_WORD.fullmatch(password)
                self.add([f":{password}@"] if is_common else [*_spellings(password), *_spellings(unquote(password))])

    def text(self, text: str) -> str:
        """Mask each secret in text, and what a cut has left of one."""
        if self.pattern is None:
            return text
        pieces = _CUT.split(self.pattern.sub(MASK, text))
        for cut in range(1, len(pieces), 2):
            before, after = pieces[cut - 1], pieces[cut + 1]
            if length := max(_overlap(before, secret) for secret in self.spellings):
                pieces[cut - 1] = before[:-length] + MASK
            if length := max(_overlap(secret, after) for secret in self.spellings):
                pieces[cut + 1] = MASK + after[length:]
        return "".join(pieces)

    def value(self, value: Json) -> Json:
        """Mask each string in a JSON value, and each key or number that holds a secret of some length."""
        if self.pattern is None:
            return value
        if isinstance(value, dict):
            masked: dict[str, Json] = {}
            for key, item in value.items():
                shown = self.text(key) if self._holds_long_secret(key) else key
                masked[f"{shown} {len(masked)}" if shown in masked else shown] = self.value(item)
            return masked
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, int) and self._holds_long_secret(str(value)):
            return MASK
        return self.text(value) if isinstance(value, str) else value

    def failure(self, error: Failure) -> Failure:
        """Mask an error's message and details."""
        return {"code": error["code"], "message": self.text(error["message"]), "details": self.value(error["details"])}

    def found_in(self, json_text: str) -> list[str]:
        """Return the spellings that a value holds, given its JSON."""
        return [each for each in self.spellings if encode(each)[1:-1] in json_text]

    def add(self, spellings: Iterable[str]) -> None:
        if new := {each for each in spellings if each.strip()}.difference(self.spellings):
            self.spellings = sorted([*self.spellings, *new], key=len, reverse=True)
            self.pattern = re.compile("|".join(map(re.escape, self.spellings)))

    def _holds_long_secret(self, text: str) -> bool:
        return any(len(each) >= _SHORTEST_SECRET and each in text for each in self.spellings)


class MaskedStream:
    """Masks text that comes in pieces, where a secret may be cut in two.

    What may be the start of one is held back, unless it is only a few characters: a person who types would otherwise
    not see their keys. Of a secret that is cut so early, those few characters show.
    """

    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._tail = ""
        self._shown = 0
        """How much of the tail has been given out."""

    def feed(self, piece: str, *, final: bool = False) -> str:
        """Take the next piece, and return the masked text that can be shown by now."""
        if self._mask.pattern is None:
            return piece
        text, parts, done = self._tail + piece, [], self._shown
        unsure = len(text) if final else self._start_of_unfinished(text)
        for found in self._mask.pattern.finditer(text):
            if found.start() < unsure:
                parts += [text[done : found.start()], MASK]
                done, unsure = max(done, found.end()), max(unsure, found.end())
        is_short = len(text) - unsure < _SHORTEST_FRAGMENT and not self._mask.pattern.search(text, unsure)
        end = len(text) if is_short else max(unsure, done)
        self._tail, self._shown = text[unsure:], end - unsure
        return "".join([*parts, text[done:end]])

    def _start_of_unfinished(self, text: str) -> int:
        start = len(text)
        for secret in self._mask.spellings:
            at = text.find(secret[0], max(len(text) - len(secret) + 1, 0), start)
            while at >= 0 and not secret.startswith(text[at:]):
                at = text.find(secret[0], at + 1, start)
            start = at if at >= 0 else start
        return start


def _overlap(first: str, second: str) -> int:
    """Return the length of the longest end of `first` that begins `second`, or 0 if it is too short to matter."""
    if len(second) < _SHORTEST_FRAGMENT:
        return 0
    at = first.find(second[:_SHORTEST_FRAGMENT], max(len(first) - len(second), 0))
    while at >= 0 and not second.startswith(first[at:]):
        at = first.find(second[:_SHORTEST_FRAGMENT], at + 1)
    return len(first) - at if at >= 0 else 0


def _spellings(value: str) -> list[str]:
    """Return each way in which a secret may appear in output.

    A terminal changes line ends, so each line counts by itself. JSON escapes, and so do quotes in messages.
    """
    lines = [line.strip() for line in value.splitlines()]
    pieces = [value.strip(), *(line for line in lines if len(line) >= _SHORTEST_SECRET)]
    return [
        each
        for piece in pieces
        for each in (piece, repr(piece)[1:-1], json.dumps(piece)[1:-1], json.dumps(piece, ensure_ascii=False)[1:-1])
    ]
