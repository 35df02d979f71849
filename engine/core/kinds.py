"""Which of a profile's keys belong to which kind of runner."""

from collections.abc import Iterator

from engine.core.contract import SUCCESS_RATE, Profile, RunnerKind
from engine.core.model import Record
from engine.core.problems import Place

_BENCH, _COMMAND, _GRAPH = RunnerKind.BENCH, RunnerKind.COMMAND, RunnerKind.GRAPH
_TASK = RunnerKind.TASK
_SEARCHES = (_BENCH, _COMMAND, _GRAPH)
_NAMES = {
    _BENCH: "a dataflow around Benchside's simulator",
    _COMMAND: "a command",
    _GRAPH: "an existing dora graph",
    _TASK: "a task on a rig",
}
_ONLY: dict[str, dict[str, tuple[RunnerKind, ...]]] = {
    "": {
        **dict.fromkeys(("scene", "guard", "simulator"), (_BENCH,)),
        "nodes": (_BENCH, _TASK),
        "search": _SEARCHES,
        "model": _SEARCHES,
        "code": (_BENCH, _COMMAND),
    },
    "runner": {
        **dict.fromkeys(("args", "cwd"), (_COMMAND,)),
        **dict.fromkeys(
            ("metrics_file", "metrics_pattern", "env", "parallel", "sources"), (_COMMAND, _GRAPH)
        ),
        **dict.fromkeys(("metrics_topic", "until"), (_GRAPH,)),
        **dict.fromkeys(("episodes", "timeout_s"), _SEARCHES),
        **dict.fromkeys(("rig_episodes", "compose"), (_BENCH, _TASK)),
    },
    "code": dict.fromkeys(
        ("disk_mb", "scorer", "labels", "held_out_command", "held_out_inputs", "libraries"),
        (_COMMAND,),
    ),
    "budget": dict.fromkeys(("experiments", "no_progress"), _SEARCHES),
    "gates": {"before": _SEARCHES},
    "verify": {
        **dict.fromkeys(("command", "repeats", "deterministic", "held_out"), (_COMMAND, _GRAPH)),
        "attempts": _SEARCHES,
        "episodes": (_TASK,),
    },
    "params": {
        **dict.fromkeys(("flag", "false_flag"), (_COMMAND,)),
        **dict.fromkeys(("node", "param"), (_BENCH, _GRAPH, _TASK)),
        **dict.fromkeys(("env", "arg"), (_GRAPH,)),
        **dict.fromkeys(("slot", "helps"), (_BENCH, _TASK)),
    },
}


def misplaced_keys(profile: Profile) -> Iterator[tuple[Place, str]]:
    """A key that this kind of runner would ignore is an error, as is one that it needs."""
    spec, verify = profile.runner, profile.verify
    if spec.compose and spec.dataflow:
        yield ("runner",), "has both compose and dataflow; keep one, and see [nodes] slots"
        return
    if not spec.compose and (spec.command is None) == (spec.dataflow is None):
        has = "both command and" if spec.dataflow else "neither command nor"
        yield ("runner",), f'has {has} dataflow; give one, such as command = ["python", "train.py"]'
        return
    tables: dict[Place, Record | None] = {(): profile, ("runner",): spec, ("verify",): verify}
    tables |= {("budget",): profile.budget, ("gates",): profile.gates, ("code",): profile.code}
    tables |= {("params", name): param for name, param in profile.params.items()}
    for place, table in tables.items():
        for key, kinds in _ONLY[str(place[0]) if place else ""].items():
            if table and key in table.model_fields_set and profile.kind not in kinds:
                fits = " or ".join(_NAMES[kind] for kind in kinds)
                why = f"only to {fits}" if kinds != _SEARCHES else "to no [task]"
                yield (*place, key), f"applies {why}; remove it"
    yield from _contradictions(profile)
    yield from _task_problems(profile)
    yield from _search_problems(profile)


def _search_problems(profile: Profile) -> Iterator[tuple[Place, str]]:
    search = profile.search
    if search.rollback and search.selection is None:
        yield ("search", "rollback"), 'needs an incumbent to return to; add selection = "objective"'
    if search.rollback and not profile.goal.targets:
        yield ("search", "rollback"), "watches the goal's targets, and it has none; add one"
    if search.selection and profile.goal.objective is None:
        yield ("search", "selection"), "needs an objective; add maximize or minimize to [goal]"
    if search.selection and profile.runner.parallel > 1:
        yield ("runner", "parallel"), "would change an incumbent twice at once; remove it"


def _task_problems(profile: Profile) -> Iterator[tuple[Place, str]]:
    if (task := profile.task) is None:
        return
    if profile.is_program:
        fix = "give [runner] a dataflow and nothing else, or remove this table"
        yield ("task",), f"needs a graph around a rig, not {_NAMES[profile.kind]}; {fix}"
    if (task.candidates or 1) > profile.rig_episodes:
        fix = "choose fewer, or raise runner.rig_episodes"
        yield ("task", "candidates"), f"is more than the {profile.rig_episodes} episodes; {fix}"
    if profile.goal.objective not in (None, (SUCCESS_RATE, 1)):
        key = "maximize" if profile.goal.maximize else "minimize"
        yield ("goal", key), f"a task ranks by {SUCCESS_RATE}; remove this key"


def _contradictions(profile: Profile) -> Iterator[tuple[Place, str]]:
    spec, verify = profile.runner, profile.verify
    for table, command in (("runner", spec.command), ("verify", verify and verify.command)):
        if command is not None and not (command and command[0]):
            yield (table, "command"), 'is empty; write one, such as ["python", "train.py"]'
    if (code := profile.code) and spec.kind is _COMMAND:
        example = 'such as ["python", "score.py", "{artifacts}"]'
        if not (code.scorer and code.scorer[0]):
            why = "code that may change cannot score itself"
            yield ("code", "scorer"), f"is missing, and {why}; add a command, {example}"
        if code.held_out_command is not None and not (code.held_out_command or ("",))[0]:
            yield ("code", "held_out_command"), "is empty; write one, or remove it"
        if verify is None and (code.held_out_command or code.held_out_inputs):
            yield ("verify",), "is missing, and [code] has keys for it; add it, or remove those"
    if spec.kind is _GRAPH and spec.moves_hardware is None:
        yield ("runner", "moves_hardware"), "is missing; say true or false"
    if spec.moves_hardware and spec.parallel > 1:
        yield ("runner", "parallel"), "would move one rig from several runs at once; remove it"
    if spec.moves_hardware and profile.episodes > 1:
        yield ("runner", "episodes"), "would start several runs on one approval; remove it"
    if verify and verify.deterministic and profile.attempts > 1:
        why = "a deterministic test is scored once, as more tries would tune to it"
        yield ("verify", "attempts"), f"{why}; remove this key"
    if verify and verify.repeats == 1 and not verify.deterministic:
        fix = "use at least 2, or add deterministic = true"
        yield ("verify", "repeats"), f"one run gives no confidence bound; {fix}"
