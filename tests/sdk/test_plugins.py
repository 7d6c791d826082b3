"""Packages that are installed as pip would leave them."""

import json
import tomllib
from pathlib import Path

import pytest

import foxflow
from tests.sdk.samples import samples

ACME_CLI = """#!/bin/sh
echo '{"type": "answer", "text": "a quick fox", "in": 5, "out": 3}'
"""

FLAWED = """
from foxflow.plugin import Adapter, Launch

def raises(data): return 1 / 0
def unwritable(data): return {1}

class Partial(Adapter):
    program = "true"

class Misreading(Adapter):
    program = "echo"
    def headless(self): return Launch(["{}"])
    def interactive(self, prompt): return Launch([])
    def read(self, event): yield event["type"]
"""

READING = """
from pathlib import Path
from typing import Annotated
from pydantic import AfterValidator

def contents(data, file: Annotated[str, AfterValidator(lambda path: Path(path).read_text())]): return file
"""


@pytest.fixture
def install(fox, client, monkeypatch):
    fox.env |= {"PYTHONPATH": str(fox.root / "site"), "PATH": f"{fox.root / 'bin'}:{fox.env['PATH']}"}
    for name, value in fox.env.items():
        monkeypatch.setenv(name, value)

    def install(package, groups, files):
        lines = (f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in named.items()) for group, named in groups.items())
        fox.write(f"site/{package}-1.0.dist-info/METADATA", f"Name: {package}\nVersion: 1.0\n")
        fox.write(f"site/{package}-1.0.dist-info/entry_points.txt", "".join(lines))
        for name, source in files.items():
            fox.write(f"site/{name}", source)

    return install


def transform(name, **keys):
    return {"kind": "transform", "transform": name, **keys}


def agent(name, **keys):
    return {"kind": "agent", "agent": name, "prompt": "Work.", **keys}


def refusal(client, node):
    with pytest.raises(foxflow.FoxflowError) as caught:
        client.validate(foxflow.Flow("f", nodes={"a": node}))
    return f"{caught.value.code} {caught.value}"


def test_the_manuals_plug_in_adds_all_three_kinds(fox, client, install):
    files = {each.file: each.source for each in samples("plugins.md")}
    install("acme", tomllib.loads(files["pyproject.toml"])["project"]["entry-points"], files)
    fox.write("bin/acme", ACME_CLI).chmod(0o700)
    run = client.start(Path("site/post.yaml"))
    assert client.wait(run).data == "a_quick_fox"
    assert client.status(run).usage["output_tokens"] == 3

    edge = {"from": "a", "transform": "slug", "transform_config": {"separator": "{{ inputs[0] }}"}}
    nodes = {"a": transform("passthrough"), "b": transform("passthrough", needs=[edge])}
    assert client.wait(client.start(foxflow.Flow("edge", nodes=nodes), input="+ A B")).data == "++a+b"
    assert "did you mean 'separator'" in refusal(client, transform("slug", seperator="_"))
    assert "did you mean 'slug'" in refusal(client, transform("slugg"))
    assert "did you mean 'acme'" in refusal(client, agent("acne"))
    listed = fox.ok("skill", "list")["skills"][-1]
    assert (listed["name"], listed["description"]) == ("acme/title", "Capitalise each word.")


def test_a_plug_ins_settings_are_loaded_for_each_run(fox, client, install):
    install("reading", {"foxflow.transforms": {"contents": "reading:contents"}}, {"reading.py": READING})
    fox.build({"a": transform("contents", file=str(fox.write("note", "")))})
    for text in ("one", "two"):
        fox.write("note", text)
        assert fox.ok("flow", "start", "f", "--wait")["output"] == text


def test_a_broken_plug_in_fails_only_what_uses_it(fox, client, install):
    groups = {
        "foxflow.skills": {"exits": "exits:f"},
        "foxflow.transforms": {
            "exits": "exits:f",
            "template": "exits:f",
            **{name: f"flawed:{name}" for name in ("raises", "unwritable", "twice")},
        },
        "foxflow.agents": {"exits": "exits:f", "partial": "flawed:Partial", "misreading": "flawed:Misreading"},
    }
    exits = f"open({str(fox.root / 'imported')!r}, 'w').close(); print('noise'); raise SystemExit('no licence')"
    install("flawed", groups, {"flawed.py": FLAWED, "exits.py": exits})
    install("rival", {"foxflow.transforms": {"twice": "rival:twice"}}, {})

    fox.ok("daemon", "start")
    tripwire = fox.write("site/tripwire-1.0.dist-info/entry_points.txt", "[foxflow.skills]\nreading this fails\n")
    fox.write("site/tripwire-1.0.dist-info/METADATA", "Name: tripwire\n")
    plain = {"a": transform("template", template="fine"), "b": {"kind": "agent", "cli_cmd": "true", "when": "false"}}
    assert client.wait(client.start(foxflow.Flow("plain", nodes=plain))).data == {"a": "fine"}
    assert not (fox.root / "imported").exists()
    tripwire.unlink()

    for node in (transform("exits"), agent("exits")):
        assert "'exits' of the package flawed cannot be loaded: SystemExit: no licence" in refusal(client, node)
    assert "lacks headless, interactive, read" in refusal(client, agent("partial"))
    assert "flawed and rival" in refusal(client, transform("twice"))

    failing = {name: transform(name) for name in ("raises", "unwritable")}
    failing |= {"misreading": agent("misreading"), "exits": {"kind": "skill", "skill": "exits"}}
    run = client.start(foxflow.Flow("f", nodes=failing | {"sound": plain["a"]}))
    with pytest.raises(foxflow.RunError):
        client.wait(run)
    nodes = client.status(run).nodes
    assert nodes.pop("sound").state == "completed"
    assert [(node.error.code, label in node.error.message) for label, node in nodes.items()] == [("EEXEC", True)] * 4
    findings = [finding["message"] for finding in doctors_findings(fox)]
    assert sum("'exits' of the package flawed" in message for message in findings) == 2


def doctors_findings(fox):
    envelope = json.loads(fox.cli("doctor").stdout)
    return (envelope["data"] or envelope["error"]["details"])["findings"]
