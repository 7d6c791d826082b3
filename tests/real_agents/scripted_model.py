"""A scripted stand-in for a hosted language model, served on loopback.

The server speaks a small part of four wire formats, streamed or not:

    POST .../messages                       Anthropic Messages
    POST .../responses                      OpenAI Responses
    POST .../chat/completions               OpenAI Chat Completions
    POST .../models/M:streamGenerateContent Gemini (also :generateContent)

Every turn follows one `Script`: call the client's shell tool once per command,
then say the final text. The position in the script is read from the request
(tool results since the last plain answer), so the server keeps no session state
and serves concurrent, retried and resumed conversations alike. A request that
offers no shell tool gets the final text at once. For turns to differ, give a
function from the request to its script.
"""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

SHELL_TOOLS = ("Bash", "bash", "Execute", "exec_command", "shell_command", "shell", "run_shell_command")


@dataclass(frozen=True)
class Call:
    """One tool call, with its arguments spelled out."""

    name: str
    arguments: Json


@dataclass(frozen=True)
class Script:
    """What the model does in each turn. A `str` step is a shell command."""

    steps: tuple[str | Call, ...] = ()
    final_text: str = "done"
    status: int = 200  # any other value fails every model request with it
    retry_after: int | None = None  # the header of such a failure
    input_tokens: int = 100  # reported per request
    output_tokens: int = 20


@dataclass(frozen=True)
class Request:
    """A request as received. Headers are not kept."""

    method: str
    path: str
    body: Json

    @property
    def text(self) -> str:
        """Every string in the body: the prompts, the earlier answers and what the tools gave."""
        return "\n".join(_strings(self.body))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


@dataclass(frozen=True)
class Reply:
    """One answer, both as a whole document and as a stream of events."""

    whole: Json
    events: list[Json] = field(default_factory=list)


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _shell_call(name: str, schema: Json, command: str) -> Call:
    """Fit a command to a tool's parameter schema, filling in what it requires."""
    properties = schema.get("properties", {})
    key = "cmd" if "cmd" in properties else "command"
    as_list = properties.get(key, {}).get("type") == "array"
    arguments: Json = {key: ["bash", "-c", command] if as_list else command}
    fillers = {"boolean": False, "integer": 60, "number": 60, "array": [], "object": {}}
    for required in schema.get("required", []):
        spec = properties.get(required, {})
        filler = fillers.get(str(spec.get("type")).lower(), "scripted step")
        arguments.setdefault(required, spec["enum"][0] if "enum" in spec else filler)
    return Call(name, arguments)


def _next_move(script: Script, tools: dict[str, Json], history: Iterable[str]) -> Call | str:
    """Pick the next step. `history` holds "answer" and "result" marks in order."""
    position = 0
    for mark in history:
        position = position + 1 if mark == "result" else 0
    if position >= len(script.steps):
        return script.final_text
    step = script.steps[position]
    if isinstance(step, Call):
        return step if tools else script.final_text
    for name in SHELL_TOOLS:
        if name in tools:
            return _shell_call(name, tools[name], step)
    return script.final_text


def _anthropic(script: Script, body: Json) -> Reply:
    def history() -> Iterator[str]:
        for message in body.get("messages", []):
            content = message.get("content")
            kinds = [block.get("type") for block in content] if isinstance(content, list) else []
            if message.get("role") == "assistant" and "tool_use" not in kinds:
                yield "answer"
            yield from ["result"] * kinds.count("tool_result")

    tools = {tool.get("name"): tool.get("input_schema", {}) for tool in body.get("tools", [])}
    move = _next_move(script, tools, history())
    block: Json
    if isinstance(move, Call):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": move.name, "input": move.arguments}
        opening = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block = {"type": "text", "text": move}
        opening = {**block, "text": ""}
        delta = {"type": "text_delta", "text": move}
    stop = {"stop_reason": "tool_use" if isinstance(move, Call) else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": script.input_tokens, "output_tokens": script.output_tokens}
    head = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": body.get("model")}
    start: Json = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
    return Reply(
        {**head, "content": [block], **stop, "usage": usage},
        [
            {"type": "message_start", "message": start},
            {"type": "content_block_start", "index": 0, "content_block": opening},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ],
    )


def _offered(holders: list[Json]) -> Iterator[Json]:
    """Tools are listed in the body, in input items, or inside namespaces of either."""
    for holder in holders:
        for tool in holder.get("tools", []):
            yield from _offered([tool]) if "tools" in tool else [tool]


def _responses(script: Script, body: Json) -> Reply:
    entries: list[Json] = body["input"] if isinstance(body.get("input"), list) else []

    def history() -> Iterator[str]:
        for entry in entries:
            if entry.get("role") == "assistant":
                yield "answer"
            elif entry.get("type") in ("function_call_output", "custom_tool_call_output"):
                yield "result"

    tools = {tool.get("name", ""): tool.get("parameters", {}) for tool in _offered([body, *entries])}
    # Some requests offer only a JavaScript tool, `exec`, and the shell is reached through it.
    via_javascript = "exec" in tools and not tools.keys() & SHELL_TOOLS
    if via_javascript:
        tools["exec_command"] = {"properties": {"cmd": {}}}
    move = _next_move(script, tools, history())
    item: Json
    empty: Json
    delta: Json
    if isinstance(move, Call) and via_javascript:
        source = f"text(await tools.{move.name}({json.dumps(move.arguments)}));"
        item = {"type": "custom_tool_call", "call_id": _new_id("call"), "name": "exec", "input": source}
        empty = {"input": ""}
        delta = {"type": "response.custom_tool_call_input.delta", "delta": source}
    elif isinstance(move, Call):
        arguments = json.dumps(move.arguments)
        item = {"type": "function_call", "call_id": _new_id("call"), "name": move.name, "arguments": arguments}
        empty = {"arguments": ""}
        delta = {"type": "response.function_call_arguments.delta", "delta": arguments}
    else:
        part = {"type": "output_text", "text": move, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
        empty = {"content": []}
        delta = {"type": "response.output_text.delta", "content_index": 0, "delta": move}
    item |= {"id": _new_id("item"), "status": "completed"}
    usage = {
        "input_tokens": script.input_tokens,
        "output_tokens": script.output_tokens,
        "total_tokens": script.input_tokens + script.output_tokens,
    }
    head = {"id": _new_id("resp"), "object": "response", "created_at": 0, "model": body.get("model")}
    whole = {**head, "status": "completed", "output": [item], "usage": usage}
    events: list[Json] = [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**item, **empty, "status": "in_progress"}},
        {**delta, "output_index": 0, "item_id": item["id"]},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return Reply(whole, [{**event, "sequence_number": n} for n, event in enumerate(events)])


def _chat(script: Script, body: Json) -> Reply:
    def history() -> Iterator[str]:
        for entry in body.get("messages", []):
            if entry.get("role") == "assistant" and not entry.get("tool_calls"):
                yield "answer"
            elif entry.get("role") == "tool":
                yield "result"

    functions = [tool.get("function", {}) for tool in body.get("tools", [])]
    move = _next_move(script, {f.get("name"): f.get("parameters", {}) for f in functions}, history())
    message: Json
    if isinstance(move, Call):
        function = {"name": move.name, "arguments": json.dumps(move.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    else:
        message, finish = {"role": "assistant", "content": move}, "stop"
    usage = {
        "prompt_tokens": script.input_tokens,
        "completion_tokens": script.output_tokens,
        "total_tokens": script.input_tokens + script.output_tokens,
    }
    head = {"id": _new_id("chatcmpl"), "created": 0, "model": body.get("model")}
    chunk = {**head, "object": "chat.completion.chunk"}
    choice = {"index": 0, "finish_reason": finish}
    return Reply(
        {**head, "object": "chat.completion", "choices": [{**choice, "message": message}], "usage": usage},
        [
            {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {**chunk, "choices": [{**choice, "delta": {}}], "usage": usage},
        ],
    )


def _gemini(script: Script, body: Json) -> Reply:
    def history() -> Iterator[str]:
        for content in body.get("contents", []):
            parts = content.get("parts", [])
            if content.get("role") == "model" and not any("functionCall" in p for p in parts):
                yield "answer"
            yield from ("result" for p in parts if "functionResponse" in p)

    tools = {
        declaration["name"]: declaration.get("parametersJsonSchema") or declaration.get("parameters", {})
        for tool in body.get("tools", [])
        for declaration in tool.get("functionDeclarations", [])
    }
    move = _next_move(script, tools, history())
    part = {"functionCall": {"name": move.name, "args": move.arguments}} if isinstance(move, Call) else {"text": move}
    whole = {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": script.input_tokens,
            "candidatesTokenCount": script.output_tokens,
            "totalTokenCount": script.input_tokens + script.output_tokens,
        },
    }
    return Reply(whole, [whole])


_ROUTES: dict[str, Callable[[Script, Json], Reply]] = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini,
}

_ERROR_NAMES = {
    401: ("authentication_error", "UNAUTHENTICATED"),
    404: ("not_found_error", "NOT_FOUND"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: ScriptedModel

    def do_GET(self) -> None:
        self.server.requests.append(Request("GET", self.path, {}))
        self._fail(404)

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            body = None
        if not isinstance(body, dict):
            self.close_connection = True
            return self._fail(400)
        self.server.requests.append(request := Request("POST", self.path, body))
        script, path = self.server.script, urlsplit(self.path).path
        if callable(script):
            script = script(request)
        if path.endswith(("/count_tokens", ":countTokens")):
            return self._send_json(200, {"input_tokens": script.input_tokens, "totalTokens": script.input_tokens})
        build = next((build for suffix, build in _ROUTES.items() if path.endswith(suffix)), None)
        if build is None:
            return self._fail(404)
        if script.status != 200:
            return self._fail(script.status, script.retry_after)
        reply = build(script, body)
        self.server.answered.append(request)
        if not (body.get("stream") or path.endswith(":streamGenerateContent")):
            return self._send_json(200, reply.whole)
        frames = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in reply.events
        ]
        if build is _chat:
            frames.append("data: [DONE]\n\n")
        return self._send(200, "text/event-stream", "".join(frames))

    def _fail(self, status: int, retry_after: int | None = None) -> None:
        """Send one error document that is well formed in all four formats."""
        kind, name = _ERROR_NAMES.get(status, ("api_error", "INTERNAL"))
        error = {"type": kind, "code": status, "status": name, "message": f"scripted failure {status}"}
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        self._send(status, "application/json", json.dumps({"type": "error", "error": error}), headers)

    def _send_json(self, status: int, document: Json) -> None:
        self._send(status, "application/json", json.dumps(document))

    def _send(self, status: int, content_type: str, text: str, headers: dict[str, str] | None = None) -> None:
        payload = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client may hang up at any point
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet; `ScriptedModel.requests` is the log."""


class ScriptedModel(ThreadingHTTPServer):
    """The server. Serves from a background thread inside a `with` block.

    `script` may be replaced between turns.
    """

    def __init__(self, script: Script | Callable[[Request], Script]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []
        self.answered: list[Request] = []  # those that were charged for

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> ScriptedModel:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.shutdown()
        self.server_close()
