"""Tell secrets by their names and shapes, and mask the values that this process has met."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import quote

MASK = "[secret]"

_SHORTEST = 6  # a shorter value is masked where it is set, but would match too much elsewhere
_NUMBER = re.compile(r"[-+.\de]{1,11}")
_SURE = re.compile(r"secret|passw(or)?d|passphrase|(api|access|private)_?key")
_LIKELY = re.compile(r"(token|credentials?|authorization)(_\d+)?$")
_PERHAPS = re.compile(r"(^|_)(key|auth|pass|pw|pat|cookie)$")
_NO_VALUE = re.compile(r"_(file|path|dir|env|name|stdin)$")
_PAIR = re.compile(
    r"""(?<![\w.-])(?=(?P<name>[\w.-]{1,80}+)(?:["']?[ \t]*[=:]|(?P<gap>[ \t]))[ \t]*"""
    r"""(?:(?P<quote>["'])(?P<quoted>[^\n]{1,4096}?)(?P=quote)"""
    r"""|(?:Bearer[ ]|Basic[ ])?(?P<bare>[^\s"',;&{}]{1,4096})))"""
)
_SHAPE = re.compile(
    r"://[^\s/:@]*:([^\s/]{1,4096})@|https?://([^\s/:@]+)@|\bBearer ([\w.~+/=-]{12,})"
    r"|\b((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abps]-)[\w-]{20,}|hf_[A-Za-z]{34}"
    r"|AKIA[A-Z\d]{16})"
)

_known: frozenset[str] = frozenset()
_spared: frozenset[str] = frozenset()


def is_secret(name: str, value: str, declared: Collection[str] = ()) -> bool:
    """Whether the variable, option or key `name` holds one."""
    if not value or value == MASK:
        return False
    if name.lstrip("-") in (each.lstrip("-") for each in declared):
        return True
    words = name.lower().replace("-", "_").replace(".", "_")
    if _NO_VALUE.search(words) or value[0] in "$<[{" or value.lower() in ("true", "false"):
        return False
    if _SURE.search(words):
        return True
    if _LIKELY.search(words):
        return not _NUMBER.fullmatch(value)
    return bool(_PERHAPS.search(words) and len(value) >= 12 and re.search(r"\d", value))


def spans(
    text: str, declared: Collection[str] = (), *, is_code: bool = False
) -> Iterator[tuple[int, int]]:
    """Where `text` sets a secret. In code, a value without quotes is an expression."""
    for match in _PAIR.finditer(text):
        part = "quoted" if match["quoted"] else "bare"
        is_prose = match["gap"] and not (match["name"][0] == "-" and match[part][0] != "-")
        if is_prose or (is_code and part == "bare"):
            continue
        if is_secret(match["name"], match[part], declared):
            yield match.span(part)
    for match in _SHAPE.finditer(text):
        if (group := match.lastindex) and match[group][0] not in "$[{":
            yield match.span(group)


def found_in(text: str, declared: Collection[str] = (), *, is_code: bool = False) -> set[str]:
    return {text[start:end] for start, end in spans(text, declared, is_code=is_code)}


def masked(text: str, declared: Collection[str] = ()) -> str:
    """By `text` alone, so that the result is the same whatever the secrets are."""
    parts, done = [], 0
    for start, end in sorted(spans(text, declared)):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def learn(values: Iterable[str], spare: Iterable[str] = ()) -> None:
    """From now on `redacted` masks these, unless they are among the words to `spare`."""
    global _known, _spared
    telling = (v for v in values if len(v) >= _SHORTEST and not _NUMBER.fullmatch(v))
    _known |= {spelling for value in telling for spelling in _spellings(value)}
    _spared |= set(spare)


def known() -> list[str]:
    """The longest first, as one may hold another."""
    return sorted(_known - _spared, key=lambda value: (-len(value), value))


def redacted(text: str) -> str:
    for value in known():
        text = text.replace(value, MASK)
    return text


def _spellings(value: str) -> tuple[str, ...]:
    """As a program may print it."""
    in_json = (json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False))
    return value, *in_json, repr(value)[1:-1], quote(value, safe="", errors="replace")
