"""A profile's [arms.NAME] tables: what changes when it runs on that arm."""

from collections.abc import Iterator
from typing import Any

from engine.core.problems import Place, suggest

Table = dict[str, Any]

_TABLES = ("runner", "params", "goal", "scene", "guard", "simulator", "budget")


def overlay_problems(arms: Any) -> Iterator[tuple[Place, str]]:
    """Whatever keeps the [arms] table from being laid over its profile."""
    if not isinstance(arms, dict):
        yield ("arms",), "must hold a table for each arm, such as [arms.so101.guard]"
        return
    for arm, overlay in arms.items():
        if not isinstance(overlay, dict):
            yield ("arms", arm), f"must hold tables, such as [arms.{arm}.guard]"
            continue
        for key, table in overlay.items():
            if key not in _TABLES:
                yield ("arms", arm, key), f"an arm cannot change this; {suggest(key, _TABLES)}"
            elif not isinstance(table, dict):
                yield ("arms", arm, key), f"must be a table; write [arms.{arm}.{key}]"
            elif key == "simulator" and "arm" in table:
                yield ("arms", arm, key, "arm"), "is set by the table's name; remove it"


def overlaid(base: Table, overlay: Table) -> Table:
    """Tables merge key by key. Any other value, a list included, is replaced whole.

    None removes the key.
    """
    merged = dict(base)
    for key, value in overlay.items():
        under = base.get(key)
        is_table = isinstance(value, dict)
        merged[key] = (
            overlaid(under if isinstance(under, dict) else {}, value) if is_table else value
        )
    return {key: value for key, value in merged.items() if value is not None}
