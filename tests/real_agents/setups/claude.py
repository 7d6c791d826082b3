import json

from tests.real_agents.rig import KEY, Setup
from tests.real_agents.scripted_model import Call


def state(workspace):
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY]},
        "projects": {str(workspace): {"hasTrustDialogAccepted": True}},
    }
    return {".claude.json": json.dumps(answers)}


SETUP = Setup(
    model="claude-sonnet-4-5",
    home=lambda url: {".claude/settings.json": '{"includeCoAuthoredBy": false}\n'},
    env=lambda url: {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_MAX_RETRIES": "3"},
    write=lambda path, text: Call("Write", {"file_path": str(path), "content": text}),
    priced=True,
    full_refuses_root=True,
    state=state,
)
