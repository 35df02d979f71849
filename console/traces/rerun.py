"""Runs one episode's graph again, for the commands that its recording no longer holds."""

from pathlib import Path
from queue import SimpleQueue

from console.headless import attend
from console.output import Output
from console.work import Work
from dataflows.runtime.runner import DataflowRunner
from dataflows.traces.jobs import RecordedJob
from dataflows.traces.recording import Episode, Recording
from engine.core.contract import Traces
from engine.core.errors import BadInputError, BlockedError
from engine.core.observation import Observation
from engine.core.runner import Job
from engine.core.wording import fault_text
from engine.loop.stored import profile_path_of, read_state


def run_again(
    run: Path, job: RecordedJob, episode: Episode, lack: str, folder: Path, output: Output
) -> Recording:
    """With the journal's profile, and only on the files that the journal has hashed."""
    assert job.profile
    simulator = job.profile.simulator | {"processes": 1}
    profile = job.profile.model_copy(update={"simulator": simulator, "traces": Traces()})
    refusal = f"episode {episode.number}: {lack}, and its graph cannot be run again"
    try:
        runner = DataflowRunner(profile, profile_path_of(run))
    except BadInputError as error:
        raise BadInputError(f"{refusal}: {error}") from error
    if changed := [name for name, sha in job.sources.items() if runner.sources.get(name) != sha]:
        raise BadInputError(
            f"{refusal}: {', '.join(changed)} changed after {job.name}; "
            f"{run / 'sources'} has copies of text files, each named by its hash"
        )

    written = read_state(run).written(job.config)

    def work() -> Observation:
        try:
            runner.start()
            return runner.run(Job(job.config, (episode.seed,), folder, written=written))
        finally:
            runner.close()

    output.say(f"Running the graph again for episode {episode.number}, since {lack}")
    running = Work(work, lambda reason: runner.cancel())
    try:
        seen = attend(running, runner, output, SimpleQueue())
    finally:
        running.interrupt("interrupted")
        running.wait()
    if seen.fault:
        raise BlockedError(f"{refusal}: {fault_text(seen.fault)}")
    return Recording(folder)
