"""What passes between a campaign and a model, whoever serves it."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from engine.agents.replies import text_of
from engine.agents.toolbox import Reply
from engine.core.model import Value

_TEMPLATE_TOKENS = 1024  # that a chat template, and a provider's own words on tools, may add


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: str  # JSON, or what was meant as that
    id: str = ""  # empty where it was written as text


@dataclass(frozen=True)
class Answer:
    text: str
    calls: tuple[Call, ...]
    tokens: int | None  # in and out; None where the server does not say
    model: str
    revision: str = ""
    is_cut: bool = False  # it ran into `reply_tokens`
    message: Any = None  # as its provider wants it sent back


@dataclass(frozen=True)
class Turn:
    answer: Answer
    replies: tuple[tuple[Call, Reply], ...]

    @property
    def in_words(self) -> str:
        """The replies to what came with no id, and so cannot be answered as a tool's."""
        return "\n".join(text_of(reply) for call, reply in self.replies if not call.id)


@dataclass
class Exchange:
    """All that is said for one proposal. The next starts from the evidence alone."""

    evidence: Reply
    turns: list[Turn] = field(default_factory=list)
    left: int = 1  # answers, with the next


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    prompt: str  # all of it that the model reads
    sampling: dict[str, Value]

    def most_tokens(self, reply_tokens: int) -> int:
        """No token is shorter than a byte."""
        return len(self.prompt.encode(errors="replace")) + _TEMPLATE_TOKENS + reply_tokens


@dataclass
class RequestError(Exception):
    """`failed` cost nothing. `unknown` may have been carried out."""

    outcome: Literal["failed", "unknown"]
    detail: str
    fix: str = ""  # given where asking again cannot help
    wait_s: float | None = None  # as the server asked


class Model(Protocol):
    """`open` and `send` run on a thread that may be abandoned, and `close` on another."""

    context_characters: int  # where the profile gives none

    def open(self) -> bool:
        """Whether the model is known to be there. Raises `BlockedError` where it is not."""

    def request(self, exchange: Exchange, number: int) -> Request: ...

    def send(self, request: Request) -> Answer:
        """Once. Raises `RequestError`."""

    def close(self) -> None: ...
