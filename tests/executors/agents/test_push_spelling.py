"""Reading a result out of a push's command, and out of a final message."""

import os
import subprocess

import pytest

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.final_message import json_values_in
from foxflow.executors.agents.push_spelling import read_push
from foxflow.executors.agents.reply import with_denials
from foxflow.model.errors import FoxflowError

PUSH = "foxflow flow output r --node 'a b' --data"
JSON = '{"a": "$(b); `c` \u00a0# \\"d\\"",\n "e": "EOF)"}'
SHELL_FUNCTION = 'foxflow() { case $7 in -) cat;; @*) cat "${7#@}";; *) printf %s "$7";; esac > pushed; }\n'


@pytest.mark.parametrize(
    "command",
    [
        f"{PUSH} '{JSON}'",
        f"{PUSH} \\\n  '{JSON}' 2>&1; echo \"exit: $?\"",
        f"""{PUSH} '"it'\\''s "'"'"'"'""",
        f'{PUSH} "{{\\"a\\": \\"\\$5\\n\\"}}" && echo ok',
        f"{PUSH} - <<'EOF'\n{JSON}\nEOF\necho $?",
        f"{PUSH} - << END\n[1]\nEND",
        f"cat <<'EOF' | {PUSH} -\n{JSON}\nEOF",
        f"{PUSH} \"$(cat <<'EOF'\n{JSON}\nEOF\n)\"",
        f"printf '%s' '{JSON}' | {PUSH} -",
        f"{PUSH} - <<< '{JSON}'",
        f"{PUSH} \"$(cat 'a file')\"",
        f"{PUSH} - < a\\ file",
        f"cat 'a file' | {PUSH} - | tail -1",
        f"cd . && {PUSH} @'a file'".replace(" r ", ' "$FOXFLOW_RUN_ID" '),
    ],
)
def test_a_push_is_read_as_the_shell_would_make_it(tmp_path, command):
    (tmp_path / "a file").write_text(JSON)
    env = {"FOXFLOW_RUN_ID": "r", "PATH": os.defpath}
    subprocess.run(["bash", "-c", SHELL_FUNCTION + command], cwd=tmp_path, env=env, check=True, capture_output=True)
    push = read_push(command, env)
    assert push.arguments == ["r", "--node", "a b"]
    assert (push.text or (tmp_path / push.file).read_text()) == (tmp_path / "pushed").read_text().removesuffix("\n")


@pytest.mark.parametrize(
    "command",
    [
        f"npm test && {PUSH} 1",
        f"{PUSH} 1; touch file",
        f"{PUSH} 1; echo > file",
        f'{PUSH} "$(make result)"',
        f'{PUSH} "$RESULT"',
        f"{PUSH} - <<EOF\n$(date)\nEOF",
        f"{PUSH} - <<'EOF'\n1\nEOF\ncat > file <<'EOF'\n2\nEOF",
        f"echo {PUSH} 1",
    ],
)
def test_a_command_that_does_more_is_no_push(command):
    assert read_push(command, {}) is None


@pytest.mark.parametrize(
    ("message", "unasked", "asked"),
    [
        (" 3 ", [3], [3]),
        ('```json\n{"a": "```"}\n```', [{"a": "```"}], [{"a": "```"}]),
        ("Here it is:\n```\n[1]\n```", [], [[1]]),
        ("Here it is:\n[\n[1]\n]", [], [[[1]]]),
        ('Such as:\n```json\n{"verdict": "approve"}\n```\nMine:\n{"verdict": "reject"}', [], []),
        ('```json\n{"verdict": "approve"}\n```\nis what I cannot say.', [], []),
    ],
)
def test_a_quoted_example_is_not_the_answer(message, unasked, asked):
    assert [list(json_values_in(message, was_asked_for=each)) for each in (False, True)] == [unasked, asked]


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("make build && npm test 2>&1", "`allow: [make build, npm test]` permits"),
        ("npm test > log", "`permissions: full`"),
        (f"{PUSH} - <<'EOF'\n1\nEOF", "no result"),
    ],
)
def test_advice_covers_the_whole_of_a_denied_command(command, advice):
    assert with_denials(FoxflowError("EAGENT", "no result"), [Denied("Bash", command)]).message.endswith(advice)
