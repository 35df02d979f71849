"""Made-up campaigns as fixed journals. A script proposes and measures; the engine concludes.

view_at(bench())                    # as it ended
view_at(bench(), seq_of(bench(), "gate_opened"), seat=Seat.REPLAY)
write_run(program(), tmp_path)      # a run folder, with its logs
"""

from functools import cache

from engine.core import events as ev
from engine.core.evaluator import evaluate
from engine.core.live import Live
from engine.core.observation import Repair
from engine.core.timeline import Timeline
from engine.core.verdicts import Status
from engine.journal.store import Journal
from panels.view import View
from tests.support.script import EPOCH, Script, faulted, picked, trained

BENCH = {
    "name": "pick",
    "runner": {"dataflow": "pick.yml"},
    "params": {
        "transit_speed_m_s": {"default": 0.5, "range": [0.2, 1.6]},
        "grasp_depth_m": {"default": 0.01, "range": [0.005, 0.05]},
        "grip_force_n": {"default": 8.0, "range": [2.0, 40.0], "log": True},
        "clearance_m": {"default": 0.18, "range": [0.04, 0.2]},
        "blend": {"default": False},
    },
    "goal": {
        "constraints": ["cycle_time_s <= 4.5", "clamped_rate <= 0.05"],
        "targets": ["success_rate >= 0.95"],
    },
    "budget": {"experiments": 10, "no_progress": 8, "minutes": 15},
    "verify": {"attempts": 3},
}
PROGRAM = {
    "name": "digits",
    "runner": {"command": ["python", "train.py"]},
    "params": {
        "hidden_size": {"default": 256, "range": [8, 512], "log": True},
        "learning_rate": {"default": 0.001, "range": [1e-5, 1.0], "log": True},
        "normalize": {"default": False},
    },
    "goal": {"constraints": ["latency_ms <= 100"], "targets": ["accuracy >= 0.97"]},
    "budget": {"experiments": 8, "no_progress": 6},
    "verify": {"repeats": 1, "deterministic": True},
}


@cache
def bench():
    """Achieved at the second attempt, after a crash, a duplicate, a rejected gate and a note."""
    script = Script(BENCH)
    script.start()
    script.propose()
    script.run(picked(52, 6.4))
    script.propose("exp_01", {"grasp_depth_m": 0.02}, "success_rate", 0.7)
    script.run(picked(93, 6.3))
    script.propose("exp_02", {"transit_speed_m_s": 1.4}, "cycle_time_s", 4.2)
    script.run(picked(71, 3.9, clamped=96))
    script.add(
        ev.NoteAdded(text="The wrist whips at this speed.", experiment_id="exp_03", by="ada")
    )
    script.propose("exp_02", {"grip_force_n": 36.0}, "success_rate", 0.9)
    script.run(faulted("node_crash", "exited with 1: ValueError: no grasp", 128, node="grasp"))
    script.start()
    script.propose("exp_02", {"transit_speed_m_s": 1.4}, "cycle_time_s", 4.3)
    script.block()
    script.propose("exp_02", {"grip_force_n": 16.0, "transit_speed_m_s": 0.8}, "success_rate", 0.9)
    script.run(picked(117, 5.2))
    script.propose("exp_05", {"clearance_m": 0.04}, "cycle_time_s", 4.4)
    script.gate(False, "ada", "too close to the shelf")
    script.block()
    script.add(ev.Paused(by="ada"), after_s=2)
    script.propose("exp_05", {"clearance_m": 0.1}, "cycle_time_s", 4.7, by="ada")
    script.add(ev.Stepped(by="ada"), after_s=3)
    script.run(picked(119, 4.72, clamped=2))
    script.add(ev.ConsoleChanged(change="attached", by="grace"), after_s=5)
    budget = script.profile.budget
    more = budget.model_copy(update={"experiments": 20})
    script.add(ev.BudgetExtended(before=budget, budget=more, by="grace"), after_s=11)
    script.add(ev.Unpaused(by="grace"), after_s=2)
    script.propose("exp_06", {"grasp_depth_m": 0.045}, "success_rate", 0.97)
    script.run(picked(101, 4.8, clamped=2))
    script.propose("exp_06", {"blend": True}, "cycle_time_s", 4.3)
    script.gate(True, "grace")
    script.run(picked(127, 4.28))
    script.verify("exp_08", picked(603, 4.3, clamped=6, episodes=640))
    script.propose("exp_08", {"grasp_depth_m": 0.027}, "success_rate", 0.998)
    script.run(picked(128, 4.33, clamped=1))
    script.verify("exp_09", picked(634, 4.31, clamped=4, episodes=640))
    reason = "exp_09 met every criterion on 640 held-out episodes in simulation"
    return script.end(Status.ACHIEVED, reason)


@cache
def program():
    """Not achieved, after a repaired option, an injected timeout and a failed verification."""
    script = Script(PROGRAM, faults={"exp_03": "experiment_timeout"})
    script.start()
    script.propose()
    repair = Repair(flags={"learning_rate": "--lr"}, said="--learning-rate → --lr")
    error = "unrecognized arguments: --learning-rate=0.001"
    script.run(faulted("schema_error", error, repair=repair))
    failed = script.state.experiments[-1]
    script.propose("exp_01", repeat=True, author="loop")
    script.add(
        ev.ActionRepaired(
            experiment_id="exp_02",
            original_action=failed.action,
            error=error,
            repair=repair.said,
            repaired_action=script.action(failed.config),
        )
    )
    script.run(trained(0.974, 156.9))
    script.propose("exp_02", {"hidden_size": 96}, "latency_ms", 90.0)
    script.run(faulted("experiment_timeout", "injected by --fault", injected="experiment_timeout"))
    script.propose("exp_02", {"hidden_size": 64}, "latency_ms", 77.0)
    script.run(trained(0.9125, 76.1))
    script.propose("exp_02", {"hidden_size": 64}, "latency_ms", 80.0)
    script.block()
    script.propose("exp_04", {"learning_rate": 0.9}, "accuracy", 0.96)
    script.gate(False, "ada", "it diverged at 0.5 last week")
    script.block()
    script.propose("exp_04", {"normalize": True}, "accuracy", 0.96)
    script.run(trained(0.958, 77.4))
    script.add(ev.NoteAdded(text="The test set has more sevens than the training set.", by="ada"))
    script.propose("exp_05", {"hidden_size": 120}, "accuracy", 0.972)
    script.run(trained(0.9712, 97.3))
    script.verify("exp_06", trained(0.9668, 97.9))
    reason = "no verification attempt is left; exp_06, accuracy 0.967, needs >= 0.97"
    return script.end(Status.NOT_ACHIEVED, reason)


@cache
def endless(experiments):
    """The first result of `bench`, varied over and over: ten events for each experiment."""
    start = seq_of(bench(), "proposal_created", 2) - 1
    turn = bench()[start : seq_of(bench(), "standing_updated", 2)]
    turn = [event for event in turn if event.type not in ("failure_detected", "hypothesis_created")]
    events, goal = list(bench()[:start]), bench()[0].profile.goal
    results = [picked(40 + n * 37 % 80, 3.5 + n * 53 % 97 / 25, n % 9) for n in range(97)]
    results = [{"observation": seen, "evaluation": evaluate(goal, seen)} for seen in results]
    for n in range(2, experiments + 1):
        name, last = f"exp_{n:02}", f"exp_{n - 1:02}"
        parent = last if n % 3 else f"exp_{max(n - 7, 1):02}"
        config = turn[0].proposal.config | {"clearance_m": round(0.04 + n / 1e5, 5)}
        changes = {
            "experiment_started": {"parent_id": parent, "config": config},
            "experiment_completed": results[n % 97],
            "recovery_completed": {"experiment_id": last, "result": f"not fixed in {name}"},
            "standing_updated": dict.fromkeys(("leader_id", "best_valid_id"), name),
        }
        for event in turn:
            update = {"seq": len(events) + 1, "time": EPOCH + 10 * n}
            update |= {"experiment_id": name} if hasattr(event, "experiment_id") else {}
            events.append(event.model_copy(update=update | changes.get(event.type, {})))
    return tuple(events)


def seq_of(events, kind, nth=1, **fields):
    """The number of the `nth` event of that type with those fields."""
    alike = (event for event in events if event.type == kind)
    return [e.seq for e in alike if all(getattr(e, k) == v for k, v in fields.items())][nth - 1]


def view_at(events, seq=None, live=None, **more):
    """Just after event `seq`, or the last. The timeline holds them all."""
    timeline, seq = Timeline(events), seq or len(events)
    state = timeline.state_at(seq)
    return View(state, live or Live(), int(state.active_s), timeline=timeline, seq=seq, **more)


def write_run(events, folder):
    """The journal, and each job's episodes and logs. Returns `folder`."""
    journal, _ = Journal.create(folder, events[0], events[0].time)
    for event in events[1:]:
        journal.append(event, event.time)
        if isinstance(event, ev.ExperimentCompleted):
            job = folder / "experiments" / event.experiment_id
        elif isinstance(event, ev.VerificationCompleted):
            job = folder / "verification" / f"attempt_{event.attempt}"
        else:
            continue
        if not event.observation.injected:
            files = _printed if events[0].profile.is_program else _recorded
            for name, lines in files(event.observation).items():
                (job / name).parent.mkdir(parents=True, exist_ok=True)
                (job / name).write_text("".join(f"{line}\n" for line in lines))
    journal.close()
    return folder


def _printed(seen):
    if seen.fault:
        usage = "usage: train.py [--hidden-size N] [--lr LR] [--normalize BOOL]"
        return {"stdout.log": [], "stderr.log": [usage, f"train.py: error: {seen.fault.detail}"]}
    epochs = [f"epoch {n} [train] loss {1 / n:.4f}" for n in range(1, 13)]
    return {"stdout.log": [*epochs, str(seen.values).replace("'", '"')], "stderr.log": []}


def _recorded(seen):
    outcomes = [name for name, amount in seen.failures.items() for _ in range(amount)]
    outcomes += ["success"] * seen.successes
    rows = ["lane,seed,round,row,outcome,duration_s,clamped_steps"]
    for n in range(seen.episodes):
        took = "" if seen.fault else f"{seen.values['cycle_time_s'] + (n % 7 - 3) / 10:.2f}"
        clamped = "" if seen.fault else 4 * (n < seen.values["clamped_rate"] * seen.episodes)
        outcome = outcomes[n * 37 % seen.episodes]
        rows.append(f"{n % 2 + 1},{41000 + n},1,{n // 2},{outcome},{took},{clamped}")
    crash = ["Traceback (most recent call last):", "ValueError: no grasp"] if seen.fault else []
    return {
        "episodes.csv": rows,
        "lane_1/grasp.log": ["planning 64 grasps", *crash],
        "lane_1/sim.log": ["scene built", "round 1: 64 arms"],
    }
