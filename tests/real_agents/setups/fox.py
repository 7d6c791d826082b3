from tests.real_agents.rig import KEY, Setup
from tests.real_agents.scripted_model import Call

SETUP = Setup(
    model="scripted",
    home=lambda url: {},
    env=lambda url: {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY},
    write=lambda path, text: Call("write", {"path": str(path), "content": text}),
    built_in=True,
)
