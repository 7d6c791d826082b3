import json

from tests.real_agents.rig import KEY, Setup
from tests.real_agents.scripted_model import Call

# Without a version here, its own interface writes one.
SETTINGS = {"retry": {"maxRetries": 1, "baseDelayMs": 10}, "lastChangelogVersion": "1.11.0"}


def home(url):
    model = {"id": "scripted", "cost": {"input": 1, "output": 5, "cacheRead": 0, "cacheWrite": 0}}
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [model]}
    return {
        ".pi/agent/models.json": json.dumps({"providers": {"scripted": provider}}),
        ".pi/agent/settings.json": json.dumps(SETTINGS),
    }


SETUP = Setup(
    model="scripted/scripted",
    home=home,
    env=lambda url: {"PI_OFFLINE": "1"},
    write=lambda path, text: Call("write", {"path": str(path), "content": text}),
    priced=True,
)
