"""Has dora itself read a graph, so that modules, anchors and variables mean what they do there."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from dataflows.runtime.private import DORA, last_cause, private_environment
from engine.core.errors import BadInputError
from engine.core.problems import suggest
from engine.core.profile import read_text
from engine.runners.endings import one_line

_PATIENCE_S = 60
_UNKNOWN_KEY = re.compile(r"unknown field `(.*?)`, expected (.*?)(?= at line|$)")
_MODULE = re.compile(r"""^[^#\n]*\bmodule["']? *: *["']?([^"'#,}\r\n]+)""", re.MULTILINE)
_VARIABLE = re.compile(r"^[^#\n]*?(?<!\$)\$(?:(\w+)|\{(\w+)\})", re.MULTILINE)


class _Loader(yaml.SafeLoader):
    """dora writes YAML 1.2, in which `on` and `1:30` are text, and `1e-7` is a number."""

    yaml_implicit_resolvers = {}


for _tag, _pattern in (
    ("null", r"null"),
    ("bool", r"true|false"),
    ("int", r"-?(0|[1-9]\d*)"),
    ("float", r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?|-?\.inf|\.nan"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def expand(path: Path, environ: Mapping[str, str]) -> dict[str, Any]:
    """The graph with its modules flattened and its variables filled in."""
    text = read_text(path, "dataflow")
    # dora trips over a BOM, so it gets the text, unless it must find modules beside the file.
    source = path.absolute() if _MODULE.search(text) else "/dev/stdin"
    try:
        done = subprocess.run(
            [*DORA, "expand", source],
            input=text,
            capture_output=True,
            encoding="utf-8",
            env=private_environment(environ) | {"RUST_LOG": "off"},
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired as error:
        raise BadInputError(f"{path}: dora took too long to read it; simplify it") from error
    if done.returncode:
        cause = one_line(last_cause(done.stderr), 2000)
        raise BadInputError(f"{path}: {_advice(cause, text, environ)}")
    return dict(yaml.load(done.stdout, _Loader))


def yaml_files(path: Path) -> set[Path]:
    """The file, and the modules that it names in turn."""
    found: set[Path] = set()
    waiting = [path]
    while waiting:
        if (file := waiting.pop().resolve()) not in found and file.is_file():
            found.add(file)
            names = _MODULE.findall(read_text(file, "dataflow"))
            waiting += [file.parent / name.strip() for name in names]
    return found


def _advice(cause: str, text: str, environ: Mapping[str, str]) -> str:
    if unknown := _UNKNOWN_KEY.search(cause):
        fix = suggest(unknown[1], re.findall(r"`(.*?)`", unknown[2]))
        if unknown[1] == "custom":
            fix = "dora 1.1 dropped it, so move its keys up to the node, with `source` as `path`"
        return f"{cause[: unknown.start()]}unknown key {unknown[1]}{cause[unknown.end() :]}; {fix}"
    unset = [a or b for a, b in _VARIABLE.findall(text) if (a or b) not in environ]
    if "EnvValue" in cause and unset:
        return f"it uses ${unset[0]}, which is not set; export it, or add it to [runner] env"
    return f"dora 1.1 cannot read it: {cause}; correct it there"
