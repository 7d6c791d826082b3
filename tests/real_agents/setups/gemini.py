import json

from tests.real_agents.rig import KEY, Setup
from tests.real_agents.scripted_model import Call

SETTINGS = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"maxAttempts": 2}}

SETUP = Setup(
    model="gemini-2.5-flash",
    home=lambda url: {".gemini/settings.json": json.dumps(SETTINGS)},
    env=lambda url: {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY},
    write=lambda path, text: Call("write_file", {"file_path": str(path), "content": text}),
)
