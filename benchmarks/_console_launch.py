"""From launch to what the command shows first, against empty Textual and Typer apps."""

import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from _common import BENCHSIDE
from _console_journal import lengthen
from _console_screen import UNPAINTED, Sight, launched, shows

EVENTS = 100_000

_EMPTY_TEXTUAL = """
from textual.app import App

App().run()
"""
_EMPTY_TYPER = """
import typer

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

@app.command()
def nothing():
    pass

app()
"""
_BAR = shows(r"Space (stops|ends|kills)")
_PANELS = shows("Blocking criterion", "Hypotheses", r"criterion +observed|needs", "q quit")


class _Launch(NamedTuple):
    command: tuple[object, ...]
    sights: dict[str, Sight]  # in the order in which they come


def _medians(launches: list[_Launch], rounds: int, folder: Path) -> dict[str, float]:
    """The launches take turns. The first round only fills the caches."""
    times: dict[str, list[float]] = {}
    for _ in range(rounds + 1):
        for command, sights in launches:
            with launched(command, folder) as screen:
                seen_s = 0.0
                for name, sight in sights.items():
                    seen_s = seen_s if seen_s and sight(screen.text) else screen.when(sight)
                    times.setdefault(name, []).append(seen_s - screen.launched_s)
    return {name: statistics.median(found[1:]) for name, found in times.items()}


def _script(path: Path, code: str) -> tuple[object, ...]:
    path.write_text(code)
    return sys.executable, path


def frames(folder: Path, rounds: int) -> dict[str, float]:
    empty = _script(folder / "empty_textual.py", _EMPTY_TEXTUAL)
    launches = [
        _Launch(empty, {"empty": lambda text: UNPAINTED not in text}),
        _Launch((BENCHSIDE,), {"start": shows("Profiles", "Runs", "q quit")}),
        *(
            _Launch((BENCHSIDE, "run", name), {name: _BAR, f"{name}_overview": _PANELS})
            for name in ("pick", "mnist")
        ),
    ]
    took_s = _medians(launches, rounds, folder)
    ratios = {name: took_s[name] / took_s["empty"] for name in took_s}
    firsts = {f"first_frame_{name}_ratio": ratios[name] for name in ("start", "pick", "mnist")}
    return {
        "first_frame_ratio": max(firsts.values()),
        **firsts,
        "overview_ratio": max(ratios["pick_overview"], ratios["mnist_overview"]),
        "empty_textual_s": took_s["empty"],
    }


def helps(folder: Path, rounds: int) -> dict[str, float]:
    empty = _script(folder / "empty_typer.py", _EMPTY_TYPER)
    launches = [
        _Launch((*empty, "--help"), {"empty": shows("Usage:", "Show this message")}),
        _Launch((BENCHSIDE, "--help"), {"ours": shows("Usage:", "Exit codes")}),
    ]
    took_s = _medians(launches, rounds, folder)
    return {"help_ratio": took_s["ours"] / took_s["empty"], "empty_typer_s": took_s["empty"]}


def journal(folder: Path, run: Path, rounds: int) -> dict[str, float]:
    lengthen(run, folder / "long", EVENTS)
    opened = shows(f"{EVENTS}/{EVENTS}", r"criterion +observed", r"┃ exp_\d{4}", "q quit")
    launch = _Launch((BENCHSIDE, "replay", "long"), {"journal_100k_s": opened})
    return _medians([launch], rounds, folder)
