"""What a person sees at a terminal."""

import json
import re

import pexpect

from tests.workbench import FOXFLOW, PATIENCE

MARKUP = "[bold]x[red] :fox_face:"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x1b[45m\x9b2J"


def at_terminal(fox, *args, status=0):
    options = {"cwd": fox.root, "env": fox.env | {"TERM": "xterm"}, "dimensions": (50, 200), "timeout": PATIENCE}
    with pexpect.spawn(str(FOXFLOW), ["flow", *args], encoding="utf-8", **options) as child:
        shown = child.read()
        assert child.wait() == status, shown
    assert "\x1b[45m" not in shown
    shown = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert not re.search("[\x1b\x07\x9b]", shown)
    return shown


def test_tables_and_sentences(fox):
    assert "Created the flow f" in at_terminal(fox, "create", "--name", "f")
    assert "Added" in at_terminal(
        fox, "add-node", "f", "--label", "a", "--kind", "exec", "--config", '{"run":"echo hi"}'
    )
    assert re.search(r"completed\s+hi", at_terminal(fox, "start", "f", "--wait"))
    assert re.search(r"NODE +KIND +STATE.*\s+a +exec +completed", at_terminal(fox, "status", "f"))
    assert re.search(r"RUN +FLOW +STATE.*\s+\w{26} +f +completed", at_terminal(fox, "runs"))
    assert json.loads(at_terminal(fox, "status", "f", "--json"))["status"] == "ok"
    assert at_terminal(fox, "status", "absent", status=1).startswith("ENOTFOUND")
    assert at_terminal(fox, "status", status=2).startswith("EARG")


def test_markup_and_escape_codes_in_data_stay_text(fox):
    text = ESCAPES + MARKUP
    fox.ok("flow", "create", "--name", "g", "--description", text)
    nodes = {MARKUP: {"kind": "exec", "run": "cat"}, "bad": {"kind": "exec", "run": "cat >&2; exit 1"}}
    fox.build(nodes)
    assert MARKUP in at_terminal(fox, "start", "f", "--input", json.dumps(text), "--wait", status=1)
    for args in (["list"], ["show", "f"], ["status", "f"], ["logs", "f"], ["result", "f", "--node", MARKUP]):
        assert MARKUP in at_terminal(fox, *args)
