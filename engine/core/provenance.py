"""What a run records of where it ran and how it was judged, so that it can be done again."""

from engine.core.contract import Budget, Profile, RunnerKind
from engine.core.model import Record


class Git(Record):
    """Of the repository that holds the profile."""

    commit: str  # empty before the first
    branch: str  # empty where the head is detached
    is_dirty: bool  # a tracked file differs from the commit
    remote: str = ""  # `origin`, without credentials


class Environment(Record):
    """As one process of a campaign found it. Each resume records another."""

    benchside: str  # its version
    code: dict[str, str]  # each part of Benchside, such as dataflows/trusted -> SHA-256
    git: Git | None  # None outside a repository, or where git gave no answer
    python: str
    platform: str
    backend: str  # the simulator, a task's arm, dora, or the program's executable
    device: str  # the processor
    cpus: int
    gpus: tuple[str, ...] = ()  # that the machine has; only a program knows whether it used one
    packages: dict[str, str]  # name -> version, beside Benchside
    program_packages: dict[str, str] = {}  # beside a command's executable, where that is elsewhere


class Protocol(Record):
    """How a campaign is measured, with defaults spelt out. What does not apply is empty."""

    task: str
    perception: str
    verifier: str
    reset: str
    seed: int  # from which the development seeds follow; each run's own are in its event
    episodes: int  # seeds in each experiment
    attempts: int  # at verification; 0 without it
    held_out: tuple[str, ...]  # as `verify.held_out` names them
    budget: Budget  # at the start


def protocol_for(profile: Profile, seed: int) -> Protocol:
    scene, verify, spec = profile.scene, profile.verify, profile.runner
    task = perception = reset = ""
    if profile.task:
        task, verifier, reset = profile.task.instruction, "operator", profile.task.reset
    elif profile.kind is RunnerKind.BENCH:
        task = "own" if scene.get("own") else scene.get("task", "pick")
        perception, reset = profile.nodes.perception.value, scene.get("reset", "teleport")
        verifier = "truth"
    else:
        command = verify and verify.command
        verifier = " ".join(command) if command else spec.metrics_topic or "the program itself"
    return Protocol(
        task=task,
        perception=perception,
        verifier=scene.get("verifier", verifier),
        reset=reset,
        seed=seed,
        episodes=profile.episodes,
        attempts=profile.attempts if verify else 0,
        held_out=verify.held_out if verify else (),
        budget=profile.budget,
    )
