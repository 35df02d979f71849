"""A run's jobs as its journal has them, each with its folder of traces."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path

from dataflows.graph.settings import CONTROL_DT_S, Settings
from dataflows.traces.gaps import Allowed, Gap, GapKind, file_gaps, find_gaps
from dataflows.traces.recording import SUCCESS, Episode, Lane, Recording
from dataflows.traces.streams import Stream, topic_of
from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.model import Config
from engine.core.observation import NOTHING_SEEN, Observation
from engine.loop.stored import located

EXPERIMENTS, VERIFICATION, RIG = "experiments", "verification", "rig"


@dataclass
class RecordedJob:
    """An experiment, a run of a verification attempt, or an episode on a rig."""

    name: str  # such as exp_03, attempt_1 or rig_02
    kind: str  # the folder that holds its own
    recording: Recording
    profile: Profile | None = None  # as it was when the job began. A rollout keeps none
    sources: dict[str, str] = field(default_factory=dict)
    config: Config = field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    observation: Observation | None = NOTHING_SEEN  # None until it ends
    is_lost: bool = False
    prunings: list[ev.TracesPruned] = field(default_factory=list)
    home: Path = field(default_factory=Path)  # the profile's folder

    @property
    def pruned(self) -> str | None:
        """What is gone: "successes" or "all"."""
        return self.prunings[-1].scope if self.prunings else None

    @property
    def hashes(self) -> dict[str, Allowed]:
        """A pruning is journalled before it is done, so what it replaces stays allowed."""
        traces = self.observation.traces if self.observation else {}
        allowed: dict[str, Allowed] = {n: frozenset([s]) for n, s in traces.items()}
        for pruning in self.prunings if traces else ():
            for name, sha in pruning.files.items():
                allowed[name] = allowed.get(name, frozenset()) | {sha}
        return allowed

    @property
    def topics(self) -> list[str]:
        """With those whose files are gone."""
        named = (topic_of(Path(name)) for name in self.hashes if name.endswith(".arrows"))
        return sorted({*self.recording.topics, *named})

    @property
    def settings(self) -> Settings:
        assert self.profile
        tables = self.profile.model_dump(include=set(Settings.model_fields))
        return Settings.model_validate(tables).located(self.home)

    @cached_property
    def episodes(self) -> tuple[Episode, ...]:
        """Those that a fault or a stop cut short are given their round and row too."""
        placed: list[Episode] = []
        by_lane = sorted(self.recording.episodes, key=lambda episode: episode.lane)
        for name, group in groupby(by_lane, lambda episode: episode.lane):
            episodes, lane = list(group), self.recording.lanes.get(name)
            if lane and any(episode.round is None for episode in episodes):
                episodes = self._placed(lane, episodes)
            placed += episodes
        return tuple(sorted(placed, key=lambda episode: episode.number))

    def is_pruned(self, episode: Episode) -> bool:
        return self.pruned == "all" or bool(self.pruned and episode.outcome == SUCCESS)

    def gaps(self, *, thorough: bool = True) -> list[Gap]:
        """Only a thorough look reads the messages, and checks the hashes."""
        found = list((find_gaps if thorough else file_gaps)(self.recording, self.hashes))
        if self.observation is None:  # its files are open
            return [Gap(GapKind.UNFINISHED, "it has not ended, so its last messages are not saved")]
        if self.is_lost:
            lost = "the campaign was killed as it ran, so its last messages were not saved"
            found.append(Gap(GapKind.UNFINISHED, lost))
        if self.pruned:
            what = "all its traces" if self.pruned == "all" else "the traces of its successes"
            found.append(Gap(GapKind.PRUNED, f"{what} were pruned, to keep within traces.cap_mb"))
        return found

    def _placed(self, lane: Lane, episodes: list[Episode]) -> list[Episode]:
        """The seeds are dealt into rounds again, as the simulator dealt them."""
        from dataflows.trusted.episodes import deal_rounds

        if not (lane.task and lane.width and self.profile):
            return episodes
        seeds = [episode.seed for episode in episodes]
        dealt: Iterable[list[int]] = [seeds]
        if self.kind != RIG:
            scene, arm = self.settings.scene, self.settings.arm
            tells_poses = f"{lane.environment}/objects" in self.topics
            dealt = deal_rounds(seeds, lane.width, scene, arm, tells_poses)
        began = zip(_turns(lane.task), dealt, strict=False)
        places = {
            seed: {"round": rounds[0], "turns": len(rounds), "row": row, "turns_at_s": at_s}
            for rounds, some in began
            for at_s in [_turns_at_s(lane, rounds)]
            for row, seed in enumerate(some)
        }
        return [replace(e, **places.get(e.seed, {})) if e.round is None else e for e in episodes]  # type: ignore[arg-type]


def _turns(task: Stream) -> list[list[int]]:
    """The rounds of each batch of episodes."""
    batches: list[list[int]] = []
    for message in task.messages():
        is_later = any(row and row.get("turn") for row in message.rows.to_pylist())
        if not (is_later and batches):
            batches.append([])
        batches[-1].append(message.round or 0)
    return batches


def _turns_at_s(lane: Lane, rounds: list[int]) -> tuple[float, ...]:
    """With no verdict to say, each turn is taken to last as long as its round."""
    if lane.state is None:
        return ()
    stamps = lane.state.stamps
    steps = (int(stamps.tick[stamps.round == number].max(initial=0)) for number in rounds[:-1])
    return tuple(round(each * CONTROL_DT_S, 3) for each in accumulate(steps))


def jobs_of(run: Path, events: Iterable[ev.Event]) -> dict[str, RecordedJob]:
    """By name, oldest first. No folder is read."""
    jobs: dict[str, RecordedJob] = {}
    runs, attempt = Counter[int](), ""
    profile: Profile | None = None
    sources: dict[str, str] = {}
    home = run

    def begin(name: str, kind: str, config: Config, seeds: tuple[int, ...]) -> None:
        recording = Recording(run / kind / name)
        jobs[name] = RecordedJob(name, kind, recording, profile, sources, config, seeds, None)
        jobs[name].home = home

    def end(name: str, seen: Observation | None) -> None:
        jobs[name].observation, jobs[name].is_lost = seen or NOTHING_SEEN, seen is None

    for event in events:
        match event:
            case ev.CampaignStarted() | ev.EditApplied():
                profile, sources = event.profile, event.sources
                home = located(run, [event]).parent if event.type == "campaign_started" else home
            case ev.ExperimentStarted():
                begin(event.experiment_id, EXPERIMENTS, event.config, event.seeds)
            case ev.VerificationStarted():
                runs[event.attempt] += 1
                again = f"_run_{runs[event.attempt]}" if runs[event.attempt] > 1 else ""
                attempt = f"attempt_{event.attempt}{again}"
                begin(attempt, VERIFICATION, jobs[event.experiment_id].config, event.seeds)
            case ev.RigEpisodeStarted():
                begin(event.episode_id, RIG, event.config, (event.seed,))
            case ev.ExperimentCompleted() | ev.ExperimentLost():
                end(event.experiment_id, getattr(event, "observation", None))
            case ev.VerificationCompleted() | ev.VerificationLost():
                end(attempt, getattr(event, "observation", None))
            case ev.RigEpisodeCompleted() | ev.RigEpisodeLost():
                end(event.episode_id, getattr(event, "observation", None))
            case ev.TracesPruned():
                jobs[event.job].prunings.append(event)
    return jobs


def touching(
    job: RecordedJob, episodes: Iterable[Episode] | None, from_s: float = 0, to_s: float = math.inf
) -> Iterator[Gap]:
    """The gaps in those seconds of those episodes. With None, all of them."""
    chosen = None if episodes is None else list(episodes)
    for gap in job.gaps():
        if chosen is None:
            yield gap
        elif gap.kind is GapKind.PRUNED:
            yield from [gap] * any(map(job.is_pruned, chosen))
        elif any(gap.touches(episode, from_s, to_s) for episode in chosen):
            yield gap
