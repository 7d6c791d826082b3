"""`script_agent.py SOURCE ARGUMENT…`: a stand-in for an agent, which does what SOURCE says with these names."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

arguments = sys.argv[2:]
prompt = Path(os.environ["FOXFLOW_PROMPT_FILE"]).read_text()
data = json.loads(Path(os.environ["FOXFLOW_INPUT_FILE"]).read_text())


def push(value):
    """Run the prompt's command as it is written, with no variable but PATH. Gives the error, or None."""
    command = re.search(r"^foxflow flow output .*$", prompt, re.MULTILINE)[0].replace("'<JSON>'", "-")
    env = {name: os.environ[name] for name in ("PATH", "WORKBENCH")}
    done = subprocess.run(
        command, shell=True, cwd="/", env=env, input=json.dumps(value), text=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)["error"]


def note(name, value):
    Path(name).write_text(json.dumps(value) + "\n")


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.02)


exec(sys.argv[1])
