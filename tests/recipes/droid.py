"""Plays `droid`: keeps its prompt, and does what `~/script.json` says for the first pattern that fits its address."""

import json
import os
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

address = os.environ["FOXFLOW_NODE_ID"]
(Path.home() / "prompts" / address.replace("/", ":")).write_text(sys.stdin.read())
script = json.loads((Path.home() / "script.json").read_text())
result = next(result for pattern, result in script.items() if fnmatchcase(address, pattern))
if result is None:
    sys.exit(1)
for name, text in result.pop("$write", {}).items():
    Path(name).write_text(text)
push = ["foxflow", "flow", "output", os.environ["FOXFLOW_RUN_ID"], "--node", address, "--data", json.dumps(result)]
sys.exit(subprocess.run(push, stdout=sys.stderr).returncode)
