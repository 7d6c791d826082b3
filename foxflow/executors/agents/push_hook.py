"""The program that claude runs before a tool call, so that a result gets past its rules.

A push in any spelling is replaced by the plain command, with its JSON in a file. At `read`, a tool that writes is
refused every file but the one for the result, and whatever else claude would ask about is denied.
"""

import json
import os
import shlex
import sys
import tempfile

from foxflow.executors.agents.guard import REFUSAL, REFUSED_STATUS, is_result_file
from foxflow.executors.agents.push_spelling import PUSH_COMMAND, SpelledPush, read_push


def main(result_file: str) -> int:
    """Answer for the call that stdin describes."""
    call = json.load(sys.stdin.buffer)
    arguments = call["tool_input"]
    is_result = call["tool_name"] in ("Write", "Edit") and is_result_file(arguments.get("file_path", ""), result_file)
    if call.get("hook_event_name") == "PermissionRequest":
        decision = {"behavior": "allow"} if is_result else {"behavior": "deny", "message": REFUSAL}
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))
        return 0
    if call["tool_name"] != "Bash":
        if is_result:
            return 0
        print(f"{REFUSAL}: the only file that may be written is {result_file}", file=sys.stderr)
        return REFUSED_STATUS
    if push := read_push(arguments["command"], os.environ):
        plain = arguments | {"command": _plain_command(push, os.path.dirname(result_file))}
        answer = {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": plain}
        print(json.dumps({"hookSpecificOutput": answer}))
    return 0


def _plain_command(push: SpelledPush, directory: str) -> str:
    if (path := push.file) is None:
        descriptor, path = tempfile.mkstemp(".json", dir=directory)
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(push.text or "")
    return f"{PUSH_COMMAND} {shlex.join([*push.arguments, '--data', f'@{path}'])}"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
