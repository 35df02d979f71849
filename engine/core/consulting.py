"""A language model's settings, and what its requests have cost."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from engine.core.model import Record, Stamped, Value
from engine.core.secrets import found_in, is_secret

# With these a request could cost more than was reserved, or differ from its record.
_OURS = (
    *("model", "messages", "system", "tools", "stream", "n", "best_of", "temperature", "top_p"),
    *("max_tokens", "max_completion_tokens", "n_predict"),
)
_NO_KEY = "put a key in a variable, and name that in model.key_env"

URL_FIX = 'write a URL, such as "http://127.0.0.1:8080/v1"'


def is_url(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_web = parts.scheme in ("http", "https") and text.isprintable()
        return is_web and bool(parts.hostname) and parts.port != 0
    return False


class ModelSettings(Record):
    """The profile's `[model]` table."""

    tokens: int = Field(default=500_000, ge=1)  # in and out, over the whole campaign
    calls: int = Field(default=200, ge=1)
    turns: int = Field(default=8, ge=1, le=100)  # answers for one proposal
    reply_tokens: int = Field(default=4096, ge=16, le=1_000_000)
    context_characters: int | None = Field(default=None, ge=1000, le=4_000_000)
    timeout_s: float = Field(default=300, gt=0, le=86_400)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    # For a server
    base_url: str | None = Field(default=None, max_length=2000)
    key_env: str | None = None
    options: dict[str, Value] = Field(default={}, max_length=50)  # added to each request
    # For Transformers
    device: str = Field(default="cpu", min_length=1)
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    revision: str = Field(default="main", min_length=1)

    @field_validator("base_url")
    @classmethod
    def _is_plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return url
        if not is_url(url):
            raise ValueError(URL_FIX)
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query or found_in(url):
            raise ValueError(f"is recorded, so it takes no password or query; {_NO_KEY}")
        return url

    @field_validator("key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and (not name.isidentifier() or name != name.upper()):
            raise ValueError("is the name of a variable, such as MY_API_KEY, and never the key")
        return name

    @field_validator("options")
    @classmethod
    def _are_free(cls, options: dict[str, Value]) -> dict[str, Value]:
        for name, value in options.items():
            if name in _OURS:
                raise ValueError(f"Benchside sets {name} from the table's own keys; remove it")
            if is_secret(name, str(value)) or found_in(str(value)):
                raise ValueError(f"{name} looks like a secret, and would be recorded; {_NO_KEY}")
        return options


class ModelNoted(Stamped):
    """Loading a model, or finding it on its server, is start-up and costs no minutes."""

    type: Literal["model_noted"] = "model_noted"
    model: str  # as requested
    stage: Literal["opening", "ready", "called_off", "unavailable"]


class ModelRequested(Stamped):
    """It is on the disk before the request is sent."""

    type: Literal["model_requested"] = "model_requested"
    request: int  # from 1
    reserved_tokens: int
    model: str  # as requested
    sampling: dict[str, Value] = {}


class ModelAnswered(Stamped):
    type: Literal["model_answered"] = "model_answered"
    request: int
    outcome: Literal["answered", "failed", "unknown"]
    tokens: int  # charged: as used or, where that is not known, as reserved
    model: str = ""  # as returned
    revision: str = ""
    detail: str = ""  # of a failure


@dataclass(frozen=True)
class Spending:
    calls: int = 0
    tokens: int = 0  # settled
    open: ModelRequested | None = None
    is_unavailable: bool = False  # the model is why the campaign is blocked

    def after(self, event: ModelRequested | ModelAnswered) -> "Spending":
        if isinstance(event, ModelRequested):
            return replace(self, calls=self.calls + 1, open=event)
        return replace(self, tokens=self.tokens + event.tokens, open=None)
