"""Recognising secrets, and masking them in text, values and streams.

A secret is looked for in each of its *spellings*: as it is, and in the usual encodings. A spelling is also found where
it is *wrapped*: broken up by line ends, padding, borders or escape codes.
"""

import base64
import json
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from foxflow.model.errors import Failure
from foxflow.model.values import Json, encode

MASK = "***"

_SECRET_NAME = re.compile(
    r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)(?:$|_)|(?:^|_)PASS$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^\s/:]*:([^\s/]+)@")
_URL_PARAMETER = re.compile(r"[?&;]([\w.-]+)=([^\s&;#]+)")
_URL_TOKEN = re.compile(r"https?://([\w-]{20,})(?::|:x-oauth-basic)?@")
"""Git hosts take a token in the place of the user's name."""
_PLAIN_WORD = re.compile(r"[a-z]{,10}")
"""A password such as `postgres` turns up in any text, and is masked only where it stands in a URL."""
SHORTEST_SECRET = 6
"""A shorter value is more likely a switch than a secret, and masking it would garble everything."""
_SHORTEST_FRAGMENT = 4
"""Fewer characters of a secret than this give nothing away, and turn up in any text."""
_CUT = re.compile(r"(…|\.\.\.)")
"""Where text was cut to length, by foxflow or by jq."""
_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|\Z)|[ -/]*(?:[0-~]|\Z))")
"""At the end of a piece of output, it may be unfinished."""
_GAP = re.compile(rf"((?:[ \t\r\n\xa0\u2500-\u25bf]|{_ESCAPE_CODE.pattern})++)")
"""What wrapping puts between two characters: blanks, borders and escape codes."""
_BORDER_IN_UTF8 = re.compile(rb"\xe2[\x94-\x96][\x80-\xbf]")
_MOVES_CURSOR = re.compile(r"[\r\n\x1b]")
_LONGEST_GAPS = 2048
"""How many characters of gaps a stream allows for in a secret that it has not seen the end of."""


def is_secret_name(name: str) -> bool:
    """Say whether a variable's name suggests that its value is a secret."""
    return _SECRET_NAME.search(name) is not None


def _passwords_in_urls(text: str) -> Iterator[tuple[str, str]]:
    """Yield each password in the URLs of a text: by itself, and with what shows that it stands in a URL."""
    for password in (*_URL_PASSWORD.findall(text), *_URL_TOKEN.findall(text)):
        yield password, f":{password}@"
    for name, password in _URL_PARAMETER.findall(text.partition("://")[2]):
        if is_secret_name(name):
            yield password, f"{name}={password}"


class _Forms(NamedTuple):
    """What is looked for, to find one spelling. A squeezed form is empty if it is too short to be told from words."""

    squeezed: str
    in_json: str
    squeezed_in_json: str


class _Span(NamedTuple):
    start: int
    end: int
    is_wrapped: bool


class Mask:
    """Replaces known secrets with `***`. `declared` names the variables that are secret whatever they are called."""

    def __init__(self, declared: Collection[str] = (), spellings: Iterable[str] = ()) -> None:
        self.spellings: list[str] = []
        """In the order in which they were learnt. None is ever removed."""
        self.declared = declared
        self._forms: dict[str, _Forms] = {}
        self.add(spellings)

    def learn(self, env: Mapping[str, str]) -> None:
        """Add the secrets among these variables."""
        for name, value in env.items():
            if name in self.declared or (len(value) >= SHORTEST_SECRET and is_secret_name(name)):
                self.add(_spellings(value))
            for password, in_url in _passwords_in_urls(value):
                is_common = len(password) < SHORTEST_SECRET or _PLAIN_WORD.fullmatch(password)
                self.add([in_url] if is_common else [*_spellings(password), *_spellings(unquote(password))])

    def add(self, spellings: Iterable[str]) -> None:
        for each in spellings:
            if each.strip() and each not in self._forms:
                squeezed = squeezed if len(squeezed := _squeeze(each)) >= SHORTEST_SECRET else ""
                self._forms[each] = _Forms(squeezed, encode(each)[1:-1], encode(squeezed)[1:-1])
                self.spellings.append(each)

    def text(self, text: str) -> str:
        """Mask each secret in text, and what a cut has left of one."""
        if not self.spellings:
            return text
        pieces = _CUT.split(_replaced(text, self._spans(text), 0, len(text)))
        for cut in range(1, len(pieces), 2):
            before, after = pieces[cut - 1], pieces[cut + 1]
            if length := max(_overlap(before, secret) for secret in self.spellings):
                pieces[cut - 1] = before[:-length] + MASK
            if length := max(_overlap(secret, after) for secret in self.spellings):
                pieces[cut + 1] = MASK + after[length:]
        return "".join(pieces)

    def value(self, value: Json) -> Json:
        """Mask each string in a JSON value, and each key or number that holds a secret of some length."""
        if not self.spellings or value is None:
            return value
        json_text = encode(value)  # a search of this is far quicker than a walk, and seldom finds anything
        relevant = self.found_in(json_text)
        if "…" in json_text or "..." in json_text:
            relevant += (each for each, forms in self._forms.items() if _has_an_end_of(forms.in_json, json_text))
        return Mask(spellings=relevant)._walk(value) if relevant else value

    def failure(self, error: Failure) -> Failure:
        """Mask an error's message and details."""
        return {"code": error["code"], "message": self.text(error["message"]), "details": self.value(error["details"])}

    def found_in(self, json_text: str) -> list[str]:
        """Return the spellings that a value holds, given its JSON."""
        squeezed = json_text
        if "\\" in json_text:
            for escape, character in (("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t"), ("\\u001b", "\x1b")):
                squeezed = squeezed.replace(escape, character)
        squeezed = _squeeze(squeezed)
        return [
            each
            for each, (_, whole, wrapped) in self._forms.items()
            if whole in json_text or (wrapped and wrapped in squeezed)
        ]

    def _walk(self, value: Json) -> Json:
        if isinstance(value, dict):
            masked: dict[str, Json] = {}
            for key, item in value.items():
                shown = self.text(key) if self._holds_long_secret(key) else key
                masked[f"{shown} {len(masked)}" if shown in masked else shown] = self._walk(item)
            return masked
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        if isinstance(value, int) and self._holds_long_secret(str(value)):
            return MASK
        return self.text(value) if isinstance(value, str) else value

    def _holds_long_secret(self, text: str) -> bool:
        return any(len(each) >= SHORTEST_SECRET and each in text for each in self.spellings)

    def _spans(self, text: str) -> list[_Span]:
        """Return where the secrets in text are, in order. Those that overlap are one span."""
        spans: list[_Span] = []
        squeezed, layout = _squeeze(text), None
        for each, (wrapped, _, _) in self._forms.items():
            if each in text:
                spans += (_Span(at, at + len(each), False) for at in _occurrences(each, text))
            if wrapped and wrapped in squeezed and squeezed.count(wrapped) > text.count(each):
                layout = layout or _Layout(text)
                for at in _occurrences(wrapped, squeezed):
                    spans.append(_Span(layout.offset(at), layout.offset(at + len(wrapped) - 1) + 1, True))
        merged: list[_Span] = []
        for span in sorted(spans):
            if merged and span.start < (last := merged[-1]).end:
                merged[-1] = _Span(last.start, max(last.end, span.end), last.is_wrapped or span.is_wrapped)
            else:
                merged.append(span)
        return merged

    def _start_of_unfinished(self, text: str) -> int:
        """Return where text begins a secret that it does not finish, or its length if it does not."""
        window = max(len(text) - _LONGEST_GAPS - 2 * max(map(len, self.spellings)), 0)
        squeezed = _squeeze(text[window:])
        at = _start_of_prefix(squeezed, (forms.squeezed for forms in self._forms.values() if forms.squeezed))
        wrapped = window + _Layout(text[window:]).offset(at) if at < len(squeezed) else len(text)
        return min(wrapped, _start_of_prefix(text, self.spellings))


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
        if not self._mask.spellings:
            return piece
        text = self._tail + piece
        spans = self._mask._spans(text)
        unsure = len(text) if final else self._mask._start_of_unfinished(text)
        if undecided := [span for span in spans if span.end > unsure]:  # it may yet turn out to be part of a longer one
            unsure = min(unsure, undecided[0].start)
        is_short = not undecided and len(_squeeze(text[unsure:])) < _SHORTEST_FRAGMENT
        start, end = self._shown, len(text) if is_short else max(unsure, self._shown)
        self._tail, self._shown = text[unsure:], end - unsure
        return _replaced(text, spans[: len(spans) - len(undecided)], start, end)


class _Layout:
    """Where the characters of `_squeeze(text)` stand in the text."""

    def __init__(self, text: str) -> None:
        lengths = list(map(len, _GAP.split(text)))
        self._word_ends = list(accumulate(lengths[::2]))
        self._gaps_before = list(accumulate(lengths[1::2], initial=0))

    def offset(self, index: int) -> int:
        return index + self._gaps_before[bisect_right(self._word_ends, index)]


def _squeeze(text: str) -> str:
    """Return text without its gaps. Every stored value comes through here, and `_GAP.sub` is several times slower."""
    if "\x1b" in text:
        text = _ESCAPE_CODE.sub("", text)
    data = text.encode("utf-8", "surrogatepass").translate(None, b" \t\r\n").replace(b"\xc2\xa0", b"")
    return _BORDER_IN_UTF8.sub(b"", data).decode("utf-8", "surrogatepass")


def _replaced(text: str, spans: list[_Span], start: int, end: int) -> str:
    """Return a range of text with its spans masked. Gaps that move the cursor stay, so a screen keeps its shape."""
    parts = []
    for span in spans:
        gaps = _GAP.findall(text[max(span.start, start) : span.end]) if span.is_wrapped else []
        parts += [text[start : span.start], MASK, *(gap + MASK for gap in gaps if _MOVES_CURSOR.search(gap))]
        start = max(start, span.end)
    return "".join([*parts, text[start:end]])


def _occurrences(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + len(part))


def _start_of_prefix(text: str, secrets: Iterable[str]) -> int:
    """Return where the longest end of text is that begins one of the secrets, and is not all of it."""
    start = len(text)
    for secret in secrets:
        at = text.find(secret[0], max(len(text) - len(secret) + 1, 0), start)
        while at >= 0 and not secret.startswith(text[at:]):
            at = text.find(secret[0], at + 1, start)
        start = at if at >= 0 else start
    return start


def _has_an_end_of(secret: str, text: str) -> bool:
    return secret[:_SHORTEST_FRAGMENT] in text or secret[-_SHORTEST_FRAGMENT:] in text


def _overlap(first: str, second: str) -> int:
    """Return the length of the longest end of `first` that begins `second`, or 0 if it is too short to matter."""
    if len(second) < _SHORTEST_FRAGMENT:
        return 0
    at = first.find(second[:_SHORTEST_FRAGMENT], max(len(first) - len(second), 0))
    while at >= 0 and not second.startswith(first[at:]):
        at = first.find(second[:_SHORTEST_FRAGMENT], at + 1)
    return len(first) - at if at >= 0 else 0


def _spellings(value: str) -> Iterator[str]:
    """Yield each way in which a secret may appear in output. Each of its lines counts by itself too."""
    whole, lines = value.strip(), (line.strip() for line in value.splitlines())
    for piece in (whole, *(line for line in lines if len(line) >= SHORTEST_SECRET and line != whole)):
        yield from _escaped(piece)
    if len(whole) >= SHORTEST_SECRET:
        data = whole.encode("utf-8", "replace")
        yield from _percent_encoded(data)
        yield from _in_base64(data)


def _escaped(text: str) -> Iterable[str]:
    """Return text as it is, as Python quotes it, and as JSON does: plainly, twice over, and in PHP's and Go's ways."""
    plain, in_ascii = encode(text)[1:-1], json.dumps(text)[1:-1]
    for_html = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", plain)
    return text, repr(text)[1:-1], plain, in_ascii, encode(plain)[1:-1], in_ascii.replace("/", "\\/"), for_html


def _percent_encoded(data: bytes) -> Iterator[str]:
    """Yield data as it stands in a query, a path, a form and JavaScript's `encodeURIComponent`, in either case."""
    for text in (quote(data, safe=""), quote(data), quote_plus(data), quote(data, safe="!'()*")):
        yield text
        yield re.sub("%..", lambda found: found[0].lower(), text)


def _in_base64(data: bytes) -> Iterator[str]:
    """Yield the characters that data alone decides in Base64, at each of three alignments, and in both alphabets."""
    for before in range(3):
        first, end = (8 * before + 5) // 6, 8 * (before + len(data)) // 6
        for encoder in (base64.b64encode, base64.urlsafe_b64encode):
            yield encoder(bytes(before) + data)[first:end].decode()
