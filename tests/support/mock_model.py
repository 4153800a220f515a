"""A scripted model on loopback, which speaks Anthropic's, Google's and both of OpenAI's APIs.

    with MockModel([Call("Bash", {"command": "ls"}), "All done."]) as model:
        ...  # point a client at model.url
        assert "ls" in model.heard

A step is a string, a Say, a Call, a Fail, or a function from the request's body to one of those.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


@dataclass
class Say:
    text: str
    input_tokens: int = INPUT_TOKENS
    delay: float = 0
    cut_off: bool = False


@dataclass
class Call:
    tool: str
    input: dict = field(default_factory=dict)
    namespace: str | None = None
    """Codex names an MCP tool's server here."""
    input_tokens: int = INPUT_TOKENS
    delay: float = 0


@dataclass
class Fail:
    """Answers every later request too, since clients retry."""

    status: int
    message: str = "scripted failure"
    details: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    delay: float = 0


class MockModel:
    """Clients make side requests (titles, routing), which offer no tools and take no step unless `every_request`."""

    def __init__(self, script=(), *, every_request=False, port=0):
        self.script, self.every_request = deque(script), every_request
        self.requests = []
        """The bodies of the requests that took a step."""
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def play(self, *steps):
        """Replace what is left of the script."""
        self.script = deque(steps)

    @property
    def heard(self):
        """The whole of the last request, as text to search."""
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def step_for(self, body):
        items = [item for item in body.get("input", ()) if isinstance(item, dict)]
        if not self.every_request and not any(part.get("tools") for part in (body, *items)):
            schema = body.get("generationConfig", {}).get("responseJsonSchema")
            return Say(json.dumps(_instance(schema)) if schema else "A side answer.")
        with self._lock:
            self.requests.append(body)
            step = self.script.popleft() if self.script else "The script has ended."
            if isinstance(step, Fail):
                self.script.appendleft(step)
        step = step(body) if callable(step) else step
        return Say(step) if isinstance(step, str) else step


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._fail(Fail(404, "no such route"))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        route = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        if route in ("count_tokens", "countTokens"):
            return self._send(200, json.dumps({"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS}))
        if route not in _DIALECTS:
            return self.do_GET()
        step = self.server.model.step_for(body)
        self.server.model.stopping.wait(step.delay)
        if isinstance(step, Fail):
            return self._fail(step)
        whole, events = _DIALECTS[route](step, body)
        if not body.get("stream") and route != "streamGenerateContent":
            return self._send(200, json.dumps(whole))
        frames = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        return self._send(200, "".join(frames), {"Content-Type": "text/event-stream"})

    def _fail(self, step):
        kind = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}.get(step.status)
        code = step.status if "ontent" in self.path else str(step.status)
        error = {"type": kind or "api_error", "code": code, "message": step.message, **step.details}
        self._send(step.status, json.dumps({"type": "error", "error": error}), step.headers)

    def _send(self, status, text, headers=None):
        data = text.encode()
        with suppress(OSError):  # the client has gone
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **(headers or {}),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)


def _id(prefix):
    return f"{prefix}_{uuid4().hex}"


def _anthropic(step, body):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": step.input}
        empty, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}
    else:
        block = {"type": "text", "text": step.text}
        empty, stop = {**block, "text": ""}, "max_tokens" if step.cut_off else "end_turn"
        delta = {"type": "text_delta", "text": step.text}
    usage = {"input_tokens": step.input_tokens, "output_tokens": OUTPUT_TOKENS}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    return {**message, "content": [block], "stop_reason": stop}, [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _responses(step, body):
    progress = []
    if isinstance(step, Call):
        item = {"type": "function_call", "id": _id("fc"), "call_id": _id("call"), "name": step.tool}
        item |= {"arguments": json.dumps(step.input)} | ({"namespace": step.namespace} if step.namespace else {})
    else:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed", "content": content}
        progress = [
            {"type": "response.output_item.added", "output_index": 0, "item": {**item, "content": []}},
            {"type": "response.output_text.delta", "output_index": 0, "item_id": item["id"], "delta": step.text},
        ]
    usage = {"input_tokens": step.input_tokens, "output_tokens": OUTPUT_TOKENS}
    start = {"id": _id("resp"), "object": "response", "created_at": 1, "model": body["model"]}
    whole = {**start, "status": "completed", "output": [item], "usage": {**usage, "total_tokens": sum(usage.values())}}
    return whole, [
        {"type": "response.created", "response": start},
        *progress,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _chat(step, body):
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.input)}
        said = {"tool_calls": [{"index": 0, "id": _id("call"), "type": "function", "function": function}]}
        stop = "tool_calls"
    else:
        said, stop = {"content": step.text}, "length" if step.cut_off else "stop"
    usage = {"prompt_tokens": step.input_tokens, "completion_tokens": OUTPUT_TOKENS}
    common = {"id": _id("chat"), "created": 1, "model": body["model"]}
    common["usage"] = {**usage, "total_tokens": sum(usage.values())}
    choice, said = {"index": 0, "finish_reason": stop}, {"role": "assistant", **said}
    whole = {**common, "object": "chat.completion", "choices": [{**choice, "message": said}]}
    return whole, [{**common, "object": "chat.completion.chunk", "choices": [{**choice, "delta": said}]}]


def _google(step, _):
    part = {"functionCall": {"name": step.tool, "args": step.input}} if isinstance(step, Call) else {"text": step.text}
    usage = {"promptTokenCount": step.input_tokens, "candidatesTokenCount": OUTPUT_TOKENS}
    stop = "MAX_TOKENS" if getattr(step, "cut_off", False) else "STOP"
    whole = {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": stop}],
        "usageMetadata": {**usage, "totalTokenCount": sum(usage.values())},
    }
    return whole, [whole]


def _instance(schema):
    """Gemini's router and loop detector retry for minutes unless the answer fits their schema."""
    kind = schema.get("type", "object").lower()
    if kind == "object":
        return {name: _instance(part) for name, part in schema.get("properties", {}).items()}
    return schema.get("enum", [{"string": "ok", "array": [], "boolean": False}.get(kind, 0)])[0]


_DIALECTS = {
    "messages": _anthropic,
    "responses": _responses,
    "completions": _chat,
    "generateContent": _google,
    "streamGenerateContent": _google,
}
