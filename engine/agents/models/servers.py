"""An exchange as Anthropic's Messages, and as OpenAI's chat completions."""

import json
from contextlib import suppress
from typing import Any

from engine.agents.models.exchange import Answer, Call, Exchange, Request
from engine.agents.models.hosted import Hosted, counted
from engine.agents.replies import text_of

_NOTHING = "(nothing)"  # an empty message is refused
_CUT = ("max_tokens", "model_context_window_exceeded")


class AnthropicModel(Hosted):
    package, client_name = "anthropic", "Anthropic"

    def request(self, exchange: Exchange, number: int) -> Request:
        messages: list[dict[str, Any]] = [{"role": "user", "content": text_of(exchange.evidence)}]
        for turn in exchange.turns:
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": call.id,
                    "content": text_of(reply),
                    "is_error": "error" in reply,
                }
                for call, reply in turn.replies
                if call.id
            ]
            messages += [turn.answer.message, {"role": "user", "content": results or turn.in_words}]
        tools = [
            {"name": name, "description": tool.description, "input_schema": tool.schema}
            for name, tool in self._toolbox.tools.items()
        ]
        system = {"type": "text", "text": self._instructions}
        cached = system | {"cache_control": {"type": "ephemeral"}}  # with the tools before it
        return self._request("max_tokens", system=[cached], tools=tools, messages=messages)

    def _is_listed(self, timeout_s: float) -> bool:
        return bool(self._client.models.retrieve(self._name, timeout=timeout_s).id)

    def _create(self, body: dict[str, Any]) -> Answer:
        message = self._client.messages.create(**body)
        blocks = [b for b in message.content if b.type != "text" or b.text.strip()]
        usage, tokens = message.usage, None
        if usage:
            cached = (usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0)
            tokens = counted(usage.input_tokens, usage.output_tokens, *cached)
        return Answer(
            text="".join(block.text for block in blocks if block.type == "text"),
            calls=tuple(
                Call(str(b.name), text_of(b.input), b.id) for b in blocks if b.type == "tool_use"
            ),
            tokens=tokens,
            model=str(message.model or ""),
            is_cut=message.stop_reason in _CUT,
            # Thinking is signed, and must go back as it came.
            message={"role": "assistant", "content": [b.to_dict() for b in blocks] or _NOTHING},
        )


class OpenAIModel(Hosted):
    package, client_name = "openai", "OpenAI"

    def request(self, exchange: Exchange, number: int) -> Request:
        messages = [
            {"role": "system", "content": self._instructions},
            {"role": "user", "content": text_of(exchange.evidence)},
        ]
        for turn in exchange.turns:
            results = [
                {"role": "tool", "tool_call_id": call.id, "content": text_of(reply)}
                for call, reply in turn.replies
                if call.id
            ]
            words = {"role": "user", "content": turn.in_words}
            messages += [turn.answer.message, *(results or [words])]
        functions = (
            {"name": name, "description": tool.description, "parameters": tool.schema}
            for name, tool in self._toolbox.tools.items()
        )
        tools = [{"type": "function", "function": function} for function in functions]
        # OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
        is_openai = self._host.endswith((".openai.com", ".azure.com"))
        limit = "max_completion_tokens" if is_openai else "max_tokens"
        return self._request(limit, tools=tools, messages=messages)

    def _is_listed(self, timeout_s: float) -> bool:
        listed = {model.id for model in self._client.models.list(timeout=timeout_s).data}
        return bool(listed & {self._name, f"{self._name}:latest"})

    def _create(self, body: dict[str, Any]) -> Answer:
        completion = self._client.chat.completions.create(**body)
        choice, usage = completion.choices[0], completion.usage
        text = str(choice.message.content or "")
        calls = tuple(
            Call(str(call.function.name), _as_text(call.function.arguments), call.id or f"call{n}")
            for n, call in enumerate(choice.message.tool_calls or ())
        )
        message: dict[str, Any] = {"role": "assistant", "content": text or _NOTHING}
        if calls:
            message |= {"content": text or None, "tool_calls": list(map(_echo, calls))}
        return Answer(
            text=text,
            calls=calls,
            tokens=_tokens_in(usage) if usage else None,
            model=str(completion.model or ""),
            revision=str(completion.system_fingerprint or ""),
            is_cut=choice.finish_reason == "length",
            message=message,
        )


def _tokens_in(usage: Any) -> int | None:
    """Some servers count a model's thinking only in the total."""
    counts = counted(usage.prompt_tokens, usage.completion_tokens), counted(usage.total_tokens)
    return max(filter(None, counts), default=None)


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else text_of(arguments)


def _echo(call: Call) -> dict[str, Any]:
    """Servers parse the arguments of past calls, and refuse a request in which they are broken."""
    arguments = "{}"
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(call.arguments), dict):
            arguments = call.arguments
    function = {"name": call.tool, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}
