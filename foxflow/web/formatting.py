"""Times, money and URLs, as the page writes them."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

if TYPE_CHECKING:
    from foxflow.model.usage import UsageReport


def url(*segments: str, **query: object) -> str:
    """Build a URL. Labels and addresses go in the query: in a path, a browser would act on their dots and slashes."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return "/" + "/".join(quote(segment, safe="") for segment in segments) + (f"?{given}" if given else "")


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{seconds:.{int(seconds < 10)}f}s"


def since(began: float) -> str:
    """Format the time since `began` in whole seconds, as the page's script does when it goes on counting."""
    seconds = max(int(time.time() - began), 0)
    return f"{seconds}s" if seconds < 60 else duration(seconds)


def local_time(at: float) -> str:
    then = time.localtime(at)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%b %d, %H:%M", then)


def cost(*usages: UsageReport | None) -> str:
    """Format the total cost. `~` marks an estimate, and `+` a figure that leaves something out."""
    known = [usage for usage in usages if usage]
    usd = sum(usage["known_cost_usd"] + usage.get("estimated_cost_usd", 0) for usage in known)
    pricings = {usage.get("pricing") for usage in known}
    is_incomplete = "unknown" in pricings or any(usage.get("partial") for usage in known)
    if not usd:
        return "$?" if is_incomplete else ""
    figure = f"${usd:,.2f}" if usd >= 0.01 else f"${usd:.4f}"
    return "~" * ("estimated" in pricings) + figure + "+" * is_incomplete


def tokens(usage: UsageReport | None) -> str:
    if not usage or not (usage["input_tokens"] or usage["output_tokens"]):
        return ""
    return f"{usage['input_tokens']:,} in, {usage['output_tokens']:,} out"
