import json

from tests.real_agents.rig import KEY, Setup
from tests.real_agents.scripted_model import Call

# As lax as settings can be: a level has to hold all the same.
SETTINGS = {"$schema": "https://opencode.ai/config.json", "permission": {"edit": "allow", "*": "allow"}}


def home(url):
    return {".config/opencode/opencode.json": json.dumps(SETTINGS), ".cache/opencode/models.json": "{}"}


def env(url):
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"scripted": provider}}),
        # Its catalogue of hosted models stays empty. Loading the real one is half of a start's work.
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "BUN_JSC_useDFGJIT": "0",  # optimizing costs more than a short turn gains
    }


SETUP = Setup(
    model="scripted/scripted",
    home=home,
    env=env,
    write=lambda path, text: Call("write", {"filePath": str(path), "content": text}),
)
