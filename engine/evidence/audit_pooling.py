"""What the loop knew of a configuration at each experiment, at a cost that does not grow."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from math import sqrt

from engine.core.evidence import Fingerprint, fingerprint, pooled_with, trials_of
from engine.core.observation import Metric, MetricKind, Observation
from engine.core.state import CampaignState, Experiment

_Spread = dict[str, tuple[Fraction, int]]  # metric -> its sum of squares, and degrees of freedom


class Pooling:
    """`pooled_with` reads every experiment. This hands it only those that bear on the answer."""

    def __init__(self, state: CampaignState) -> None:
        self._blank = CampaignState(state.profile, state.seed, state.planner)
        self._runs: dict[Fingerprint, dict[str, Experiment]] = defaultdict(dict)
        self._spreads: dict[Fingerprint, _Spread] = {}
        self._squares: dict[str, Fraction] = defaultdict(Fraction)
        self._freedom = Counter[str]()
        for experiment in state.current:
            self.note(experiment)

    def note(self, experiment: Experiment) -> None:
        """As it starts, and again as it ends."""
        key = fingerprint(experiment.config)
        runs = self._runs[key]
        runs[experiment.id] = experiment
        if self._blank.profile.episodes == 1 and any(run.repeat for run in runs.values()):
            self._add(self._spreads.get(key, {}), -1)
            self._spreads[key] = {
                name: (metric.freedom * Fraction(metric.sd**2), metric.freedom)
                for trial in trials_of(replace(self._blank, experiments=tuple(runs.values())))
                for name, metric in trial.observation.metrics.items()
                if metric.freedom and not trial.observation.injected
            }
            self._add(self._spreads[key], 1)

    def pooled(self, ended: Experiment) -> Observation:
        key = fingerprint(ended.config)
        own, lent = self._spreads.get(key, {}), {}
        for name in self._freedom:
            squares, freedom = own.get(name, (0, 0))
            if dof := self._freedom[name] - freedom:
                sd = sqrt((self._squares[name] - squares) / dof)
                lent[name] = Metric(value=0, kind=MetricKind.MEAN, n=1, sd=sd, dof=dof)
        runs = tuple(self._runs[key].values())
        if lent:  # one stand-in has the noise of all other repeats
            noise = Observation(episodes=1, metrics=lent)
            runs += (Experiment("", None, {"": ""}, ended.hypothesis, True, noise),)
        return pooled_with(replace(self._blank, experiments=runs), ended)

    def _add(self, spread: _Spread, sign: int) -> None:
        for name, (squares, freedom) in spread.items():
            self._squares[name] += sign * squares
            self._freedom[name] += sign * freedom
