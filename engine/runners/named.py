"""Which of a command's words name the files that it reads."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from engine.runners.imports import module_files, with_imports
from engine.runners.logs import read_end

_PYTHON = re.compile(r"python[\d.]*")
_SHELLS = ("sh", "bash", "dash", "zsh")
_CODE = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".lua", ".pl", ".rb", ".m"}
_CODE |= {".jar", ".go"}
_SETTINGS = {".yaml", ".yml", ".toml", ".ini", ".cfg", ".gin", ".conf"}
_READ = re.compile(r"conf|cfg|setting|param|data|input", re.IGNORECASE)
_WRITTEN = re.compile(
    r"^-o$|>|(?<![a-z])(?:out|save|log|result|metric|write|dump|dest|report|export|cache|state"
    r"|best|final|checkpoint)",
    re.IGNORECASE,
)
_LARGEST_INPUT_BYTES = 64 << 20  # a larger data set would delay every start


def is_python(program: str) -> bool:
    return _PYTHON.fullmatch(Path(program).name) is not None


def script_of(command: Sequence[str]) -> int | None:
    """The index of the script that an interpreter is given, or of a program given by its path."""
    program = Path(command[0]).name
    if not (_PYTHON.fullmatch(program) or program in _SHELLS):
        return 0 if "/" in command[0] else None
    for index, word in enumerate(command[1:], 1):
        if re.match(r"-(?![WX])[A-Za-z]*[cm]", word):
            return None
        if not word.startswith("-") and command[index - 1] not in ("-W", "-X", "-o", "-euo"):
            return index
    return None


def named_files(command: Sequence[str], cwd: Path, python_path: str = "") -> set[Path]:
    """Its code, the local modules that this imports, and the files that are plainly its input."""
    script = script_of(command)
    files = [] if script is None else [cwd / command[script]]
    if script == 0 and Path(command[0]).is_absolute() and not files[0].is_relative_to(cwd):
        files = [file for file in files if file.suffix in _CODE]  # not an installed launcher
    files += [file / "__main__.py" for file in files]
    words = list(_words(command))
    for wrapper in [cwd / word for word in words if word.endswith(".sh")]:
        with suppress(OSError):
            words += ["", *re.findall(r"[\w./-]+\.py\b", read_end(wrapper))]
    extra = [cwd / entry for entry in python_path.split(os.pathsep) if entry]
    roots = [cwd, cwd / "src", *(root for root in extra if not root.name.endswith("-packages"))]
    for before, word in zip(["", *words], words, strict=False):
        if before == "-m":
            files += module_files(f"{word}.__main__", roots)
        elif _is_input(before, word):
            with suppress(OSError):  # most words are no file
                if (cwd / word).stat().st_size <= _LARGEST_INPUT_BYTES:
                    files.append(cwd / word)
    files = [file for file in files if os.path.isfile(file)]  # noqa: PTH113 (a word may be too long)
    beside = [file.resolve().parent for file in files if file.suffix in (".py", "")]
    return with_imports(files, [*beside, *roots])


def is_data(path: Path) -> bool:
    """By its name, it is neither code nor settings."""
    return path.suffix.lower() not in {"", *_CODE, *_SETTINGS}


def _words(command: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *command], command, strict=False):
        if Path(command[0]).name in _SHELLS and re.fullmatch(r"-[a-z]*c", before):
            with suppress(ValueError):
                yield from _words(shlex.split(word) or [""])
        else:
            yield from word.split("=", 1)


def _is_input(before: str, word: str) -> bool:
    """A command names its outputs too, and freezing one would block the second run."""
    path = Path(word)
    if path.suffix.lower() in _CODE:
        return True
    option = "" if Path(before).suffix.lower() in _CODE else before
    if _WRITTEN.search(option) or _WRITTEN.search(path.name):
        return False
    return path.suffix.lower() in _SETTINGS or bool(_READ.search(f"{option} {path.stem}"))
