"""`traces video`: finds an episode's commands, and has a child process simulate and film it."""

import subprocess
from pathlib import Path

import yaml

from console.output import STDOUT, log_output
from console.traces import tables
from console.traces.choosing import choose_episodes, choose_job
from console.traces.files import drafting
from console.traces.rerun import run_again
from dataflows.graph.catalogue import GENESIS, MUJOCO
from dataflows.runtime.launch import environment
from dataflows.runtime.messages import Wiring
from dataflows.runtime.private import LEAN_NODE, PYTHON
from dataflows.traces.gaps import Gap, GapKind, sha256
from dataflows.traces.jobs import RIG, RecordedJob, touching
from dataflows.traces.order import Order, Replayed
from dataflows.traces.recording import Episode
from engine.core.errors import BadInputError, BlockedError
from engine.core.verdicts import ExitCode
from engine.loop.stored import profile_path_of
from engine.runners.sources import hash_files
from panels.wording import count

# With no GPU, Mesa draws on the processor.
_OFFSCREEN = {"MUJOCO_GL": "egl", "PYOPENGL_PLATFORM": "egl"}


def film(run: Path, experiment: str | None, given: int, out: Path, as_json: bool) -> ExitCode:
    job, output = choose_job(run, experiment), log_output(as_json)
    if job.kind == RIG:
        raise BadInputError(
            f"{job.name} ran on a rig, whose scene and timing no seed brings back, so it cannot "
            "be simulated again; `benchside traces slice` gives its measured joints"
        )
    if job.profile is None:
        raise BadInputError(f"{run}: only a run's journal holds the scene's settings; give a run")
    if job.profile.talks_to_operator:
        raise BadInputError(
            f"in {job.name} the operator spoke, whose answers no seed brings back, so it cannot be "
            "simulated again; `benchside traces slice` gives its messages"
        )
    now = hash_files(job.settings.own_files, job.home)
    if changed := [name for name, sha in now.items() if sha not in job.sources.values()]:
        raise BadInputError(
            f"{', '.join(changed)} changed after {job.name}, so it cannot be simulated again; "
            f"{run / 'sources'} has copies of text files, each named by its hash"
        )
    (episode,) = choose_episodes(job, [given])
    if episode.is_carried:
        raise BadInputError(
            f"episode {episode.number} began in a scene that the robot had reset, which its seed "
            "does not bring back; `benchside traces slice` gives its messages"
        )
    gaps = list(touching(job, [episode]))
    lack = _lack(run, job, episode, gaps)
    if episode.duration_s is None and (episode.round is None or job.pruned == "all"):
        raise BadInputError(
            f"episode {episode.number} ended in {episode.outcome}, and nothing of it is "
            "recorded; choose one that began"
        )
    with drafting(out, (".mp4", ".gif")) as draft:
        recording, source = job.recording, episode
        if is_rerun := bool(lack) and episode.duration_s is not None:
            recording = run_again(run, job, episode, lack, draft.with_name("rerun"), output)
            (source,) = recording.episodes
        order = Order(
            job=job.name,
            recorded=episode,
            folder=recording.folder.absolute(),
            source=source,
            is_rerun=is_rerun,
            is_thinned=bool(job.pruned) and not is_rerun,
            wiring=recording.lanes[source.lane].wiring or _filed_wiring(run, job),
            settings=job.settings,
            out=draft,
        )
        output.say(f"Simulating episode {episode.number} of {job.name} in {order.wiring.physics}")
        replayed = _in_child(order)
    output.say(*_report(replayed, episode, out), *(tables.gap_lines(gaps) if gaps else ()))
    if as_json:
        facts = {"out": out, "experiment": job.name, "recorded": episode, "rerun": is_rerun}
        document = facts | replayed.model_dump() | {"gaps": gaps}
        STDOUT.write(f"{tables.as_json(document, 2)}\n".encode())
    return ExitCode.NOT_ACHIEVED if replayed.differences else ExitCode.OK


def _lack(run: Path, job: RecordedJob, episode: Episode, gaps: list[Gap]) -> str:
    """Why the recorded commands will not do, if they will not."""
    lane = job.recording.lanes.get(episode.lane)
    if job.is_pruned(episode):
        return "its traces were pruned"
    if lane is None or lane.state is None:
        return "its traces are absent"
    topic = (lane.wiring or _filed_wiring(run, job)).command
    is_cut = any(gap.topic == topic and gap.kind is not GapKind.ALTERED for gap in gaps)
    return "its recorded commands have a gap" if is_cut or topic not in lane.streams else ""


def _filed_wiring(run: Path, job: RecordedJob) -> Wiring:
    """Where the traces do not say, from a file with the hash that the journal gives the graph."""
    assert job.profile
    original = profile_path_of(run).parent / str(job.profile.runner.dataflow)
    sha = job.sources.get(original.name, "")
    path = next((p for p in (run / "sources" / sha, original) if sha256(p) == sha), None)
    if path is None:
        raise BadInputError(
            f"{original}: is not as it was in the run, which has no copy; restore it"
        )
    node = next(
        n for n in yaml.safe_load(path.read_bytes())["nodes"] if n["path"] in (GENESIS, MUJOCO)
    )
    physics = job.settings.simulator.node or node["path"]
    return Wiring(environment=node["id"], physics=physics, command=node["inputs"]["command"])


def _in_child(order: Order) -> Replayed:
    asked, answer = order.out.with_name("order.json"), order.out.with_name("answer.json")
    asked.write_text(order.model_dump_json())
    child = subprocess.run(
        [*PYTHON, "-m", "dataflows.traces.video", asked, answer],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=asked.parent,
        env=environment() | LEAN_NODE | _OFFSCREEN,
    )
    if not answer.exists():
        last = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BlockedError(
            f"the video could not be made (status {child.returncode}): {last}\n"
            "If that is about drawing, install EGL and Mesa: on Debian, libegl1 and libgl1."
        )
    return Replayed.model_validate_json(answer.read_bytes())


def _report(replayed: Replayed, episode: Episode, out: Path) -> list[str]:
    ending = f"{replayed.outcome or episode.outcome} at {replayed.duration_s:g} s"
    if replayed.outcome is None:
        ending = f"its commands end at {replayed.duration_s:g} s"
    lines = [f"Wrote {out}: {ending}, with {count(replayed.clamped_steps, 'clamped step')}"]
    if replayed.differences:
        return [*lines, "It DIFFERS from the recording:", *(f"  {d}" for d in replayed.differences)]
    same = ["its outcome, time and clamps"] * (episode.duration_s is not None)
    same += [count(replayed.states_compared, "state")] * bool(replayed.states_compared)
    return [*lines, f"It matches the recording in {', and in '.join(same) or 'what there is'}."]
