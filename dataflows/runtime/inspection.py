"""Has a user's own arm and task tried in a process of their own, before anything relies on them."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from dataflows.graph.bench import Bench
from dataflows.robots.registry import is_description
from dataflows.runtime.launch import environment
from dataflows.runtime.private import LEAN_NODE, PYTHON
from engine.core.errors import BadInputError
from engine.runners.sources import hash_files

_LONGEST_S = 120


def inspect(bench: Bench) -> None:
    """Raises `BadInputError`. With no file of the user's, it starts nothing."""
    settings = bench.settings
    if settings.scene.own or is_description(settings.simulator.arm):
        hashes = hash_files(settings.own_files, bench.graph_path.parent)
        _try(settings.model_dump_json(), tuple(hashes.items()))


@cache
def _try(settings: str, hashes: tuple[tuple[str, str], ...]) -> None:
    names = ", ".join(name for name, _ in hashes)
    with TemporaryDirectory(prefix="benchside-") as folder:
        asked, answer = Path(folder, "settings.json"), Path(folder, "answer.txt")
        asked.write_text(settings)
        try:
            child = subprocess.run(
                [*PYTHON, "-m", "dataflows.trusted.trial", asked, answer],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=folder,
                env=environment() | LEAN_NODE,
                timeout=_LONGEST_S,
            )
        except subprocess.TimeoutExpired:
            raise BadInputError(
                f"{names}: trying these took over {_LONGEST_S} s; look for a wait or a loop"
            ) from None
        if not answer.exists():
            last = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            ending = f"status {child.returncode}{last and ': '}{last}"
            raise BadInputError(f"{names}: the process that tried these ended with {ending}")
        if mistake := answer.read_text():
            raise BadInputError(mistake)
