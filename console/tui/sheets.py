"""What each form asks, and the order that its answers make."""

import math

from console.tui.form import Blank, Sheet
from engine.core.errors import BadInputError
from engine.core.orders import MOST_TEXT, Decide, Extend, Note, Order, Propose
from engine.core.state import Gate
from engine.core.talk import MOST_WORDS, Reply, Stance, Talk
from panels import wording
from panels.agent_wording import NO_SANDBOX
from panels.view import View, headline_metric


def reason(gate: Gate, approved: bool) -> Sheet:
    def order(values: list[str]) -> Order:
        return Decide(gate_id=gate.id, approved=approved, reason=_prose(values[0]))

    title = f"{'Approve' if approved else 'Reject'} {gate.id}"
    title += f", with {NO_SANDBOX}" * (approved and gate.is_bare)
    return Sheet(title, gate.question, [Blank("Reason")], order, wording.decided(gate.id, approved))


def proposal(view: View, selected: str | None) -> Sheet:
    state, profile = view.state, view.state.profile
    parent = state.experiment(selected) or state.experiment(state.leader_id)
    config = profile.defaults | (parent.config if parent else {})
    params = [
        Blank(
            name,
            wording.plain(wording.setting(config[name])),
            param.domain.removeprefix("a number "),
        )
        for name, param in profile.params.items()
        if not param.is_code
    ]

    def order(values: list[str]) -> Order:
        text, *typed = values
        # What is shown is rounded, so a value that was left alone is not sent.
        changed = (f"{p.label}={v}" for p, v in zip(params, typed, strict=True) if v != p.value)
        parent_id = parent.id if parent else None
        return Propose(parent_id=parent_id, settings=tuple(changed), hypothesis=_prose(text))

    title = f"Propose an experiment from {parent.id if parent else 'the defaults'}"
    intro = "Say what you expect, and change the values. It runs next."
    if parent and state.written(parent.config):
        intro += f" It keeps the code of {parent.id}."
    if parent:
        intro += f" A claim of the form {headline_metric(profile.goal)} > N, or < N, is judged."
    return Sheet(title, intro, [Blank("Hypothesis"), *params], order, "The proposal is queued.")


def note(view: View, selected: str | None) -> Sheet:
    def order(values: list[str]) -> Order:
        return Note(text=_prose(values[0]), experiment_id=values[1].strip() or None)

    about = selected if selected and view.state.experiment(selected) else ""
    blanks = [Blank("Note"), Blank("About", about, "an experiment, or empty for the campaign")]
    return Sheet("Add a note", "It goes into the journal.", blanks, order, "The note is added.")


def extension(view: View) -> Sheet:
    state, budget = view.state, view.state.profile.budget
    blanks = [
        Blank("minutes", "", f"{view.active_s // 60} of {budget.minutes:g} spent"),
        Blank("experiments", "", f"{state.spent} of {budget.experiments} spent"),
        Blank("no progress", "", f"{state.no_progress} of {budget.no_progress} in a row"),
    ][: 1 if state.profile.task else None]

    def order(values: list[str]) -> Order:
        minutes, experiments, no_progress = [*values, "", ""][:3]
        return Extend(
            minutes=_amount(minutes, "minutes", float),
            experiments=int(_amount(experiments, "experiments", int)),
            no_progress=int(_amount(no_progress, "no progress", int)),
        )

    return Sheet("Extend the budget", "How much to add:", blanks, order, "The budget is extended.")


def reply(talk: Talk, stance: Stance) -> Sheet:
    """The robot gets the words. The key and the carton's name are for the verdict."""
    cue = talk.cue
    assert cue

    def order(values: list[str]) -> Order:
        text, wanted = (_prose(value, MOST_WORDS) for value in [*values, ""][:2])
        return Reply(cue=cue.id, stance=stance, text=text, wanted=wanted.strip().casefold())

    last = talk.lines[-1].text
    if stance is Stance.SPEAK:
        blanks = [Blank("Say"), Blank("You want", cue.wanted, ", ".join(cue.cartons))]
        return Sheet("Reply; the robot gets only what you say", last, blanks, order, "")
    if cue.is_served:
        blanks = [Blank("Say", "thank you", "it ends the episode")]
        return Sheet("Accept the delivery", last, blanks, order, "Recorded as a success.")
    return Sheet("Agree", last, [Blank("Say", "yes", "or your own words")], order, "")


def _prose(text: str, most: int = MOST_TEXT) -> str:
    if len(text) > most:
        raise BadInputError(f"That is {len(text):,} characters, and {most:,} is the most.")
    return text


def _amount(text: str, label: str, kind: type[int] | type[float]) -> float:
    try:
        amount = kind(text.strip() or "0")
    except ValueError:
        amount = -1
    if not 0 <= amount < math.inf:
        noun = "a whole number" if kind is int else "a number"
        raise BadInputError(f"For {label}, write {noun} that is 0 or more, and not {text!r}.")
    return amount
