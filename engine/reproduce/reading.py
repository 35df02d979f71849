"""What a README says: its commands, and the numbers and files that it ties to each."""

import ast
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from engine.core.errors import BadInputError
from engine.reproduce import claims, shell
from engine.reproduce.claims import Claim
from engine.reproduce.document import Passage, parse
from engine.reproduce.shell import TARGETS, Kind

MOST = 1000
"""Commands, and again claims."""

MOST_LINES = 20_000
_LONGEST_COMMAND = 10_000

_SHELLS = ("bash", "sh", "shell", "zsh", "shell-script")
_PLAIN = (
    "",
    "text",
    "txt",
    "plaintext",
    "console",
    "shell-session",
    "commandline",
    "output",
    "log",
)
_PROMPT = re.compile(r"\s*(?:\([\w.-]+\)\s*)?(?:[\w.-]+@[\w.-]+:\S*)?[$%>]\s+(?=\S)")
_COMPOUND = re.compile(
    r"(?m)^[ \t]*(?:\$ )?(?:for|while|if|case)\s.*\b(?:do|then|in)\b|<<-?\s*['\"]?\w"
)
_VARIABLE = re.compile(r"""[A-Z_][A-Z\d_]*=(?:"[^"]*"|'[^']*'|[^\s"'])*""")
_FILE = r"[\w./-]*\w\.[A-Za-z]\w{0,7}|[\w./-]+/"
_WRITES = r"(?i)\b(?:writes?|wrote|written|saves?|saved|produces?|creates?|generates?)\b"
_WROTE = re.compile(rf"{_WRITES}(?:\s[a-z]+){{0,4}}:?\s`?({_FILE})(?![\w/])")
_HASH = re.compile(r"\b[0-9a-fA-F]{64}\b")
_SIZE = re.compile(r"(?<![\d.])(\d{1,6}(?:\.\d{1,3})?)\s?([KMGT])i?B\b", re.IGNORECASE)
_OTHERS = re.compile(r"(?i)\b(?:paper|instead|baseline|previously|original)\b")


@dataclass(eq=False)
class Command:
    line: int
    written: str
    text: str  # as it would run
    kind: Kind
    passage: Passage
    why_not: str = ""
    number: int = 0
    context: tuple[str, ...] = ()  # each `cd` and `export` before it in its section
    claims: list[Claim] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    size_mb: float | None = None  # the largest that its section states


@dataclass
class Reading:
    commands: list[Command] = field(default_factory=list)
    loose: list[Claim] = field(default_factory=list)  # that no one command can be held to
    hashes: dict[str, str] = field(default_factory=dict)  # by the path as it is written


def read(data: bytes) -> Reading:
    """Raises `BadInputError` past `MOST`."""
    _within(len(data.splitlines()), "lines", MOST_LINES)
    reading, passages = Reading(), parse(data).passages
    for index, passage in enumerate(passages):
        lead = "".join(each.text for each in passages[index - 1 : index] if each.kind == "prose")
        if passage.kind == "code":
            _read_code(reading, passage, lead)
        for line, span in passage.spans:
            if (" " in span.strip() or span == "pytest") and shell.looks_like_command(_bare(span)):
                _add(reading, passage, line, _bare(span))
        reading.hashes |= _hashes(passage)
    for number, command in enumerate(reading.commands, 1):
        command.number = number
    _read_prose(reading, passages)
    return reading


def _bare(line: str) -> str:
    return line[found.end() :] if (found := _PROMPT.match(line)) else line.strip()


def _within(count: int, what: str, most: int = MOST) -> None:
    if count > most:
        raise BadInputError(f"it has over {most:,} {what}; name a shorter file with --readme")


def _add(reading: Reading, passage: Passage, line: int, written: str) -> Command | None:
    """The last of the line's commands. One that a section repeats, with its output, is one."""
    command = None
    _within(len(written), "characters in a command", _LONGEST_COMMAND)
    for part in shell.parts_of(written):
        text = f"export {part}" if _VARIABLE.fullmatch(part) else shell.normalised(part)
        kind, why = shell.classify(text, passage.headings)
        near = [c for c in reading.commands if c.passage.section == passage.section]
        again = (c for c in near if c.text == text and kind in TARGETS)
        if not (command := next(again, None)):
            command = Command(line, part, text, kind, passage, why)
            command.context = tuple(c.text for c in near if c.kind is Kind.CONTEXT)
            command.writes = shell.outputs_of(shell.words_of(text)) if not why else []
            reading.commands.append(command)
            _within(len(reading.commands), "commands")
    return command


def _read_code(reading: Reading, passage: Passage, lead: str) -> None:
    lines = list(_joined(passage))
    first = _bare(lines[0][1]) if lines else ""
    is_shell = passage.language in _SHELLS
    if passage.language in ("python", "py", "python3") and not shell.looks_like_command(first):
        reading.commands += _example(passage)
        return
    if passage.language not in (*_SHELLS, *_PLAIN, "python", "json"):
        return
    if is_shell and _COMPOUND.search(passage.text):
        why = "it is a script, and only single commands are run"
        reading.commands.append(Command(passage.line, first, first, Kind.UNSUPPORTED, passage, why))
        return
    has_prompts = any(re.match(r"[^>%]*\$", m[0]) for _, s in lines if (m := _PROMPT.match(s)))
    near = [c for c in reading.commands if c.passage.section == passage.section]
    runs = [c for c in near if c.kind in TARGETS and c.passage is near[-1].passage]
    is_shown = len(runs) == 1 and not _OTHERS.search(re.split(r"\.\s", lead)[-1])
    owner = runs[0] if is_shown and not any(c.pattern for c in runs[0].claims) else None
    is_silent = not any(shell.looks_like_command(_bare(text)) for _, text in lines)
    used = passage.text.replace("${", "$")
    for line, text in lines:
        is_command = shell.looks_like_command(_bare(text))
        if has_prompts:
            is_command = bool((prompt := _PROMPT.match(text)) and "$" in prompt[0])
        elif is_shell and not is_command and not (is_silent and owner):
            is_command = bool(re.match(r"\s*(?:\. |[a-z][\w.-]*(?:\s+[^\s:=\d]|$))", text))
            is_command = is_command and not any(claims.in_output(line, text))
            is_command |= _sets_variable(text) and f"${text.partition('=')[0].strip()}" in used
        if is_command:
            owner = _add(reading, passage, line, _bare(text))
            continue
        found = list(claims.in_output(line, text.lstrip("# ")))
        if owner and owner.kind in TARGETS:
            owner.claims += found
            owner.writes += _WROTE.findall(text)
        else:
            reading.loose += found
        _within(len(owner.claims if owner else ()) + len(reading.loose), "claims")


def _sets_variable(line: str) -> bool:
    return any(map(_VARIABLE.fullmatch, shell.parts_of(line)[:1]))


def _joined(passage: Passage) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with those that continue it."""
    held: list[str] = []
    for number, text in enumerate(passage.text.split("\n"), passage.line):
        held.append(text.strip().removesuffix("\\").rstrip() if held or "\\" in text else text)
        if not text.rstrip().endswith("\\"):
            if (whole := " ".join(held)).strip():
                yield number - len(held) + 1, whole
            held = []


def _example(passage: Passage) -> Iterator[Command]:
    """Python whose every `print` is at the top level, and some of whose comments say what comes."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(passage.text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    prints = [call for call in calls if getattr(call.func, "id", "") == "print"]
    tops = [node.value for node in tree.body if isinstance(node, ast.Expr) and node.value in prints]
    rows, found = passage.text.split("\n"), list[Claim]()
    for place, call in enumerate(tops if len(tops) == len(prints) else ()):
        last = (call.end_lineno or 1) - 1
        comment = rows[last].encode()[call.end_col_offset :].decode().strip()
        found += claims.in_comment(passage.line + last, comment, place)
    if found:
        said = f"the Python example at line {passage.line}"
        yield Command(passage.line, said, passage.text, Kind.EXAMPLE, passage, claims=found)


def _hashes(passage: Passage) -> dict[str, str]:
    """Where a line, or else a paragraph, holds one hash and one file's name."""
    whole = passage.text or " ".join(text for _, text in passage.cells)
    found = {}
    for text in (*whole.split("\n"), whole) if _HASH.search(whole) else ():
        words = re.split(r"[ `*(),:]+", " ".join(w for w in text.split() if "://" not in w))
        names = {word.rstrip(".") for word in words if len(word) < 256}
        names = {posixpath.normpath(name) for name in names if re.fullmatch(_FILE, name)}
        if len(names) == len(hashes := _HASH.findall(text)) == 1:
            found[names.pop()] = hashes[0].lower()
    return found


def _read_prose(reading: Reading, passages: tuple[Passage, ...]) -> None:
    runs = [c for c in reading.commands if c.kind in TARGETS and c.kind is not Kind.EXAMPLE]
    stated: list[tuple[Claim, Passage]] = []
    for passage in (each for each in passages if each.kind != "code"):
        _read_files(passage, reading.commands)
        found = claims.in_row(passage.line, passage.cells)
        for claim in chain(claims.in_prose(passage.line, passage.text), found):
            stated.append((claim, passage))
            _within(len(stated), "claims")
    rows = Counter((passage.section, claim.metric) for claim, passage in stated if passage.cells)
    tied = [(c, _owner(c, at, runs, rows[at.section, c.metric] > 1)) for c, at in stated]
    shown = {(id(c), claim.metric.split("_")[-1]) for c in runs for claim in c.claims}
    distinct = {(id(owner), claim.metric, claim.written) for claim, owner in tied}
    rivals = Counter((owner, metric) for owner, metric, _ in distinct)
    for claim, owner in tied:
        is_alone = rivals[id(owner), claim.metric] == 1
        if owner and is_alone and (id(owner), claim.metric.split("_")[-1]) not in shown:
            owner.claims.append(claim)
        else:
            reading.loose.append(claim)
    reading.loose.sort(key=lambda claim: claim.line)


def _read_files(passage: Passage, commands: list[Command]) -> None:
    if not (_SIZE.search(passage.text) or re.search(_WRITES, passage.text)):
        return
    near = [c for c in commands if c.passage.section == passage.section]
    for amount, unit in _SIZE.findall(passage.text):
        size_mb = float(amount) * 1000.0 ** ("KMGT".index(unit.upper()) - 1)
        for command in near:
            command.size_mb = max(command.size_mb or 0, size_mb)
    makers = [c for c in near if c.kind in (*TARGETS, Kind.PREPARE, Kind.DOWNLOAD)]
    if maker := _nearest(passage, makers):
        sentences = re.split(r"(?<=[.;])\s", passage.text.replace("\n", " "))
        sure = (s for s in sentences if not re.search(r"(?i)\b(if|can|may|must|please|not)\b", s))
        maker.writes += [name for s in sure for name in _WROTE.findall(s) if f"`{name}`" in s]


def _nearest(passage: Passage, near: list[Command]) -> Command | None:
    """Its own, the one that it leads into, or the one before it."""
    own = [c for c in near if c.passage is passage]
    earlier = [c for c in near if c.line < passage.line]
    later = [c for c in near if c.line > passage.line]
    leads_in = passage.text.rstrip().endswith(":") or not earlier
    chosen = own[0] if own else later[0] if later and leads_in else earlier[-1] if earlier else None
    is_one = chosen and sum(c.passage is chosen.passage for c in near) == 1
    return chosen if is_one or not chosen or chosen in earlier else None


def _owner(claim: Claim, passage: Passage, runs: list[Command], has_rivals: bool) -> Command | None:
    """Of rows that compare, only one that names a command is held to it, or else "ours"."""
    runs = [c for c in runs if c.kind is not Kind.TEST]
    labels = {label.strip("`").lower() for label in claim.labels}
    named = [c for c in runs if c.passage is passage] or [
        c for c in runs if labels & set(re.split(r"[\s=/.]+", c.text.lower()))
    ]
    if named:
        return named[0] if len(named) == 1 else None
    if passage.cells and has_rivals and not any(re.search(r"\bours\b", s) for s in labels):
        return None
    if passage.kind == "prose" and re.search(r"(?i)\bpaper\b", passage.text):
        return None
    if near := [c for c in runs if c.passage.section == passage.section]:
        chosen = _nearest(passage, near)
        peers = [c for c in near if chosen and (c.passage, c.kind) == (chosen.passage, chosen.kind)]
        return chosen if len(peers) == 1 else None
    scoring = [c for c in runs if c.kind is Kind.EVALUATION] or runs
    return scoring[0] if len(scoring) == 1 else None
