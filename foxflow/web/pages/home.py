"""The whole workspace: who waits for you, who is at work, and what has run."""

from collections import Counter
from functools import partial

from foxflow.web.link import Link
from foxflow.web.tones import GLYPHS, next_silence, tone_of
from foxflow.web.view import Query, View
from foxflow.web.wording import cost


async def page(link: Link, query: Query) -> View:
    overview = await link.call("flow.overview")
    runs, urgency = overview["open"], list(GLYPHS)
    work = sorted(((run, node) for run in runs for node in run["nodes"]), key=lambda of: urgency.index(tone_of(of[1])))
    counts = Counter(tone_of(node) for _, node in work)
    counts["asking"] = sum(len(run["gates"]) for run in runs)
    names = {
        "overview": overview,
        "flows": (await link.call("flow.list"))["flows"],
        "work": work,
        "counts": counts,
        "spent": cost(*(run["usage"] for run in runs)),
    }
    title = f"({counts['asking']}) Overview" if counts["asking"] else "Overview"
    changed = partial(link.call, "flow.overview", after=overview["version"])
    return View("home.html", title, names, changed, next_silence(node for _, node in work))
