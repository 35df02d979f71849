"""Tell what a line of shell does, without running it."""

import posixpath
import re
import shlex
from enum import StrEnum
from itertools import pairwise


class Kind(StrEnum):
    """The first five can be a target, and are in the order of preference."""

    TEST = "test"
    EXAMPLE = "example"  # Python in the README itself
    INFERENCE = "inference"
    EVALUATION = "evaluation"
    TRAINING = "training"
    INSTALL = "install"
    DOWNLOAD = "download"
    PREPARE = "prepare"
    CONTEXT = "context"  # it changes the shell that later commands run in
    UNSUPPORTED = "unsupported"


TARGETS = tuple(Kind)[:5]

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PYTHON = re.compile(r"(?:(?:\./)?[\w.]*env/bin/)?(?:python[23]?(?:\.\d+)?|py)")
_PIP = re.compile(r"(?:(?:\./)?[\w.]*env/bin/)?pip[23]?(?:\.\d+)?")
_WRAPPER = re.compile(r"^(?:time|(?:uv|poetry|pipenv|pdm) run|uv(?= pip ))\s+(?!-)")
_PART = re.compile(r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|(?!&&|;|\s#).)++""", re.DOTALL)
_BLANK = re.compile(r"<[A-Za-z][\w ./-]*>|\[--?\w|(?<!\S)\[\w+\]|(?<!\S)\.\.\.|path/to|\bYOUR_")
_FETCHERS = ("curl", "wget", "gdown", "kaggle", "huggingface-cli", "hf", "aria2c")
_TOOLS = ("tar", "unzip", "gunzip", "gzip", "bunzip2", "mkdir", "cp", "mv", "ln", "chmod", "touch")
_COMPILERS = ("gcc", "g++", "cc", "clang", "cmake")
_SYSTEM = ("sudo", "apt", "apt-get", "brew", "yum", "dnf", "docker", "rm", "ssh", "scp", "npm")
_MANAGERS = ("conda", "mamba", "poetry", "pipenv", "uv", "pipx", "tox", "nox", "virtualenv")
_SERVERS = ("jupyter", "tensorboard", "streamlit", "uvicorn", "flask")
_CONTEXT = ("cd", "export")
_RUNNERS = ("python", "pip", "pytest", "py.test", "bash", "sh", "make", "torchrun", "git", "source")
_KNOWN = {*_FETCHERS, *_TOOLS, *_COMPILERS, *_SYSTEM, *_MANAGERS, *_SERVERS, *_CONTEXT, *_RUNNERS}
_NAMES = (
    (Kind.DOWNLOAD, r"download|fetch|get_?(data|model|weights)"),
    (Kind.PREPARE, r"prep(ro|are)|(make|gen(erate)?|create|build)_?data|setup|\bbuild\b"),
    (Kind.EVALUATION, r"eval|bench|score|valid|\btests?\b"),
    (Kind.TRAINING, r"train|fine_?tune|\bfit\b"),
)
_OUTPUT = re.compile(r"-o|--(out(put)?|save|results?|report)([-_](file|path|dir|to|json))?|>>?|tee")
_ERRORS = re.compile(r"\s2>>?\s*[\w./-]+")


def parts_of(line: str) -> list[str]:
    """The commands that `&&` and `;` join, without a closing comment."""
    parts, at = [], 0
    while at < len(line) and not line[at:].lstrip().startswith("#"):
        if found := _PART.match(line, at):
            parts.append(found[0].strip())
        at = found.end() if found else at + (2 if line.startswith("&&", at) else 1)
    return list(filter(None, parts))


def words_of(command: str) -> list[str]:
    """Less the variables set before it, and where errors go. Empty if a quote does not close."""
    lexer = shlex.shlex(_ERRORS.sub("", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    while words and ASSIGNMENT.match(words[0]):
        del words[0]
    return words


def normalised(command: str) -> str:
    """As it runs in the fresh environment, which has one Python under one name."""
    before = re.match(r"(?:[A-Za-z_]\w*=\S*\s+)*", command)
    assert before
    name, _, rest = _WRAPPER.sub("", command[before.end() :]).partition(" ")
    name = "python" if _PYTHON.fullmatch(name) else "pip" if _PIP.fullmatch(name) else name
    said = re.sub(r"^python\s+-m\s+pip\b", "pip", f"{name} {rest}".strip())
    if re.fullmatch(r"python\s+setup\.py\s+(install|develop)(\s+--user)?", said):
        said = "pip install -e ." if "develop" in said else "pip install ."
    return before[0] + (re.sub(r"\s--user\b", "", said) if name == "pip" else said)


def looks_like_command(line: str) -> bool:
    name, *rest = normalised(line).split() or [""]
    while ASSIGNMENT.match(name) and rest:
        name, *rest = rest
    is_version = bool(rest) and bool(re.match(r"[<>=(:]|v?\d+(\.\d+)+", rest[0]))
    return (name in _KNOWN or name.startswith("./")) and not is_version


def script_of(words: list[str]) -> str:
    """The file that it runs, if it names one."""
    if words[0].startswith("./"):
        return words[0]
    if words[0] not in ("python", "bash", "sh", "torchrun"):
        return ""
    first = next((w for w in words[1:] if w in ("-m", "-c") or not w.startswith("-")), "")
    return "" if first.startswith("-") else first


def module_of(words: list[str]) -> str:
    if words[0] in ("pytest", "py.test"):
        return "pytest"
    is_module = words[0] == "python" and "-m" in words[:-1] and not script_of(words)
    return words[words.index("-m") + 1] if is_module else ""


def outputs_of(words: list[str]) -> list[str]:
    """The paths that its options say it will write."""
    flat = [part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    flat = [word for word in flat if word != "-a" or "tee" not in flat]
    fetches = words[0] in _FETCHERS
    found = [
        value
        for flag, value in pairwise(flat)
        if _OUTPUT.fullmatch(flag) or (words[0] in ("wget", "gdown") and flag == "-O")
        if not value.startswith(("-", "/dev/"))
        if re.search(r"[./]", value) or "dir" in flag or words[0] in (*_COMPILERS, *_FETCHERS)
        if not re.fullmatch(r"[\d.]+", value)
    ]
    if fetches and not found:
        found = [posixpath.basename(word.partition("?")[0]) for word in words if "://" in word]
    return list(filter(None, found))


def classify(command: str, headings: str) -> tuple[Kind, str]:
    """Of a normalised command. For one that is never run, also why."""
    words = words_of(command)
    if why := _why_never(command, words):
        return Kind.UNSUPPORTED, why
    name, module = words[0], module_of(words)
    if name in _CONTEXT:
        return Kind.CONTEXT, ""
    if name == "pip":
        return Kind.INSTALL, ""
    if module in ("pytest", "unittest") or words[:2] in (["make", "test"], ["make", "check"]):
        return Kind.TEST, ""
    if name in _FETCHERS or name == "git":
        return Kind.DOWNLOAD, ""
    if name in _TOOLS or name in _COMPILERS or words == ["make"]:
        return Kind.PREPARE, ""
    script = posixpath.basename(script_of(words)) or module or name
    modes = (word for word in words[1:] if re.fullmatch(r"(--)?[a-z_-]+", word))
    verbs = [word for word in modes if name == "make" or re.search("train|eval|downl", word)]
    for text in (script, *verbs):
        for kind, sign in _NAMES:
            if re.search(sign, text.lower()):
                return kind, ""
    last = headings.rpartition(" / ")[2].lower() if " / " in headings else ""
    if "--epochs" in command or "train" in last.replace("pretrained", ""):
        return Kind.TRAINING, ""
    return (Kind.EVALUATION if "evaluat" in last else Kind.INFERENCE), ""


def _why_never(command: str, words: list[str]) -> str:
    if not words:
        return "it is not a whole command"
    name = words[0]
    if _BLANK.search(command):
        return "it has a blank for the reader to fill"
    if name in _SYSTEM or "sudo" in words:
        return "it acts on the machine, and not on the repository"
    if name in (*_MANAGERS, "source", ".") or module_of(words) in ("venv", "virtualenv"):
        return "a fresh environment takes its place"
    if name in ("set", "echo", "cat", "ls", "pwd", "head", "tail", "tree", "sha256sum", "which"):
        return "it runs nothing of the repository's"
    if name in _SERVERS or words in (["python"], ["bash"], ["sh"]) or words[-1] == "&":
        return "it would not end by itself"
    if name == "git" and words[1:2] not in (["submodule"], ["lfs"]):
        return "the repository is already here"
    if name == "pip" and words[1:2] != ["install"]:
        return "it installs nothing"
    is_joined = any(word[:1] in ("|", "(", "`") or "$(" in word for word in words)
    if (name == "pip" or name in _FETCHERS) and is_joined:
        return "it would run other code with the network on"
    return ""
