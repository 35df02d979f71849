"""A plan in words, as `--plan` and the gates show it."""

from collections.abc import Iterable, Iterator, Sequence

from engine.reproduce import plan as names
from engine.reproduce.plan import LARGE_MB, Checked, Plan, Step
from engine.reproduce.shell import Kind
from engine.reproduce.tree import under

_CHECKS = {
    names.CHANGED: "sources changed",
    names.ALTERED: "first run's files changed",
    names.STALE: "artifacts missing",
    names.WRONG_HASHES: "wrong hashes",
    names.FAILED: "failed commands",
    names.PASSED_TESTS: "tests passed",
    names.FAILED_TESTS: "tests failed",
}


def check_name(metric: str) -> str:
    """Of a metric in the goal. A claim's is such as "accuracy (line 12)"."""
    name, _, place = metric.partition("@")
    line = place.partition(".")[0]
    return _CHECKS.get(metric) or f"{name} ({f'line {line}' if line.isdigit() else '--expect'})"


def command_of(action: Sequence[str]) -> str:
    """As the README has it, without the shell that runs it."""
    return action[-1] if action[0] == "bash" else " ".join(action)


def listing(plan: Plan) -> Iterator[str]:
    """All that the README holds."""
    yield f"Commands in {plan.readme}:"
    for each in (command for command in plan.commands if command.line):
        why = f"  (not run: {each.why_not})" if each.why_not else ""
        yield f"  {each.number:>2}. line {each.line}, {each.kind}: {each.written}{why}"
    checked = [each.claim for each in plan.claims if each.claim.line]
    claims = sorted([*checked, *plan.unchecked], key=lambda claim: claim.line)
    yield "Claimed numbers:" if claims else "Claimed numbers: none found"
    for claim in claims:
        labels = f" [{', '.join(claim.labels)}]" if claim.labels else ""
        yield f"  line {claim.line}: {claim}{labels}{'  (not checked)' * (claim not in checked)}"


def contract(plan: Plan, why_bare: str) -> Iterator[str]:
    """All that an approval covers."""
    yield f"Target: command {plan.target.number} ({plan.target.kind}), {plan.why}"
    if why_bare:
        yield f"NO SANDBOX, so every step has your rights and the network: {why_bare}"
    confined = "" if why_bare else ", in a sandbox"
    yield f"Steps, on a copy, in a fresh environment of {plan.python}{confined}:"
    for step in (*plan.setup, *plan.runs):
        yield from step_lines(step)
    limit = f"Limits: {plan.minutes:g} min for each run of the target"
    yield limit + ("" if why_bare else f", {plan.memory_mb:,} MB for each process")
    if not plan.has_checks:
        yield "Nothing to check, so it cannot be called reproduced; see --expect and --artifact"
        return
    yield "Reproduced only if, in two runs:"
    if plan.target.kind is Kind.TEST:
        yield "  the test report shows a pass, and no failure"
    yield from (f"  {each.claim}{allowed(each)}" for each in plan.claims)
    yield from (f"  {path} is written afresh" for path in plan.artifacts)
    yield from (f"  {path} has the SHA-256 {sha}" for path, sha in plan.hashes.items())
    yield "  no step fails, and no file of the repository changes"


def step_lines(step: Step) -> Iterator[str]:
    network = "large download, with a gate of its own" if step.is_large else ""
    network = network or f"network, files up to {LARGE_MB} MB" * step.has_network
    said = "; ".join(filter(None, (network, f"in {step.cwd}" * (step.cwd != "."), step.note)))
    first, *rest = (
        ["python:", *step.text.splitlines()] if step.kind is Kind.EXAMPLE else [step.text]
    )
    yield f"  {step.number:>2}. {' && '.join([*step.exports, first])}{f'  ({said})' * bool(said)}"
    yield from (f"        {line}" for line in rest)


def allowed(each: Checked) -> str:
    is_span = each.low is not None and each.high is not None
    return f" ({each.low:.6g} to {each.high:.6g})" if is_span else ""


def missing(plan: Plan, files: Iterable[str]) -> list[str]:
    names = list(files)
    return [path for path in plan.inputs if not under(path, names)]


def preflight(plan: Plan) -> list[str]:
    lines = [*(f"{path} is missing" for path in missing(plan, plan.files)), *plan.warnings]
    return (
        ["Preflight:", *(f"  {s}" for s in lines)] if lines else ["Preflight: nothing is missing"]
    )
