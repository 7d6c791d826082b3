import json
import re
import socket
import subprocess
from dataclasses import fields
from pathlib import Path

from foxflow.model.triggers import TriggerSpec, WebhookSettings
from tests.workbench import FOXFLOW, PATIENCE

PAGE = (Path(__file__).parents[2] / "docs/triggers.md").read_text()


def samples(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_no_key_is_left_out():
    names = (field.name for shape in (*TriggerSpec.__subclasses__(), WebhookSettings) for field in fields(shape))
    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_the_samples_run(rig):
    fox = rig.fox
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    for flow in samples("yaml"):
        fox.write(f"{flow.split()[1]}.yaml", flow)
    fox.write("foxflow.toml", samples("toml")[0].replace("8787", port))
    script, env = (
        "".join(samples("sh")).replace("8787", port),
        fox.env | {"PATH": f"{FOXFLOW.parent}:{fox.env['PATH']}"},
    )
    printed = subprocess.check_output(["sh", "-ec", script], cwd=fox.root, env=env, text=True, timeout=PATIENCE)
    assert json.loads(printed.splitlines()[-1])["data"]["output"] == "Hello, Ada"
    assert rig.outputs(1, "announce") == ["1.4 is out"]
    fox.write("notes/a.md", "")
    assert "a brief digest, for watch" in json.dumps(rig.outputs(1, "digest"))
    assert "a brief digest, for you" in json.dumps(rig.call("flow.start", flow="digest", wait=True, concurrent=True))
