"""Turning the bytes of a file that a person saved into text."""

import codecs

from foxflow.model.errors import FoxflowError


def decode_text(data: bytes, subject: str = "the file", *, allow_nul: bool = False) -> str:
    """Decode UTF-8, without its byte order mark and with U+FFFD for what is invalid.

    UTF-16 raises `EPARSE`, with `details.line`. NUL bytes count as UTF-16 unless they are allowed, since PowerShell's
    `>>` appends it to a file with no mark.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        line, cause = 1, "is"
    elif not allow_nul and b"\0" in data:
        line, cause = data.count(b"\n", 0, data.index(b"\0")) + 1, "has NUL bytes, so it was probably saved as"
    else:
        return data.decode("utf-8-sig", "replace")
    raise FoxflowError("EPARSE", f"{subject} {cause} UTF-16; save it as UTF-8", {"line": line})
