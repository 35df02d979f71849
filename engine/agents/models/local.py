"""A Transformers model, which runs in a process of its own."""

import json
import random
import subprocess
import threading
from contextlib import suppress
from typing import Any

from engine.agents.models.compact import messages_for, schema_for
from engine.agents.models.exchange import Answer, Call, Exchange, Request, RequestError
from engine.agents.replies import text_of
from engine.agents.toolbox import Toolbox
from engine.core.errors import BlockedError
from engine.core.extras import require
from engine.core.model import Value
from engine.runners.tree import own_python

LOG = "model.log"
TEMPERATURE = 0.8


class LocalModel:
    context_characters = 12_000

    def __init__(self, name: str, toolbox: Toolbox) -> None:
        self._name, self._toolbox = name, toolbox
        self._settings = toolbox.campaign.state.profile.model
        self._log = toolbox.campaign.out / LOG
        self._child: subprocess.Popen[bytes] | None = None
        self._starting, self._is_closed = threading.Lock(), False
        self._loaded: dict[str, str] = {}

    def open(self) -> bool:
        require("transformers", "local", "it")
        command, env = own_python("engine.agents.models.serving")
        with self._starting, self._log.open("ab") as log:
            if self._is_closed:
                return False
            # In a session of its own, as a Ctrl-C is the console's to answer.
            pipe = subprocess.PIPE
            self._child = subprocess.Popen(
                command, env=env, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
            )
        source = self._settings.model_dump(include={"revision", "device", "dtype"})
        try:
            self._loaded = self._ask({"name": self._name, **source})
        except RequestError as error:
            raise BlockedError(f"{error.detail}; {error.fix}") from None
        return True

    def request(self, exchange: Exchange, number: int) -> Request:
        settings, state = self._settings, self._toolbox.campaign.state
        sampling: dict[str, Value] = {
            "max_tokens": settings.reply_tokens,
            "temperature": TEMPERATURE if settings.temperature is None else settings.temperature,
            "top_p": settings.top_p or 1.0,
            "seed": random.Random(f"{state.seed}:{number}").getrandbits(32),
            "decoding": "constrained",
            "device": settings.device,
            "dtype": self._loaded["dtype"],
        }
        messages = messages_for(self._toolbox, exchange)
        schema = schema_for(self._toolbox, exchange)
        body = {"messages": messages, "schema": schema, "sampling": sampling}
        return Request(body, text_of(messages), sampling)

    def send(self, request: Request) -> Answer:
        reply = self._ask(request.body)
        call = {} if reply["is_cut"] else json.loads(reply["text"])
        calls = tuple(
            Call(tool, json.dumps(arguments, ensure_ascii=False))
            for tool, arguments in call.items()
        )
        return Answer(calls=calls, model=self._name, revision=self._loaded["revision"], **reply)

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        if child := self._child:
            child.kill()
            with suppress(BrokenPipeError), child:  # which closes its pipes, and waits
                pass

    def _ask(self, message: dict[str, Any]) -> dict[str, Any]:
        child = self._child
        assert child and child.stdin and child.stdout
        try:
            child.stdin.write(json.dumps(message).encode() + b"\n")
            child.stdin.flush()
            reply: dict[str, Any] = json.loads(child.stdout.readline())
        except (OSError, ValueError):
            said = f"its process ended with status {child.wait()}"
            fix = f"see {self._log}, and check that the model fits in memory"
            raise RequestError("unknown", said, fix) from None
        if refused := reply.get("refused"):
            raise RequestError("failed", " ".join(refused[0].split())[:400], refused[1])
        return reply
