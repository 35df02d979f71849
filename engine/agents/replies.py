"""Keep a reply short, finite and free of secrets."""

import json
import math
from typing import Any

from engine.core.secrets import masked, redacted

LONGEST_REPLY = 24_000
"""Characters, as JSON."""


def text_of(reply: object) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def bounded(reply: dict[str, Any]) -> dict[str, Any]:
    """Tools limit their own lists. This holds where a profile or a program is outsize."""
    most = LONGEST_REPLY
    result: dict[str, Any] = _within(reply, most)
    while len(text_of(result)) > LONGEST_REPLY:
        most //= 2
        result = {key: _within(value, most) for key, value in reply.items()}
        result["cut"] = "it was too long, so its texts and lists were cut; ask for less"
    return result


def recordable(text: str, most: int) -> str:
    """For the journal. It is cut last, so that no part of a secret is left."""
    return masked(redacted(text)[: 4 * most])[:most].encode(errors="replace").decode()


def brief(value: float) -> float:
    """A measurement, to the digits that are worth their tokens."""
    return int(value) if float(value).is_integer() else float(f"{value:.5g}")


def present(**fields: Any) -> dict[str, Any]:
    """Without what is absent, empty or false. A zero stays."""
    return {k: v for k, v in fields.items() if v or (v == 0 and v is not False)}


def _within(value: Any, most: int) -> Any:
    items = most // 20
    if isinstance(value, dict):
        return {str(k)[:200]: _within(v, most) for k, v in list(value.items())[:items]}
    if isinstance(value, list | tuple):
        return [_within(item, most) for item in value[:items]]
    if isinstance(value, str):
        text = redacted(value).encode(errors="replace").decode()
        return text if len(text) <= most else text[:most] + "…"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
