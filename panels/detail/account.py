"""One job in words: why it ran, what came of it, and what was done about that."""

import shlex
from collections.abc import Iterator, Sequence

from rich.text import Text

from engine.core.memory import RECHECK, SKILL
from engine.core.observation import Observation
from engine.core.rig_state import RigEpisode
from engine.core.rig_wording import on_rig
from engine.core.state import EDIT, CampaignState, Experiment, Recovery, Verification
from engine.core.verdicts import Evaluation
from engine.core.wording import attempt_of, fault_text
from panels import diffs, wording
from panels.detail.difference import settings_changed, settings_kept
from panels.detail.jobs import Job
from panels.drawing import ACCENT, BAD, OPERATOR, QUIET, STRONG, WARN, Part, bar, line, mark, table
from panels.hypotheses import standing
from panels.recoveries import before_and_after, in_full
from panels.view import observed

Section = tuple[str, Sequence[Text]]

_BAR = 30
_OWN = (RECHECK, EDIT, SKILL)  # what the loop proposes by itself, beside repeats


def account(state: CampaignState, job: Job, width: int, needle: str = "") -> Iterator[Text]:
    """The filter keeps or drops whole sections."""
    is_first = True
    for title, lines in _sections(state, job, width - 2):
        said = " ".join((title, *(text.plain for text in lines)))
        if lines and needle.casefold() in said.casefold():
            yield from () if is_first else [line()]
            yield line((title, f"bold {ACCENT}"))
            yield from (line("  ") + text for text in lines)
            is_first = False


def _sections(state: CampaignState, job: Job, width: int) -> Iterator[Section]:
    seen = job.observation
    yield "Why it ran", _why(state, job)
    yield "What came of it", _outcome(state, job, width)
    yield _code(state, job, width)
    if isinstance(job, Experiment):
        notes = (note for note in state.notes if note.experiment_id == job.id)
        yield "Notes", [line((f"{note.by}: ", OPERATOR), note.text) for note in notes]
        repairs = [each for each in state.repairs if each.experiment_id == job.id]
        for repair in repairs:
            said = [line(repair.error), line((repair.repair, STRONG)), *before_and_after(repair)]
            yield "Repaired before it ran", said
    recoveries = [text for each in _recoveries(state, job) for text in in_full(state, each, width)]
    yield "What the agent thought had failed, and did about it", recoveries
    if isinstance(job, Experiment):
        told = [line(job.briefing)] if job.briefing and not job.by else []
        yield "What the agent was told beforehand", told
    if seen and not state.profile.is_program:
        yield "Failure classes", _classes(seen, width)
        yield "Guard clamps", _clamps(seen)
    yield _configuration(state, job, width)
    if isinstance(job, Experiment) and job.action and state.profile.runner.command:
        yield "Command", [line(shlex.join(job.action))]


def _why(state: CampaignState, job: Job) -> list[Text]:
    if isinstance(job, Verification):
        profile, risk = state.profile, f"{100 * (1 - job.risk):.4g}% confidence bounds"
        by = "observed values" if profile.is_exact(job.episodes) else f"one-sided {risk}"
        which = attempt_of(job.attempt, profile)
        return [line(f"To verify {wording.attempt(job, profile)} ({which}), judged by {by}.")]
    if isinstance(job, RigEpisode):
        purpose = wording.words(job.purpose)
        return [line(f"A {purpose} episode of {job.candidate_id} {on_rig(job.rig.info)}.")]
    origin = f"{'repeating' if job.repeat else 'from'} {job.parent_id}" if job.parent_id else ""
    author = job.by or ("the loop" if job.repeat or job.trigger in _OWN else "the planner")
    if job.hypothesis.because and not (job.by or job.repeat):
        author = f"the agent ({state.planner})"
    said = ", ".join(filter(None, (f"Proposed by {author}", origin, wording.cause(job))))
    return [line((f"{said}.", OPERATOR if job.by else QUIET)), line(job.hypothesis.text)]


def _outcome(state: CampaignState, job: Job, width: int) -> list[Text]:
    seen, unit = job.observation, state.profile.unit
    lines = _judgement(state, job) if isinstance(job, Experiment) else []
    if seen is None:
        return lines or [
            line(("It never ended.", QUIET) if state.status else ("▶ running", ACCENT))
        ]
    if isinstance(job, Verification):
        lines.append(line(mark(job.passed), f" {wording.verification_outcome(job)}"))
    if isinstance(job, RigEpisode):
        lines.append(line((f"{job.ending}", STRONG), seen.judged_by and f", by {seen.judged_by}"))
        truth = seen.truth and f"the emulator's truth: {seen.truth}"
        lines += [line((said, QUIET)) for said in (seen.grounds, truth) if said]
    lines += [line((said, QUIET)) for said in wording.swapped(seen)]
    if seen.injected:
        lines.append(line((f"Injected {seen.injected}: this is no measurement.", f"bold {WARN}")))
    if seen.fault:
        lines.append(line(fault_text(seen.fault)))
    if not isinstance(job, RigEpisode) and job.evaluation and seen.metrics:
        if isinstance(job, Experiment) and job.repeat:
            lines.append(line(("With any earlier runs of this configuration:", QUIET)))
        lines += _criteria(job.evaluation, isinstance(job, Verification), width)
    judged = () if isinstance(job, RigEpisode) else [c.metric for c in state.profile.goal.criteria]
    if rest := [f"{k} {wording.number(v)}" for k, v in seen.values.items() if k not in judged]:
        lines.append(line((", ".join(rest), QUIET)))
    if seen.saved:
        lines.append(line((f"! {wording.dropped(seen.saved, unit)}", WARN)))
    return lines


def _judgement(state: CampaignState, job: Experiment) -> list[Text]:
    verdict = line(standing(state, job))
    if claim := job.hypothesis.prediction:
        expected = f"{claim.metric} {wording.predicted(claim)}{wording.predicted_range(claim)}"
        verdict += line((": predicted ", QUIET), expected)
        if (got := observed(job, claim.metric)) is not None:
            verdict += line((", got ", QUIET), (wording.number(got), STRONG))
    notes = wording.trade_off(state, job) + wording.surprises(job)
    return [verdict, *(line((f"! {note}", WARN)) for note in notes)]


def _criteria(evaluation: Evaluation, by_bound: bool, width: int) -> list[Text]:
    rows: list[list[Part]] = [
        [
            mark(result.passed),
            result.criterion.metric,
            (wording.value_of(result), STRONG),
            wording.one_sided(result) if by_bound else wording.interval(result),
            f"needs {wording.target(result.criterion)}",
            ("blocks" if result == evaluation.blocking else "", BAD),
        ]
        for result in evaluation.results
    ]
    return table(rows, "<<><<<", 1, (1, width))


def _recoveries(state: CampaignState, job: Job) -> list[Recovery]:
    """An attempt's are filed under its candidate."""
    if isinstance(job, Verification):
        own = [each for each in state.recoveries if each.experiment_id == job.experiment_id]
        return [each for each in own if each.detail.startswith(f"attempt {job.attempt}")]
    return [each for each in state.recoveries if each.experiment_id == job.id]


def _classes(seen: Observation, width: int) -> list[Text]:
    classes = sorted(((n, name) for name, n in seen.failures.items() if n), reverse=True)
    if not classes:
        return []
    rows: list[list[Part]] = [
        [name, (f"{amount:,}", STRONG), (f"{amount / max(seen.episodes, 1):.0%}", QUIET)]
        for amount, name in (*classes, (seen.successes, "success"))
    ]
    lines = table(rows, "<>>")
    room = min(width - lines[0].cell_len - 2, _BAR)
    bars = [bar(amount / max(seen.episodes, 1), room, BAD) for amount, _ in classes]
    bars.append(bar(seen.successes / max(seen.episodes, 1), room))
    return [text + line("  ", *drawn) for text, drawn in zip(lines, bars, strict=True)]


def _clamps(seen: Observation) -> list[Text]:
    rows: list[list[Part]] = [
        [
            (each.reason, WARN),
            each.subject,
            (f"×{each.count:,}", STRONG),
            (wording.asked_and_allowed(each), QUIET),
        ]
        for each in sorted(seen.clamps, key=lambda each: -each.count)
    ]
    return table(rows, "<<><")


def _code(state: CampaignState, job: Job, width: int) -> Section:
    """Against the parent, or against the original where it adds no edit of its own."""
    own = state.experiment(job.experiment_id) if isinstance(job, Verification) else job
    parent = state.experiment(job.parent_id) if isinstance(job, Experiment) else None
    config = own.config if own else {}
    if parent and (edit := diffs.between(state, parent.config, config)):
        return f"Code, against {parent.id}", diffs.drawn(edit, width)
    return "Code, against the original", diffs.drawn(diffs.between(state, {}, config), width)


def _configuration(state: CampaignState, job: Job, width: int) -> Section:
    own = state.experiment(job.experiment_id) if isinstance(job, Verification) else job
    parent = state.experiment(job.parent_id) if isinstance(job, Experiment) else None
    config, before = own.config if own else {}, parent.config if parent else None
    lines = (
        settings_changed(state, before, config, width) + settings_kept(state, before, config)[1:]
    )
    return f"Configuration, against {parent.id}" if parent else "Configuration", lines
