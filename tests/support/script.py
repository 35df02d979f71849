"""Write a journal by hand, with made-up results, one step of a campaign at a time."""

from engine.core import events as ev
from engine.core.briefing import briefing
from engine.core.contract import GatePoint, Profile
from engine.core.evaluator import certify, evaluate
from engine.core.evidence import digest
from engine.core.fold import fold, fold_on
from engine.core.observation import ClampSummary, Fault, Metric, MetricKind, Observation
from engine.core.verdicts import Hypothesis, Prediction, Proposal
from engine.loop.checks import check
from engine.loop.recovery import RESTARTED, RESTARTS, completed, open_recoveries
from engine.loop.review import review

EPOCH = 1_800_000_000.0


class Script:
    def __init__(self, profile, planner="surrogate", **more):
        self.profile = Profile.model_validate(profile)
        first = ev.CampaignStarted(
            seq=1,
            time=EPOCH,
            profile=self.profile,
            profile_path=f"/lab/{self.profile.name}.toml",
            seed=7,
            planner=planner,
            sources={},
            **more,
        )
        self.events, self.state = [first], fold([first])

    def add(self, *events, after_s=0.0):
        time, done = self.events[-1].time + after_s, len(self.events)
        stamped = [
            event.model_copy(update={"seq": seq, "time": time})
            for seq, event in enumerate(events, done + 1)
        ]
        self.events += stamped
        self.state = fold_on(self.state, stamped)

    def start(self):
        waiting = [r for r in open_recoveries(self.state) if r.failure in RESTARTS]
        self.add(ev.RunnerStarting())
        self.add(ev.RunnerReady(), *(completed(r, RESTARTED) for r in waiting), after_s=4)

    def propose(self, parent_id=None, change=None, metric="", value=0.0, by="", **more):
        parent = self.state.experiment(parent_id)
        config = (parent.config if parent else self.profile.defaults) | (change or {})
        hypothesis = Hypothesis(text="The profile's first guess sets the baseline.")
        if parent:
            hypothesis = expect(parent, change, metric, value) if change else parent.hypothesis
        causes = [recovery.failure for recovery in open_recoveries(self.state)]
        trigger = causes[-1] if causes else "search" if parent else "baseline"
        fields = {"author": "operator", "by": by} if by else {"trigger": trigger} | more
        proposal = Proposal(config=config, parent_id=parent_id, hypothesis=hypothesis, **fields)
        if by:
            self.add(ev.ProposalQueued(proposal=proposal, by=by), after_s=9)
        told = "" if by else briefing(self.state)
        self.add(ev.ProposalCreated(proposal=proposal, briefing=told), after_s=0.2)

    def block(self):
        blocked, limit = check(self.state, self.state.proposal), self.profile.budget.no_progress
        stalled = ev.NoProgress(
            count=self.state.no_progress + 1, limit=limit, reason=blocked.detail
        )
        self.add(blocked, stalled, ev.Replan(reason=blocked.reason))

    def gate(self, approved, by, reason=""):
        state, proposal = self.state, self.state.proposal
        opened = ev.GateOpened(
            gate_id=state.next_gate_id,
            point=GatePoint.EXPERIMENT,
            subject=f"proposal_{state.proposals}",
            question=f"Run {state.next_id}? {proposal.hypothesis.text}",
            config=proposal.config,
        )
        self.add(opened)
        decided = ev.GateDecided(gate_id=opened.gate_id, approved=approved, by=by, reason=reason)
        self.add(decided, after_s=21)

    def action(self, config):
        flags = {name: "--" + name.replace("_", "-") for name in config} | self.state.flags
        options = (f"{flags[name]}={value}" for name, value in config.items())
        return ("python", "train.py", *options) if self.profile.is_program else ()

    def run(self, seen):
        name, proposal = self.state.next_id, self.state.proposal
        self.add(
            ev.HypothesisCreated(experiment_id=name, hypothesis=proposal.hypothesis),
            ev.ExperimentStarted(
                experiment_id=name,
                parent_id=proposal.parent_id,
                config=proposal.config,
                hypothesis=proposal.hypothesis.text,
                repeat=proposal.repeat,
                trigger=proposal.trigger,
                fingerprint=digest(proposal.config),
                action=self.action(proposal.config),
                seeds=tuple(range(self.profile.episodes)),
            ),
        )
        evaluation = None if seen.void else evaluate(self.profile.goal, seen)
        ended = ev.ExperimentCompleted(
            experiment_id=name, metrics=seen.values, observation=seen, evaluation=evaluation
        )
        self.add(ended, after_s=seen.wall_seconds)
        self.add(*review(self.state, 64))

    def verify(self, name, seen):
        which = {"attempt": len(self.state.verifications) + 1, "experiment_id": name}
        seeds, risk = tuple(range(9000, 9000 + seen.episodes)), 0.05 / self.profile.attempts
        self.add(ev.VerificationStarted(**which, episodes=len(seeds), risk=risk, seeds=seeds))
        verdict = certify(self.profile, seen, risk)
        ended = ev.VerificationCompleted(**which, observation=seen, evaluation=verdict)
        self.add(ended, after_s=seen.wall_seconds)
        self.add(*review(self.state, 64))

    def end(self, status, reason):
        self.add(*(completed(r, "the campaign ended first") for r in open_recoveries(self.state)))
        self.add(ev.CampaignTerminated(status=status, reason=reason))
        return tuple(self.events)


def expect(parent, change, metric, value):
    baseline = parent.observation.values[metric]
    low, high = round(value * 0.96, 3), round(value * 1.04, 3)
    high = min(high, 1) if value <= 1 else high
    moves = ", ".join(f"{name} {parent.config[name]}→{new}" for name, new in change.items())
    return Hypothesis(
        text=f"{parent.id} gave {metric} {baseline:.3g}. Changing {moves} should "
        f"{'raise' if value > baseline else 'lower'} it to about {value} ({low}–{high}).",
        prediction=Prediction(metric=metric, baseline=baseline, value=value, low=low, high=high),
        evidence=(parent.id,),
        keep=tuple(each.criterion for each in parent.evaluation.results if each.passed),
    )


def picked(successes, cycle_s, clamped=0, episodes=128):
    failed = episodes - successes
    classes = {"dropped": failed - failed // 3, "collision": failed // 3}
    clamps = tuple(
        ClampSummary(reason=why, subject=on, count=n * clamped, asked=asked, allowed=most, unit=u)
        for why, on, n, asked, most, u in [
            ("joint_speed", "joint4", 3, 2.61, 2.175, "rad/s"),
            ("joint_accel", "joint2", 1, 11.2, 7.5, "rad/s²"),
        ]
        if clamped
    )
    return Observation(
        episodes=episodes,
        metrics={
            "success_rate": Metric(value=successes / episodes, kind=MetricKind.RATE, n=episodes),
            "cycle_time_s": Metric(value=cycle_s, kind=MetricKind.MEAN, n=successes, sd=0.35),
            "clamped_rate": Metric(value=clamped / episodes, kind=MetricKind.RATE, n=episodes),
        },
        failures={name: amount for name, amount in classes.items() if amount},
        clamps=clamps,
        sim_seconds=cycle_s * episodes,
        wall_seconds=episodes / 16,
    )


def trained(accuracy, latency_ms, **more):
    values = {"accuracy": accuracy, "latency_ms": latency_ms}
    metrics = {name: Metric(value=v, kind=MetricKind.MEAN, n=1) for name, v in values.items()}
    return Observation(episodes=1, metrics=metrics, wall_seconds=12.5, **more)


def faulted(kind, detail, episodes=1, injected="", **more):
    return Observation(
        episodes=episodes,
        metrics={},
        failures={kind: episodes},
        fault=Fault(kind=kind, detail=detail, **more),
        injected=injected,
        wall_seconds=0 if injected else 1.5,
    )
