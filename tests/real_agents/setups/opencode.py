import json

from tests.real_agents.rig import KEY, Setup
from tests.real_agents.scripted_model import Call

# As lax as settings can be: a level has to hold all the same.
SETTINGS = {"$schema": "https://opencode.ai/config.json", "permission": {"edit": "allow", "*": "allow"}}


def env(url):
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
    return {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"scripted": provider}})}


SETUP = Setup(
    model="scripted/scripted",
    home=lambda url: {".config/opencode/opencode.json": json.dumps(SETTINGS)},
    env=env,
    write=lambda path, text: Call("write", {"filePath": str(path), "content": text}),
)
