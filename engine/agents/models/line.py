"""Hold a model to its budget: reserve each request, send it once, and settle it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from math import inf
from typing import Any, TypeVar

from engine.agents.models.exchange import Answer, Exchange, Model, Request, RequestError
from engine.agents.replies import recordable
from engine.agents.toolbox import Toolbox
from engine.core.consulting import ModelAnswered, ModelNoted, ModelRequested, ModelSettings
from engine.core.errors import BlockedError
from engine.core.planner import NothingLeftError
from engine.core.secrets import redacted

T = TypeVar("T")

MOST_FAILURES, MOST_LOST = 5, 2
"""In a row, before the campaign is blocked."""

FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 120.0

_LOOK_S = 0.02


class CalledOffError(Exception):
    pass


class Line:
    """Only the loop's thread calls it."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox, self._campaign = toolbox, toolbox.campaign
        self._provider, _, self._name = self._campaign.state.planner.partition(":")
        self._model: Model | None = None
        self._opened_with: ModelSettings | None = None
        self._failures = self._lost = 0
        self.lost = False  # whether the last request's outcome is unknown

    @property
    def context(self) -> int:
        assert self._model
        return self._settings.context_characters or self._model.context_characters

    def open(self, is_called_off: Callable[[], bool]) -> bool:
        """Again, where its settings were edited. Whether the model is known to be there."""
        if self._model and self._opened_with == self._settings:
            return True
        self.close()
        self._note("opening")
        self._model, self._opened_with = self._new_model(), self._settings
        try:
            is_there = _awaited(self._model.open, is_called_off)
        except CalledOffError:
            self.close()
            self._note("called_off")
            raise
        self._note("ready")
        return is_there

    def close(self) -> None:
        model, self._model = self._model, None
        if model:
            model.close()

    @contextmanager
    def noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except BlockedError as error:
            self._note("unavailable")
            raise BlockedError(f"{self._provider}:{self._name}: {error}") from None

    def check_budget(self, needed: int = 1) -> None:
        settings, spent = self._settings, self._campaign.state.spending
        if spent.calls >= settings.calls:
            raise NothingLeftError(f"the model's budget of {settings.calls:,} calls is spent")
        if spent.tokens + needed > settings.tokens:
            raise NothingLeftError(
                f"the model's budget of {settings.tokens:,} tokens is spent: "
                f"{spent.tokens:,} are used, and the next request could take {needed:,}"
            )

    def request(self, exchange: Exchange) -> Request:
        assert self._model
        return self._model.request(exchange, self._campaign.state.spending.calls + 1)

    def send(self, request: Request, is_called_off: Callable[[], bool]) -> Answer | None:
        """None after a failure, once another request may follow."""
        model, settings = self._model, self._settings
        assert model
        self.check_budget(reserved := request.most_tokens(settings.reply_tokens))
        if is_called_off():
            raise CalledOffError
        sent = ModelRequested(
            request=self._campaign.state.spending.calls + 1,
            reserved_tokens=reserved,
            model=self._name,
            sampling=request.sampling,
        )
        self._campaign.record(sent, durably=True)
        try:
            answer = _awaited(lambda: model.send(request), is_called_off, settings.timeout_s)
        except RequestError as error:
            failure = error
        except TimeoutError:
            failure = RequestError("unknown", f"no answer within {settings.timeout_s:g} s")
        except CalledOffError:
            self._settle(sent, RequestError("unknown", "it was called off"))
            raise
        else:
            self._failures, self._lost, self.lost = 0, 0, False
            self._campaign.record(
                ModelAnswered(
                    request=sent.request,
                    outcome="answered",
                    tokens=answer.tokens or reserved,
                    model=_fit(answer.model),
                    revision=_fit(answer.revision),
                    detail="it was cut off at model.reply_tokens" * answer.is_cut,
                )
            )
            return answer
        self._settle(sent, failure)
        self._back_off(failure, is_called_off)
        return None

    @property
    def _settings(self) -> ModelSettings:
        return self._campaign.state.profile.model

    def _new_model(self) -> Model:
        if self._provider == "local":
            from engine.agents.models.local import LocalModel

            return LocalModel(self._name, self._toolbox)
        from engine.agents.models.servers import AnthropicModel, OpenAIModel

        kind = AnthropicModel if self._provider == "anthropic" else OpenAIModel
        return kind(self._name, self._toolbox)

    def _note(self, stage: Any) -> None:
        self._campaign.record(ModelNoted(model=self._name, stage=stage))

    def _settle(self, sent: ModelRequested, failure: RequestError) -> None:
        self.lost = failure.outcome == "unknown"
        self._campaign.record(
            ModelAnswered(
                request=sent.request,
                outcome=failure.outcome,
                tokens=sent.reserved_tokens * self.lost,
                detail=_fit(failure.detail),
            )
        )
        if self.lost:  # it may still be at work on that one
            self.close()

    def _back_off(self, failure: RequestError, is_called_off: Callable[[], bool]) -> None:
        self._failures, self._lost = self._failures + 1, self._lost + self.lost
        detail = _fit(failure.detail)
        doubled_s = FIRST_WAIT_S * 2 ** (self._failures - 1)
        wait_s = doubled_s if failure.wait_s is None else failure.wait_s
        if failure.fix:
            raise BlockedError(f"{detail}; {failure.fix}")
        if self._failures >= MOST_FAILURES or self._lost >= MOST_LOST:
            said = f"{self._failures} requests in a row had no answer, the last with: {detail}"
            raise BlockedError(f"{said}; check the model and model.timeout_s, then resume")
        if wait_s > LONGEST_WAIT_S:
            raise BlockedError(f"{detail}; it asks for a wait of {wait_s:.0f} s, so resume later")
        until_s = time.monotonic() + wait_s
        while time.monotonic() < until_s:
            if is_called_off():
                raise CalledOffError
            time.sleep(_LOOK_S)


def _awaited(work: Callable[[], T], is_called_off: Callable[[], bool], timeout_s: float = inf) -> T:
    """On a thread that neither a stop nor the process's exit waits for."""
    future, until_s = Future[T](), time.monotonic() + timeout_s

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="model", daemon=True).start()
    while not wait([future], _LOOK_S).done:
        if is_called_off():
            raise CalledOffError
        if time.monotonic() >= until_s:
            raise TimeoutError
    return future.result()


def _fit(text: str) -> str:
    """A server's words, for the journal."""
    return recordable(" ".join(redacted(text).split()), 500)
