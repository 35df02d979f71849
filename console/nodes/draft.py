"""The `nodes new` command."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from console.inputs import built_in_profiles
from console.nodes.folders import node_folders
from console.output import STDOUT
from dataflows.graph.manifest import FILTER, NAME_PATTERN, PREFIX, SUFFIX
from dataflows.graph.registry import Registry, built_in
from engine.core.contract import NO_NODE
from engine.core.errors import BadInputError
from engine.core.model import spell

_TEMPLATES = Path(__file__).with_name("templates")
_DESCRIPTIONS = {
    "pose": "Finds the named carton among the true poses",
    "grasp": "Pinches the carton from above",
    "trajectory": "Follows a plan with seven moves in joint space",
    "filter": "Shifts the target up or down",
}
_PEERS = {"grasp": "top-grasp", "trajectory": "blended-trajectory"}  # whose parameters they share


def write_node(
    name: str, provides: str, single: bool, out: Path | None, profile: str | None
) -> None:
    """Raises `BadInputError`, and then has written nothing."""
    folders = node_folders(profile)
    folder = (out or folders[0]).absolute()
    if any(folder.is_relative_to(path.parent) for path in built_in_profiles().values()):
        raise BadInputError(f"{folder} is part of Benchside; copy the profile, or give --out")
    _check_name(name, Registry.load([*folders, folder]))
    script = folder / f"{name}.py"
    source = _filled("head.py", single) + _filled(f"{provides}.py", single)
    manifest = _filled("head.toml", single).format(
        name=name, script=script.name, provides=provides, description=_DESCRIPTIONS[provides]
    )
    manifest += _filled(f"{provides}.toml", single) + "".join(_shared_params(provides, source))
    texts = {script: source, folder / f"{name}{SUFFIX}": manifest}
    _create(texts)

    STDOUT.say(*(f"Wrote {path}" for path in texts))
    if provides == FILTER:
        STDOUT.say(f"To use it, add a node with `path: {PREFIX}{name}` after the pose node.")
    else:
        STDOUT.say(f"To use it, give your graph's {provides} node `path: {PREFIX}{name}`.")
    if folder.resolve() not in map(Path.resolve, folders):
        STDOUT.say(f"A profile finds it once [nodes] folders lists {folder}.")


def _check_name(name: str, registry: Registry) -> None:
    if not re.fullmatch(NAME_PATTERN, name) or name == NO_NODE:
        fix = f'use up to 64 letters, digits, - and _, and not "{NO_NODE}"'
        raise BadInputError(f"{spell(name)} cannot name a node; {fix}")
    if name in sys.stdlib_module_names or name in ("dora", "numpy", "pyarrow"):
        raise BadInputError(f"{name}.py would hide Python's own {name}; choose another name")
    if name in registry or name in registry.broken:
        raise BadInputError(f'there is already a node "{name}"; choose another name')


def _filled(template: str, single: bool) -> str:
    """A line that ends in `#single` or `#batched` belongs to that form alone."""
    kept, dropped = ("single", "batched") if single else ("batched", "single")
    text = (_TEMPLATES / f"{template}.in").read_text("utf-8")
    return re.sub(rf"(?m)^.*#{dropped}\n| *#{kept}$", "", text)


def _shared_params(provides: str, source: str) -> Iterator[str]:
    for name, param in built_in(_PEERS[provides]).params.items() if provides in _PEERS else ():
        if f'params["{name}"]' in source:
            yield f"\n[params.{name}]\n"
            for key, value in param.model_dump(exclude_defaults=True).items():
                yield f"{key} = {json.dumps(value, ensure_ascii=False)}\n"


def _create(texts: dict[Path, str]) -> None:
    try:
        with ExitStack() as undo:
            for path, text in texts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("x", encoding="utf-8") as file:
                    undo.callback(path.unlink)
                    file.write(text)
            undo.pop_all()
    except OSError as error:
        fix = "choose another name, or another folder with --out"
        raise BadInputError(f"{error.filename or path}: {error.strerror}; {fix}") from error
