"""A loopback server of Anthropic's and OpenAI's APIs. Its answers are scripted: it is no model.

It refuses what those APIs document as invalid, so a request that passes has their shape.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL, RETURNED, KEY = "scripted", "scripted-2030-01-01", "key-of-the-loopback-server"
USED_IN, USED_OUT = 300, 40
MOST_REPLY_TOKENS = 8192
HANG, DROP, PAGE = "hang", "drop", "page"

_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass
class Says:
    calls: list = field(default_factory=list)  # each is a tool's name and its arguments
    text: str = ""
    is_cut: bool = False
    has_usage: bool = True
    thinking_tokens: int = 0  # which a chat completion has only in its total


@dataclass
class Fails(Exception):
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    kind: str = ""


class Provider(ThreadingHTTPServer):
    """Each request takes the next of `script`, and the last for ever."""

    def __init__(self, api, *script, key=None, listed=(MODEL,), takes_any_name=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.script, self.key, self.listed = api, list(script), key, listed
        self.takes_any_name, self.on_request = takes_any_name, lambda: None
        self.bodies, self.keys, self.header_values = [], set(), set()
        self.hanging, self.closing = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}" + "/v1" * (api == "openai")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def told(self, index):
        """What that request said last: the replies to the calls before it."""
        return json.dumps(self.bodies[index]["messages"][-1], ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._serve(self._models)

    def do_POST(self):
        self._serve(self._answer)

    def _serve(self, answer):
        is_anthropic = self.server.api == "anthropic"
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        key = self.headers.get("authorization") or self.headers.get("x-api-key", "") * is_anthropic
        self.server.keys.add(key := key.removeprefix("Bearer "))
        self.server.header_values.update(self.headers.values())
        status, headers = 200, {}
        try:
            if self.server.key not in (None, key):
                raise Fails(401, f"Incorrect API key provided: {key}")
            _require(not is_anthropic or self.headers["anthropic-version"], "no version header")
            reply = answer(body and json.loads(body))
        except Fails as failure:
            status, headers = failure.status, failure.headers
            kind = failure.kind or _TYPES.get(status, "api_error")
            reply = {"error": {"type": kind, "message": failure.message}}
            reply |= {"type": "error"} if is_anthropic else {}
        if reply in (HANG, DROP):
            return
        data = b"<html>Sign in</html>" if reply == PAGE else json.dumps(reply).encode()
        kind = "text/html" if reply == PAGE else "application/json"
        with suppress(ConnectionError):
            self.send_response(status)
            for pair in (headers | {"content-type": kind, "content-length": len(data)}).items():
                self.send_header(*pair)
            self.end_headers()
            self.wfile.write(data)

    def _models(self, _):
        listed, name = self.server.listed, self.path.removeprefix("/v1/models/")
        if self.path == "/v1/models":
            return {"object": "list", "data": [{"id": each, "object": "model"} for each in listed]}
        if name not in listed:
            raise Fails(404, f"model: {name}")
        return {"id": RETURNED, "type": "model"}

    def _answer(self, body):
        server, is_anthropic = self.server, self.server.api == "anthropic"
        server.bodies.append(body)
        server.on_request()
        if self.path != ("/v1/messages" if is_anthropic else "/v1/chat/completions"):
            raise Fails(404, "no such path")
        if body["model"] not in server.listed and not server.takes_any_name:
            raise Fails(404, f"The model `{body['model']}` does not exist")
        _require(1 <= body["max_tokens"] <= MOST_REPLY_TOKENS, "max_tokens is too large")
        (_check_messages if is_anthropic else _check_chat)(body)
        step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        if isinstance(step, Fails):
            raise step
        if step == HANG:
            server.hanging.set()
            server.closing.wait()
        if isinstance(step, str):
            return step
        return (_message if is_anthropic else _completion)(step, len(server.bodies))


def _require(holds, otherwise):
    if not holds:
        raise Fails(400, otherwise)


def _check_tool(name, schema):
    _require(re.fullmatch(r"[\w-]{1,64}", name), "a tool's name is invalid")
    _require(schema["type"] == "object", "a tool's schema must be of an object")


def _check_messages(body):
    _require(0 <= body.get("temperature", 1) <= 1, "temperature: range: 0..1")
    for tool in body["tools"]:
        _check_tool(tool["name"], tool["input_schema"])
    owed = set()
    for index, message in enumerate(body["messages"]):
        _require(message["role"] == ("user", "assistant")[index % 2], "roles must alternate")
        _require(content := message["content"], "messages must have non-empty content")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        _require(all(b.get("text", "-").strip() for b in blocks), "text must be non-empty")
        given = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        _require(given == owed, "each tool_use needs a tool_result in the next message")
        owed = {block["id"] for block in blocks if block["type"] == "tool_use"}
        _require(not owed or blocks[0].get("signature") == "signed", "thinking must be sent back")
    _require(message["role"] == "user", "the conversation must end with a user message")


def _check_chat(body):
    for tool in body["tools"]:
        _check_tool(tool["function"]["name"], tool["function"]["parameters"])
    owed = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            _require(message["tool_call_id"] in owed, "a tool message answers no call")
            owed.remove(message["tool_call_id"])
            continue
        _require(not owed, "each tool call needs a tool message")
        _require(message["content"] or message.get("tool_calls"), "content is required")
        for call in message.get("tool_calls", ()):
            owed.add(call["id"])
            try:  # as vLLM and llama.cpp do, to fill their templates
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise Fails(400, "a past call's arguments are not JSON") from None
    _require(not owed, "each tool call needs a tool message")


def _message(says, number):
    content = [{"type": "thinking", "thinking": "", "signature": "signed"}] * bool(says.calls)
    content += [{"type": "text", "text": says.text}]
    content += [
        {"type": "tool_use", "id": f"toolu_{number}_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(says.calls)
    ]
    usage = {"input_tokens": 100, "cache_read_input_tokens": USED_IN - 100}
    return {
        "type": "message",
        "role": "assistant",
        "model": RETURNED,
        "content": content,
        "stop_reason": "max_tokens" if says.is_cut else "tool_use" if says.calls else "end_turn",
    } | ({"usage": usage | {"output_tokens": USED_OUT}} if says.has_usage else {})


def _completion(says, number):
    calls = [
        {
            "id": f"call_{number}_{n}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for n, (name, a) in enumerate(says.calls)
    ]
    message = {"role": "assistant", "content": says.text or None, "tool_calls": calls or None}
    reason = "length" if says.is_cut else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": USED_IN, "completion_tokens": USED_OUT}
    usage["total_tokens"] = USED_IN + USED_OUT + says.thinking_tokens
    return {
        "object": "chat.completion",
        "model": RETURNED,
        "system_fingerprint": "fp_1",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    } | ({"usage": usage} if says.has_usage else {})
