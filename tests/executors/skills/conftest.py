import json
import subprocess

import pytest

from foxflow.executors.skills.catalog import find_skill
from foxflow.executors.skills.reply import read_reply
from foxflow.model.errors import FoxflowError


class Skills:
    """Runs skills as the keeper does: real processes, in a workspace of their own, with a clean environment."""

    def __init__(self, workspace):
        self.workspace = workspace

    def write(self, files):
        for name, content in files.items():
            path = self.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def process(self, name, data, cwd=".", **env):
        return subprocess.run(
            find_skill(name, self.workspace, None).command,
            input=json.dumps(data),
            cwd=self.workspace / cwd,
            env={"PATH": "/usr/bin:/bin", "FOXFLOW_WORKSPACE": str(self.workspace), "FOXFLOW_VALUE_SIZE": "10000"}
            | env,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )

    def run(self, name, data, **options):
        done = self.process(name, data, **options)
        assert done.stderr == ""
        return read_reply(done.stdout, name)

    def refusal(self, name, data):
        with pytest.raises(FoxflowError) as caught:
            self.run(name, data)
        return caught.value


@pytest.fixture
def skills(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Skills(tmp_path / "workspace")
