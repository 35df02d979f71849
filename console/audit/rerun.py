"""Run a campaign's experiments again, in a folder that is thrown away."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue

from console import inputs
from console.headless import attend
from console.output import Output
from console.survey import survey
from console.work import Work
from engine.core.edits import filed, key_changes, source_changes
from engine.core.errors import BadInputError
from engine.core.observation import Observation
from engine.core.runner import Job, Runner
from engine.evidence.audit_findings import Rerun
from engine.evidence.audit_rerun import Original, compare, is_deterministic, original
from engine.journal.store import read_journal
from engine.loop.racing import race
from engine.loop.stored import located


def run_again(run: Path, names: Sequence[str], profile: str | None, output: Output) -> list[Rerun]:
    """Checks them all before any runs."""
    events = read_journal(run).events
    chosen = [original(events, name) for name in names]
    try:
        path = inputs.find_profile(profile) if profile else located(run, events)
        runners = [_runner_for(first, path) for first in chosen]
    except (OSError, ValueError) as error:
        raise BadInputError(f"--rerun: {error}; give the run's profile with --profile") from error
    reruns = []
    for first, runner in zip(chosen, runners, strict=True):
        output.say(f"Running {first.id} again, from {path}")
        with tempfile.TemporaryDirectory(prefix="benchside-", ignore_cleanup_errors=True) as folder:
            again = _observe(first, runner, Path(folder), output)
        exact = is_deterministic(first, survey(first.state, path))
        reruns.append(compare(first, again, exact=exact))
    return reruns


def _runner_for(first: Original, path: Path) -> Runner:
    """From the profile on disk, as the journal's has its secrets masked."""
    state, refusal = first.state, f"--rerun {first.id}"
    if not path.is_file():
        raise BadInputError(f"{refusal}: its profile is not at {path}; give it with --profile")
    arm = state.rig.choice.info.arm if state.rig else None
    profile = inputs.read_profile(path, arm, earlier=state.profile, on_rig=arm is not None)
    changes = key_changes(filed(state), profile)
    changed = [str(c) for c in changes if not c.is_harmless and c.place[0] != "gates"]
    if not changed:
        runner = inputs.open_runner(profile, path)
        files = source_changes(state.sources, runner.sources)
        if not (changed := [f"{name} {what}" for name, what in files.items()]):
            return runner
    raise BadInputError(
        f"{refusal}: the files at {path.parent} are not those that it ran on:\n"
        + "".join(f"  {change}\n" for change in changed)
        + "Restore them. The run's sources/ has copies of text files, each named by its hash"
    )


def _observe(first: Original, runner: Runner, folder: Path, output: Output) -> Observation:
    profile = first.state.profile
    written, approved = first.state.written(first.config), first.state.approved
    job = Job(
        first.config, first.seeds, folder, first.state.flags, written=written, approved=approved
    )

    def work() -> Observation:
        try:
            runner.start()
            if first.observation.stages:  # in the same batches, and with no leader to drop it for
                return race(runner, job, profile.goal, None, profile.runner.parallel)
            return runner.run(job)
        finally:
            runner.close()

    running = Work(work, lambda reason: runner.cancel())
    try:
        return attend(running, runner, output, SimpleQueue())
    finally:
        running.interrupt("interrupted")
        running.wait()
