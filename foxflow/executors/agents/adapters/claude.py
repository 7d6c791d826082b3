"""The adapter for Anthropic's Claude Code."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence

from foxflow.executors.agents.adapter import Adapter, Began, Called, Denied, Failed, Launch, Note, Retrying, Said, Turn
from foxflow.model.config import Level
from foxflow.model.usage import Usage
from foxflow.model.values import Object

_MODES = {"read": "dontAsk", "edit": "acceptEdits", "full": "bypassPermissions"}
_INPUT_COUNTS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


class Claude(Adapter):
    program = "claude"
    package = "@anthropic-ai/claude-code"

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._resets_at: float | None = None

    @classmethod
    def objection_to_user(cls, permissions: Level) -> str | None:
        if permissions == "full" and os.geteuid() == 0:
            return (
                "claude refuses `full` as root; run foxflow as an ordinary user, use `edit` with `allow`, "
                "or give agents.claude in foxflow.toml a `command` that changes user"
            )
        return None

    def headless(self) -> Launch:
        # With a fork, a turn that is cut short leaves the session, and its running totals, as foxflow knows them.
        resume = ["--resume", self.turn.session, "--fork-session"] if self.turn.session else []
        return self._launch(_MODES[self.turn.permissions], "-p", "--output-format", "stream-json", "--verbose", *resume)

    def interactive(self, prompt: str) -> Launch:
        """Launch its own interface, in which `acceptEdits` would ask about each command that is not allowed."""
        return self._launch(_MODES["full"] if self.turn.permissions == "full" else "dontAsk", "--", prompt)

    def read(self, event: Object) -> Iterator[Note]:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield Began(session, event.get("model"))
            case {"type": "system", "subtype": "api_retry"}:
                next_try = time.time() + event.get("retry_delay_ms", 0) / 1000
                yield Retrying(str(event.get("error")), event.get("error_status"), next_try)
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                self._resets_at = limit.get("resetsAt") if limit.get("status") == "rejected" else None
            case {"type": "assistant", "message": {"model": "<synthetic>"}} if event.get("error"):
                pass  # claude's own words for a failure, which the result repeats
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                yield from _content(blocks, from_subagent=bool(event.get("parent_tool_use_id")))
            case {"type": "result"}:
                yield from self._result(event)

    def _result(self, event: Object) -> Iterator[Note]:
        """Read a `result` event. One comes after each answer, and a subagent that ends late brings another answer."""
        for denial in event.get("permission_denials", ()):
            yield Denied(denial["tool_name"], denial.get("tool_input", {}).get("command"))
        if models := event.get("modelUsage", {}).values():  # unlike `usage`, this counts subagents
            read = sum(model.get(count, 0) for model in models for count in _INPUT_COUNTS)
            written = sum(model.get("outputTokens", 0) for model in models)
            cached = sum(model.get("cacheReadInputTokens", 0) for model in models)
            cost = event.get("total_cost_usd")
            yield self.spent_in_all(Usage(read, written, cost or 0.0, unpriced=int(cost is None), cached_tokens=cached))
        if event.get("is_error"):
            reason = event.get("result") or "; ".join(map(str, event.get("errors", ()))) or event.get("subtype")
            yield Failed(str(reason), event.get("api_error_status"), self._resets_at)

    def _launch(self, mode: str, *arguments: str) -> Launch:
        model = ["--model", self.turn.model] if self.turn.model else []
        settings = ["--settings", os.path.join(self.turn.directory, "claude.json")]
        return Launch(
            [*settings, *_role_flags(self.turn), "--permission-mode", mode, *model, *arguments],
            {"claude.json": json.dumps(self._settings())},
        )

    def _settings(self) -> Object:
        """Return the level's settings. They are added to the user's own, and a denial outranks whatever those allow."""
        turn = self.turn
        if turn.permissions == "full":
            return {"skipDangerousModePermissionPrompt": True}
        attempt = _everything_in(os.path.dirname(turn.directory))  # its input, and the `foxflow` that it may run
        allow = [f"Read({attempt})", *(f"Bash({prefix} *)" for prefix in turn.allow)]
        if turn.permissions == "read":
            return {"permissions": {"allow": allow, "deny": ["Edit", "Write", "NotebookEdit"]}}
        return {"permissions": {"allow": [*allow, f"Edit({_everything_in(turn.cwd)})"], "deny": [f"Edit({attempt})"]}}


def _role_flags(turn: Turn) -> list[str]:
    """Return the flags that take away the tools that a role lacks. A result needs two, which the level limits."""
    role, needed = turn.role, ("Bash", "Write") if turn.pushes else ()
    if role is None:
        return []
    tools = dict.fromkeys([*(tool.partition("(")[0] for tool in role.tools or ()), *needed])
    denied = [tool for tool in role.disallowed_tools if tool not in needed]
    return [
        *(["--tools", ",".join(tools)] if role.tools is not None else []),
        *(["--disallowedTools", *denied] if denied else []),
    ]


def _everything_in(directory: str) -> str:
    """Return a rule's path for a directory's contents: a gitignore pattern, absolute only after two slashes."""
    return "/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", directory) + "/**"


def _content(blocks: Sequence[Object], *, from_subagent: bool) -> Iterator[Note]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)} if not from_subagent:
                yield Said(text)
            case {"type": "tool_use", "name": str(tool)}:
                yield Called(tool, block.get("input"))
