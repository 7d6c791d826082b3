"""Anthropic's Claude Code."""

from collections.abc import Iterator

from foxflow.executors.agents.adapter import Adapter, Began, Called, Denied, Failed, Launch, Note, Retrying, Said, Spent
from foxflow.model.usage import Usage
from foxflow.model.values import Object

_MODES = {"read": "dontAsk", "edit": "acceptEdits", "full": "bypassPermissions"}
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Claude(Adapter):
    program = "claude"
    package = "@anthropic-ai/claude-code"

    def headless(self) -> Launch:
        resume = ["--resume", self.turn.session] if self.turn.session else []
        return Launch(["-p", "--output-format", "stream-json", "--verbose", *resume, *self._flags()])

    def interactive(self, prompt: str) -> Launch:
        return Launch([*self._flags(), "--", prompt])

    def read(self, event: Object) -> Iterator[Note]:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield Began(session, event.get("model"))
            case {"type": "system", "subtype": "api_retry"}:
                yield Retrying(str(event.get("error")), event.get("error_status"))
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"type": "text", "text": str(text)}:
                            yield Said(text)
                        case {"type": "tool_use", "name": str(tool)}:
                            yield Called(tool, block.get("input"))
            case {"type": "result"}:
                yield from self._result(event)

    def _result(self, event: Object) -> Iterator[Note]:
        for denial in event.get("permission_denials", ()):
            yield Denied(denial["tool_name"], denial["tool_input"].get("command"))
        usage = event["usage"]
        cost = event["total_cost_usd"] - self.turn.spent.known_cost_usd
        yield Spent(Usage(sum(usage.get(count, 0) for count in _INPUT_COUNTS), usage["output_tokens"], cost))
        if event.get("is_error"):
            yield Failed(str(event.get("result")), event.get("api_error_status"))

    def _flags(self) -> list[str]:
        turn = self.turn
        model = ["--model", turn.model] if turn.model else []
        rules = [f"Bash({prefix} *)" for prefix in turn.allow]
        return [*model, "--permission-mode", _MODES[turn.permissions], "--allowedTools", *rules]
