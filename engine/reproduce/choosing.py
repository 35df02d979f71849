"""Make the plan for a repository: the smallest target that can be checked, and what it needs."""

import posixpath
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.core.errors import BadInputError
from engine.core.profile import LARGEST_PROFILE_BYTES
from engine.core.secrets import masked
from engine.reproduce import claims
from engine.reproduce.claims import Claim
from engine.reproduce.plan import Checked, Listed, Plan, Step
from engine.reproduce.preflight import Needs, Repository, is_among
from engine.reproduce.reading import Command, Reading, read
from engine.reproduce.shell import TARGETS, Kind
from engine.reproduce.steps import Steps
from engine.reproduce.tree import hashes_of, is_inside, under, within

_READMES = ("readme.md", "readme.markdown", "readme", "docs/readme.md", ".github/readme.md")
_EXPECTED = re.compile(r"\s*([\w .@/-]{1,60}?)\s*(=|>=|<=)\s*(-?\d{1,15}(?:\.\d{1,15})?)(%)?\s*")
_BOUNDS = {"=": "near", ">=": "at least", "<=": "at most"}


@dataclass(frozen=True)
class Wishes:
    """What the operator adds to the README."""

    readme: str | None = None
    target: int | None = None
    expect: Sequence[str] = ()
    artifacts: Sequence[str] = ()
    install: Sequence[str] = ()
    download: Sequence[int] = ()
    tolerance: float = 0.01
    minutes: float = 10
    memory_mb: int = 8192
    python: str = str(Path(sys.executable).resolve())
    beside: bool = False


@dataclass
class _Option:
    target: Command
    before: list[Command]
    added: list[Step]
    needs: Needs
    inputs: list[str]
    warnings: list[str] = field(default_factory=list)
    is_ready: bool = True


def make_plan(root: Path, wishes: Wishes) -> Plan:
    """Reads, and runs nothing. Raises `BadInputError`."""
    if not root.is_dir():
        raise BadInputError(f"{root}: is not a folder; clone the repository, and give its folder")
    root = root.resolve()
    name = _find_readme(root, wishes.readme)
    try:
        reading = read(readme_bytes(root / name))
        repo = Repository(root, hashes_of(root))
        return _plan(repo, name, reading, wishes)
    except BadInputError as error:
        raise BadInputError(f"{root / name}: {error}") from None
    except OSError as error:
        raise BadInputError(f"{error.filename}: {error.strerror}; make it readable") from error


def readme_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(LARGEST_PROFILE_BYTES + 1)
    if len(data) > LARGEST_PROFILE_BYTES:
        raise BadInputError("a README may be at most 1 MiB; name another with --readme")
    if b"\0" in data:
        raise BadInputError("it is UTF-16, or is not text; save it as UTF-8")
    return data


def _find_readme(root: Path, given: str | None) -> str:
    found = {
        str(p.relative_to(root)).lower(): p
        for g in ("*", "docs/*", ".github/*")
        for p in root.glob(g)
    }
    paths = [root / given] if given else [found[name] for name in _READMES if name in found]
    for path in paths:
        if is_inside(path, root) and path.is_file() and path.suffix.lower() != ".rst":
            return str(path.resolve().relative_to(root))
    what = f"{given} is not a Markdown file within it" if given else "has no README in Markdown"
    raise BadInputError(f"{root}: {what}; name one with --readme")


def _plan(repo: Repository, readme: str, reading: Reading, wishes: Wishes) -> Plan:
    steps = Steps(repo, readme, reading.commands, set(wishes.download) - {wishes.target})
    runnable = [c for c, step in steps.of.items() if step.kind in TARGETS]
    if wishes.target is not None:
        if not (chosen := [c for c in runnable if c.number == wishes.target]):
            numbers = ", ".join(str(c.number) for c in runnable) or "none"
            raise BadInputError(f"--target {wishes.target} is not one of its targets: {numbers}")
        runnable = chosen
    if not runnable:
        seen = [
            f"  line {c.line}: {masked(c.written)} ({c.why_not or c.kind})"
            for c in reading.commands
        ]
        said = (
            "it has no command that tests, infers, evaluates or trains; try another with --readme"
        )
        raise BadInputError("\n".join([said, *seen[:20]]))

    def has_checks(command: Command) -> bool:
        return bool(command.claims or steps.writes[command]) or command.kind is Kind.TEST

    def rank(option: _Option) -> tuple[int, ...]:
        kinds = [steps.of[c].kind for c in (*option.before, option.target)]
        tier = max(TARGETS.index(kind) for kind in kinds if kind in TARGETS)
        is_large = any(
            step.is_large for step in (*map(steps.of.__getitem__, option.before), *option.added)
        )
        return (
            not has_checks(option.target),
            not option.is_ready,
            is_large,
            tier,
            not option.target.claims,
        )

    option = min((_option(repo, steps, command, wishes) for command in runnable), key=rank)
    target, ordered = option.target, [steps.of[c] for c in option.before]
    installs = [*(s for s in ordered if s.kind is Kind.INSTALL), *option.added]
    setup = [*installs, *(s for s in ordered if s.kind in (Kind.DOWNLOAD, Kind.PREPARE))]
    runs = [*(s for s in ordered if s.kind in TARGETS), steps.of[target]]
    if wishes.target in wishes.download:
        setup.append(_fetching(runs[-1]))
    if unknown := set(wishes.download) - {step.number for step in setup}:
        raise BadInputError(
            f"--download {min(unknown)} is not a command that can run before the target"
        )
    if leaked := [
        s.number for s in (*setup, *runs) if s.kind is not Kind.EXAMPLE and _has_secret(s)
    ]:
        raise BadInputError(f"command {leaked[0]} holds a secret, which no record may; remove it")
    given = dict(map(_artifact, wishes.artifacts))
    made = [p for c in (*option.before, target) if steps.of[c] in runs for p in steps.writes[c]]
    artifacts = [p for p in dict.fromkeys([*made, *given]) if _may_write(p, option, repo)]
    if refused := [path for path in given if path not in artifacts]:
        raise BadInputError(f"--artifact {refused[0]} is an input or holds code; name an output")
    used = [*artifacts, *option.needs.inputs, *option.needs.reads]
    used += [path for command in option.before for path in steps.writes[command]]
    hashes = {
        p: sha for p in used for n, sha in reading.hashes.items() if f"/{p}".endswith(f"/{n}")
    }
    expected = list(map(_expected, wishes.expect))
    overruled = {claim.metric for claim in expected}
    checked = [*(c for c in target.claims if c.metric not in overruled), *expected]
    every = [*reading.loose, *(claim for c in reading.commands for claim in c.claims)]
    return Plan(
        repo=str(repo.root),
        readme=readme,
        files=dict(repo.files),
        python=wishes.python,
        minutes=wishes.minutes,
        memory_mb=wishes.memory_mb,
        beside=wishes.beside,
        commands=tuple(_listed(reading, steps, [*setup, *runs])),
        setup=tuple(setup),
        runs=tuple(runs),
        why="chosen with --target" if wishes.target else _why(option, has_checks(target)),
        claims=tuple(_checked(checked, wishes.tolerance)),
        unchecked=tuple(sorted((c for c in every if c not in checked), key=lambda c: c.line)),
        artifacts=tuple(artifacts),
        hashes=hashes | {path: sha for path, sha in given.items() if sha},
        inputs=tuple(path for path in option.inputs if path not in artifacts),
        imports=option.needs.imports,
        warnings=tuple(option.warnings),
    )


def _fetching(target: Step) -> Step:
    """For a target that downloads what it needs on its first run."""
    text = shlex.join(["python", "-c", target.text]) if target.kind is Kind.EXAMPLE else target.text
    note = "once first, only for what it fetches"
    update = {"kind": Kind.DOWNLOAD, "text": text, "is_large": True, "note": note}
    return target.model_copy(update=update)


def _has_secret(step: Step) -> bool:
    return any(masked(text) != text for text in (step.text, *step.exports))


def _may_write(path: str, option: _Option, repo: Repository) -> bool:
    """An artifact is deleted before the run, and is spared the check of sources."""
    is_code = any(name.endswith((".py", ".sh")) for name in under(path, repo.files))
    return not is_code and not under(path, [*option.inputs, *filter(repo.has, option.needs.reads)])


def _option(repo: Repository, steps: Steps, target: Command, wishes: Wishes) -> _Option:
    before, needs, made, inputs = steps.before(target), Needs(), set[str](), list[str]()
    is_open = False  # whether a step makes files that nothing names
    for command in (*before, target):
        own, kind = steps.needs[command], steps.of[command].kind
        inputs += [path for path in own.inputs if not any(under(m, [path]) for m in made)]
        needs.inputs += own.inputs
        needs.reads += [path for path in own.reads if path not in steps.writes[command]]
        needs.imports = own.imports | needs.imports
        made |= steps.makes(command) if command is not target else set()
        is_open |= kind in (Kind.DOWNLOAD, Kind.PREPARE) and not steps.writes[command]
    ordered = [steps.of[command] for command in before]
    added = list(steps.added(ordered, needs, wishes.install, target.kind is Kind.TEST))
    inputs = [path for path in dict.fromkeys(inputs) if repo.has(path) or not is_open]
    option = _Option(target, before, added, needs, inputs)
    installs = (step for step in (*ordered, *added) if step.kind is Kind.INSTALL)
    requested = set().union(*map(repo.requested, installs))
    for path in dict.fromkeys(needs.reads):
        if not (repo.has(path) or path in made or path in inputs or is_open):
            option.warnings.append(f"its code may read {path}, which is not there")
    for name, by in needs.imports.items():
        if not is_among(name, requested):
            option.warnings.append(f"{by} imports {name}, which no install names; see --install")
    option.is_ready = not option.warnings and all(map(repo.has, inputs))
    return option


def _why(option: _Option, has_checks: bool) -> str:
    if not has_checks:
        return "the smallest, as no command has a result to check"
    return "the smallest that has a result to check" + " and lacks nothing" * option.is_ready


def _listed(reading: Reading, steps: Steps, chosen: Sequence[Step]) -> Iterator[Listed]:
    numbers = {step.number for step in chosen}
    for c in reading.commands:
        why = c.why_not or (
            "the target does not need it" if c.kind not in TARGETS else "not chosen"
        )
        if c.kind is Kind.CONTEXT:
            why = "it only sets the scene for later commands"
        elif c in steps.of and c.kind is not Kind.PREPARE and (missing := steps.missing(c)):
            why = f"it names {missing[0]}, which is not there"
        kind, why = steps.of[c].kind if c in steps.of else c.kind, why * (c.number not in numbers)
        yield Listed(
            number=c.number, line=c.line, kind=kind, written=masked(c.written), why_not=why
        )
    for step in chosen:
        if step.number > len(reading.commands):
            yield Listed(number=step.number, line=0, kind=step.kind, written=step.text)


def _checked(found: Sequence[Claim], tolerance: float) -> Iterator[Checked]:
    seen = Counter[str]()
    for claim in found:
        name = f"{claim.metric}@{claim.line or 'given'}"
        seen[name] += 1
        low, high = claim.limits(tolerance)
        name += f".{seen[name]}" * (seen[name] > 1)
        yield Checked(name=name, claim=claim, low=low, high=high)


def _expected(text: str) -> Claim:
    if not (found := _EXPECTED.fullmatch(text)):
        raise BadInputError(f'--expect {text}: write such as "accuracy=0.93" or "loss<=0.2"')
    return claims.named(0, found[1], found[3], is_percent=bool(found[4]), bound=_BOUNDS[found[2]])


def _artifact(text: str) -> tuple[str, str]:
    name, _, sha = text.partition("=")
    path = within(".", name)
    if path in (None, ".") or not re.fullmatch(r"([0-9a-f]{64})?", sha.lower()):
        raise BadInputError(f"--artifact {text}: give a path in the repository, or PATH=SHA256")
    return posixpath.normpath(name), sha.lower()
