from tests.real_agents.rig import KEY, Setup

CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
tui.screen_reader_detection_done = true  # or else its own interface writes that here
# The tests' HOME is under /tmp, and stands for what is outside the workspace.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
"""

SETUP = Setup(
    model="gpt-6.3-astra",
    home=lambda url: {".codex/config.toml": CONFIG.format(url=url)},
    env=lambda url: {"SCRIPTED_API_KEY": KEY},
    write=lambda path, text: f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\nEOF",
    names_denials=False,
)
