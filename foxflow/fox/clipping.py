"""Text that is too long for the model."""


def clipped(text: str, length: int) -> str:
    """Without its middle, since a command's output opens with what it did and ends with how that went."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}…\n[{len(text) - 2 * half:,} characters are left out]\n…{text[len(text) - half :]}"
