"""From a key to the end of the frame that shows its effect, while `pick` runs in Genesis."""

import random
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from _common import BENCHSIDE
from _console_screen import Screen, Sight, launched, shows

OVER = shows("the campaign is over")

_UP, _DOWN, _HOME, _PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[H", "\x1b[6~"
_GAP_S = 0.03, 0.09  # from an effect to the next key
_PATIENCE_S = 3  # so that an effect that never shows is an error, and no campaign's end
_FOCUS = re.compile(r"^(?:.*\n){4}((?s:.*?))┏━ .*\n.*?┃(.*?)┃")  # below the bar's large letters
_PAGES = {  # each with some of its contents, and not only its frame
    "1": shows("criterion +observed", "Guard clamps", "stop latch"),
    "2": shows("━ Lineage", "▸", "against its parent|╭─ exp_01"),
    "3": shows("━ Points", "▸", "┤"),
    "4": shows("Why it ran", "Episodes"),
    "5": shows(r"\d nodes", "trajectory"),
    "6": shows("━ Scene", r"\n┃ *[^┃ ]"),
    "7": shows(r"\d topics", "▸ sim/"),
    "8": shows("━ Journal", "▸"),
}

Press = tuple[str, str, Sight]  # its kind, the key and its effect


def _focus_moves(screen: Screen, part: int) -> Sight:
    """Part 1 is all that is before the focused panel, and part 2 is its first row."""

    def seen(text: str) -> object:
        found = _FOCUS.match(text)
        return found and (len(found[1]) if part == 1 else found[2])

    before = seen(screen.text)
    return lambda text: seen(text) not in (before, None)


def _tour(screen: Screen) -> Iterator[Press]:
    """From the overview, through every page, and back."""
    while "┏━ Hypotheses" not in screen.text:
        yield "tab", "\t", _focus_moves(screen, 1)
    if "First guess" not in screen.text:  # so there is more below
        for key in (_DOWN, _DOWN, _UP, _UP):
            yield "scroll", key, _focus_moves(screen, 2)
    yield "zoom", "\r", lambda text: "Guard clamps" not in text and "┃ exp_" in text
    yield "zoom", "\r", _PAGES["1"]
    yield "help", "?", shows(r"\? closes", "Show these keys")
    yield "help", "?", lambda text: "? closes" not in text and _PAGES["1"](text)
    yield "tab", "\t", _focus_moves(screen, 1)
    for number in "23456781":
        yield "page", number, _PAGES[number]
        if number == "2":
            yield "cursor", _HOME, shows("▸. exp_01", "╭─ exp_01")
            yield "cursor", _DOWN, shows("▸[^e]*exp_02", "╭─ exp_02")
        elif number == "7":
            yield "cursor", _DOWN, shows("▸ sim/objects", "╭─ sim/objects")
            yield "cursor", _UP, shows("▸ sim/task", "╭─ sim/task")
        elif number == "8":
            yield "scroll", _HOME, shows(" 1 of ")
            yield "cursor", _DOWN, shows(" 2 of ")
            yield "scroll", _PAGE_DOWN, shows(r" \d\d of ")


def _campaign(folder: Path, seed: int) -> Iterator[tuple[str, float]]:
    gaps = random.Random(seed)
    with launched((BENCHSIDE, "run", "pick", "--seed", seed), folder) as screen:
        screen.when(shows("exp_03 ▶"), 600)  # by now every page has something to draw
        while True:
            for kind, key, effect in _tour(screen):
                if OVER(screen.catch_up()):
                    return
                if effect(screen.text):
                    continue  # the key would change nothing
                typed_s = screen.terminal.type(key.encode())
                seen_s = screen.when(
                    lambda text, effect=effect: effect(text) or OVER(text), _PATIENCE_S
                )
                if effect(screen.text) and seen_s > typed_s:
                    yield f"{kind} {key!r}", 1000 * (seen_s - typed_s)
                time.sleep(gaps.uniform(*_GAP_S))


def keys(folder: Path, least: int) -> dict[str, float]:
    """Whole campaigns, until there are `least` presses."""
    presses: list[tuple[str, float]] = []
    seed = 0
    while len(presses) < least:
        seed += 1
        presses += _campaign(folder, seed)
    took_ms = [ms for _, ms in presses]
    kinds = sorted({kind.split()[0] for kind, _ in presses})
    return {
        "key_p99_ms": float(np.percentile(took_ms, 99)),
        "key_median_ms": float(np.median(took_ms)),
        "key_worst_ms": max(took_ms),
        **{f"key_worst_{k}_ms": max(ms for of, ms in presses if of.startswith(k)) for k in kinds},
        "key_presses": len(presses),
    }
