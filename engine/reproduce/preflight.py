"""What a command needs of the repository and the environment, found by reading alone."""

import ast
import posixpath
import re
import sys
import tomllib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from engine.reproduce import shell
from engine.reproduce.plan import Step
from engine.reproduce.shell import Kind
from engine.reproduce.tree import is_inside, under, within
from engine.runners.imports import with_imports

_DATA = "csv|tsv|txt|json|jsonl|ya?ml|toml|np[yz]|pkl|pt|pth|ckpt|safetensors|onnx|h5|bin|dat"
_PATH = re.compile(rf"[\w./-]+\.(?:{_DATA}|py|sh|png|jpe?g|wav|mp4|gz|zip|parquet)", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$")
_READERS = re.compile(r"open|load|loadtxt|genfromtxt|read_csv")
_DISTRIBUTIONS = {
    "sklearn": "scikit_learn",
    "skimage": "scikit_image",
    "cv2": "opencv_python",
    "mpl_toolkits": "matplotlib",
    "pil": "pillow",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
}
_LARGEST_SOURCE = 1 << 20


@dataclass
class Needs:
    inputs: list[str] = field(default_factory=list)  # on its command line
    reads: list[str] = field(default_factory=list)  # in its code, perhaps only on some paths
    literals: set[str] = field(default_factory=set)  # every path that its code spells out
    imports: dict[str, str] = field(default_factory=dict)


class Repository:
    def __init__(self, root: Path, files: Mapping[str, str]) -> None:
        self.root, self.files = root, files
        self._own = {part.removesuffix(".py") for name in files for part in name.split("/")}
        self.text = cache(self._text)

    def has(self, path: str) -> bool:
        return path in self.files or bool(under(path, self.files))

    def _text(self, name: str) -> str:
        path = self.root / name
        if name in self.files and is_inside(path, self.root):
            with suppress(OSError), path.open("rb") as file:
                return file.read(_LARGEST_SOURCE).decode("utf-8-sig", errors="replace")
        return ""

    @property
    def package(self) -> str:
        """The name under which it installs, or nothing."""
        with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
            return canonical(str(tomllib.loads(self.text("pyproject.toml"))["project"]["name"]))
        said = self.text("setup.py") + self.text("setup.cfg")
        found = re.search(r"""\bname\s*=\s*["']?([\w.-]+)""", said)
        return canonical(found[1]) if found else ""

    def requested(self, step: Step) -> set[str]:
        """Every word of what an install names, which includes the packages that it brings."""
        said = step.text
        for word in shell.words_of(step.text)[2:]:
            if (path := within(step.cwd, word.partition("[")[0])) is not None:
                metadata = (within(path, n) for n in ("setup.py", "setup.cfg", "pyproject.toml"))
                said += "\n" + "\n".join(self.text(name or "") for name in (path, *metadata))
        return set(map(canonical, re.findall(r"[\w.-]+", re.sub(r"(?m)#.*", "", said))))

    def needs(self, step: Step, writes: list[str]) -> Needs:
        needs = Needs()
        if step.kind is Kind.EXAMPLE:
            self._read(step.text, "the example", step.cwd, needs)
            return needs
        words = shell.words_of(step.text)
        script, module = shell.script_of(words), shell.module_of(words)
        values = (word.rpartition("=")[2].partition("::")[0] for word in words[1:])
        named = [script, *filter(_PATH.fullmatch, values)]
        paths = filter(None, (within(step.cwd, name) for name in named if name))
        needs.inputs = [path for path in dict.fromkeys(paths) if path not in writes]
        if module:
            needs.imports |= self._outside([module], "the command")
        for name in self._sources(step, words):
            self._read(self.text(name), name, step.cwd, needs)
        return needs

    def _sources(self, step: Step, words: list[str]) -> list[str]:
        script = within(step.cwd, shell.script_of(words)) or ""
        module = posixpath.join(step.cwd, shell.module_of(words).replace(".", "/"))
        starts = [script, *map(posixpath.normpath, (f"{module}.py", f"{module}/__main__.py"))]
        if step.kind is Kind.TEST:
            given = (within(step.cwd, word.partition("::")[0]) for word in words[1:])
            places = [path for path in given if path and self.has(path)] or [step.cwd]
            starts = [n for p in places for n in under(p, self.files) if _TEST_FILE.search(n)]
        found = [self.root / name for name in starts if name in self.files]
        roots = [self.root / name for name in (posixpath.dirname(script), step.cwd, ".", "src")]
        loaded = (posixpath.relpath(path, self.root) for path in with_imports(found, roots))
        return sorted(name for name in loaded if name.endswith(".py"))

    def _read(self, text: str, name: str, cwd: str, needs: Needs) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return
        # An import within a function, a `try` or an `if` may never be reached.
        needs.imports = self._outside(list(_imported(tree)), name) | needs.imports
        for node in ast.walk(tree):
            if (path := _path_in(node, cwd)) is not None:
                needs.literals.add(path)
            elif isinstance(node, ast.Call) and node.args and _is_reading(node):
                needs.reads += filter(None, [_path_in(node.args[0], cwd)])

    def _outside(self, modules: list[str], by: str) -> dict[str, str]:
        tops = (module.partition(".")[0] for module in modules)
        return {t: by for t in tops if t not in sys.stdlib_module_names and t not in self._own}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def is_among(module: str, requested: set[str]) -> bool:
    name = canonical(module)
    return any(each.startswith((name, _DISTRIBUTIONS.get(name, name))) for each in requested)


def _imported(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _path_in(node: ast.AST, cwd: str) -> str | None:
    value = node.value if isinstance(node, ast.Constant) else None
    is_path = isinstance(value, str) and len(value) < 256 and _PATH.fullmatch(value)
    return within(cwd, str(value)) if is_path else None


def _is_reading(call: ast.Call) -> bool:
    name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
    modes = [*call.args[1:2], *(word.value for word in call.keywords if word.arg == "mode")]
    is_writing = any(re.search("[wax]", str(getattr(mode, "value", ""))) for mode in modes)
    return bool(_READERS.fullmatch(name)) and not is_writing
