"""Ways to alter a run's folder. Each takes the folder and a source of chance."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from engine.core.fold import fold
from engine.core.result import result_of
from engine.journal.inventory import artifacts_in, digest_of
from engine.journal.results import BEST, RESULT, write_result
from engine.journal.store import EVENTS, read_journal

Alteration = Callable[[Path, Random], None]

_DIGIT = re.compile(rb"(?<=[:=])\s?-?(?:0\.0*)?(\d)")  # the first that counts, of a number


def _lines(run: Path) -> list[bytes]:
    return (run / EVENTS).read_bytes().splitlines(keepends=True)


def _write(run: Path, lines: list[bytes]) -> None:
    (run / EVENTS).write_bytes(b"".join(lines))


def _with_other_number(text: bytes, chance: Random, start: int = 0) -> bytes:
    at = chance.choice([match.start(1) for match in _DIGIT.finditer(text, start)])
    digit = chance.choice([each for each in b"123456789" if each != text[at]])
    return text[:at] + bytes([digit]) + text[at + 1 :]


def edit_event(run: Path, chance: Random) -> None:
    lines = _lines(run)
    at = chance.randrange(len(lines))
    lines[at] = _with_other_number(lines[at], chance, lines[at].index(b'"time"'))
    _write(run, lines)


def remove_event(run: Path, chance: Random) -> None:
    lines = _lines(run)
    del lines[chance.randrange(len(lines))]
    _write(run, lines)


def reorder_events(run: Path, chance: Random) -> None:
    lines = _lines(run)
    a, b = chance.sample(range(len(lines)), 2)
    lines[a], lines[b] = lines[b], lines[a]
    _write(run, lines)


def cut_within_a_line(run: Path, chance: Random) -> None:
    data = (run / EVENTS).read_bytes()
    _write(run, [data[: chance.randrange(len(data))]])


def cut_at_a_line(run: Path, chance: Random) -> None:
    lines = _lines(run)
    _write(run, lines[: -chance.choice([1, chance.randrange(1, len(lines))])])


def swap_artifacts(run: Path, chance: Random) -> None:
    paths = list(artifacts_in(run).values())
    one = chance.choice(paths)
    data = one.read_bytes()
    others = [path for path in paths if path.read_bytes() != data]
    other = chance.choice([path for path in others if path.name == one.name] or others)
    one.write_bytes(other.read_bytes())
    other.write_bytes(data)


def edit_artifact(run: Path, chance: Random) -> None:
    path = chance.choice(list(artifacts_in(run).values()))
    data = bytearray(path.read_bytes() or b"0")
    data[chance.randrange(len(data))] ^= 1
    path.write_bytes(data)


def remove_artifact(run: Path, chance: Random) -> None:
    chance.choice(list(artifacts_in(run).values())).unlink()


def add_artifact(run: Path, chance: Random) -> None:
    folders = sorted({path.parent for path in artifacts_in(run).values()} - {run})
    (chance.choice(folders) / "added.bin").write_bytes(chance.randbytes(16))


def edit_result(run: Path, chance: Random) -> None:
    path = chance.choice([path for name in (RESULT, BEST) if (path := run / name).exists()])
    path.write_bytes(_with_other_number(path.read_bytes(), chance))


def flatter_status(run: Path, chance: Random) -> None:
    *lines, last = _lines(run)
    ending = json.loads(last)
    ending["status"] = "inconclusive" if ending["status"] == "achieved" else "achieved"
    _write(run, [*lines, json.dumps(ending).encode() + b"\n"])


def edit_observation(run: Path, chance: Random) -> None:
    """One metric, in both places where its event has it."""
    events = [json.loads(line) for line in _lines(run)]
    event = chance.choice([e for e in events if e.get("observation", {}).get("metrics")])
    name, metric = chance.choice(sorted(event["observation"]["metrics"].items()))
    metric["value"] = 0.9 * metric["value"] or 0.5
    if "metrics" in event:
        event["metrics"][name] = metric["value"]
    _write(run, [json.dumps(each).encode() + b"\n" for each in events])


def vouch_for_artifact(run: Path, chance: Random) -> None:
    """Edit one, and put its new hash in the journal."""
    path = chance.choice([p for p in artifacts_in(run).values() if p.stat().st_size])
    old = digest_of(path)
    path.write_bytes(path.read_bytes()[:-9] + b"forged\n")
    _write(run, [line.replace(old.encode(), digest_of(path).encode()) for line in _lines(run)])


def rebuilt(alter: Alteration) -> Alteration:
    """As a forger who has read the docs would: numbered and chained afresh, with a new result."""

    def forge(run: Path, chance: Random) -> None:
        alter(run, chance)
        head, lines = "", []
        for seq, line in enumerate(_lines(run), 1):
            event = {key: value for key, value in json.loads(line).items() if key != "hash"}
            body = json.dumps(event | {"seq": seq}, separators=(",", ":"), ensure_ascii=False)[:-1]
            head = hashlib.sha256((head + body).encode()).hexdigest()
            lines.append(f'{body},"hash":"{head}"}}\n'.encode())
        _write(run, lines)
        for name in (RESULT, BEST):
            (run / name).unlink(missing_ok=True)
        with suppress(Exception):  # what no longer folds to an ending is left with no result
            result = result_of(fold(read_journal(run).events))
            write_result(run, result.model_copy(update={"head": head}))

    return forge


_OF_EVENTS = (edit_event, remove_event, reorder_events, cut_at_a_line)
_OF_FILES = (swap_artifacts, edit_artifact, remove_artifact, add_artifact, edit_result)
PLAIN = (*_OF_EVENTS, cut_within_a_line, *_OF_FILES)
REBUILT = tuple(map(rebuilt, (*_OF_EVENTS, flatter_status, edit_observation, vouch_for_artifact)))
