"""`python -m scripts.web_screenshot` makes the README's picture, from a real run whose agents are scripts."""

import tempfile
from contextlib import closing
from pathlib import Path

from tests.fakes import fake, install_fakes
from tests.web.rig import chromium, serving
from tests.workbench import Workbench, command, eventually

PICTURE = Path(__file__).parents[1] / "docs" / "web.png"


def agent(usd, *lines, result="done", held=False, **keys):
    usage = {"model": {"inputTokens": round(usd * 90_000), "outputTokens": round(usd * 7_000)}}
    source = f"""
        for line in {lines!r}:
            tool, _, argument = line.partition("$ ")
            call = {{"type": "tool_use", "name": tool, "input": {{"command": argument}}}}
            emit(type="assistant", message={{"content": [call]}}) if argument else say(line)
        wait_for({"go" if held else "."!r})
        push({result!r})
        emit(type="result", modelUsage={usage!r}, total_cost_usd={usd})
        sys.exit()
    """
    return fake(source, **keys)


FLOW = {
    "name": "fix-checkout",
    "description": "Find the bug, mend it and review the change",
    "nodes": {
        "triage": agent(0.42, "Reading the report.", result={"risk": "low", "files": ["cart.py", "tax.py", "api.py"]}),
        "review": agent(0.31, "No findings.", needs="triage", for_each="data.files"),
        "escalate": command("true", needs=[{"from": "triage", "condition": "data.risk == 'high'"}]),
        "fix": agent(
            1.18,
            "The total is rounded before tax is added.",
            "Bash$ grep -n 'round(' cart.py",
            "I will round once, at the end, and add a test.",
            "Bash$ pytest tests/test_cart.py",
            needs="review",
            held=True,
        ),
        "refund": {"kind": "gate", "needs": "review", "prompt": "Refund the {{ data | length }} orders that overpaid?"},
        "ship": command("true", needs=["fix", "refund", "escalate"]),
    },
}


def main():
    with tempfile.TemporaryDirectory() as base, closing(Workbench(Path(base))) as fox:
        install_fakes(fox)
        run = fox.start(FLOW)
        fox.reach(run, fix="running", refund="waiting")
        eventually(lambda: fox.nodes(run)["review"]["usage"]["known_cost_usd"] > 0.9)
        with serving(fox) as url, chromium() as browser:
            page = browser.new_page(viewport={"width": 1220, "height": 640})
            page.goto(url.replace("/?", f"/runs/{run}?node=fix&"))
            page.locator(".screen").get_by_text("pytest").wait_for()
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
