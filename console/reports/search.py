"""The sections on how the search went: lineage, hypotheses, recoveries and experiments."""

from collections import Counter
from collections.abc import Iterable

from console import summary
from console.ci import markdown as short
from console.reports.document import Block, listing
from console.reports.plots import family_tree
from engine.core.memory import memory_of
from engine.core.state import CampaignState, Experiment
from panels import wording
from panels.detail.marks import figures
from panels.view import headline_metric, lineage, observed

_EXPORT = "the table of benchside export"


def descent(state: CampaignState) -> list[Block]:
    found = summary.foremost(state, memory_of(state))
    chain = lineage(state, found[1].id) if found else []
    steps = _experiments(state, chain)
    heading = [f"{found[0]}, from its first ancestor:"] if found else []
    return [*heading, *steps, *family_tree(state, chain)]


def experiments(state: CampaignState) -> list[Block]:
    return _experiments(state, [*state.experiments])


def hypotheses(state: CampaignState) -> list[Block]:
    def row(each: Experiment) -> list[str]:
        claim, said = each.hypothesis.prediction, ["", ""]
        if claim:
            expected = f"{claim.metric} {wording.predicted(claim)}{wording.predicted_range(claim)}"
            said = [expected, wording.number(observed(each, claim.metric))]
        fate = wording.words(each.judgement or "not judged")
        fate = "; ".join([fate, *wording.surprises(each)])
        return [_name(state, each), each.hypothesis.text, *said, fate]

    if not state.experiments:
        return []
    fates = counted(each.judgement or "not judged" for each in state.experiments)
    header = ("Experiment", "Hypothesis", "Predicted", "Observed", "Judgement")
    return [
        f"Each was recorded before its experiment ran: {fates}.",
        *listing(header, state.experiments, row, _EXPORT),
    ]


def recoveries(state: CampaignState) -> list[Block]:
    if not state.recoveries:
        return ["None was needed."] if state.experiments else []
    return [
        f"Failures by class: {counted(each.failure for each in state.recoveries)}.",
        *listing(short.RECOVERY, state.recoveries, lambda each: short.recovery_row(state, each)),
        *listing(
            ("Experiment", "Error", "Repair"),
            state.repairs,
            lambda each: (each.experiment_id, each.error, each.repair),
        ),
    ]


def counted(names: Iterable[str]) -> str:
    return ", ".join(f"{n:,} {wording.words(name)}" for name, n in Counter(names).most_common())


def _experiments(state: CampaignState, shown: list[Experiment]) -> list[Block]:
    metric = headline_metric(state.profile.goal)

    def row(each: Experiment) -> list[str]:
        value, seen = figures(each).get(metric), each.observation
        said = [short.outcome(each) if seen else "unfinished"]
        said += [wording.dropped(seen.saved, state.profile.unit)] if seen and seen.saved else []
        said += [wording.words(state.fates[each.id])] if each.id in state.fates else []
        figure = "" if value is None else wording.number(value)
        change = short.change(state, each)
        return [_name(state, each), each.parent_id or "", change, figure, "; ".join(said)]

    return listing(("Experiment", "From", "Change", metric, "Outcome"), shown, row, _EXPORT)


def _name(state: CampaignState, each: Experiment) -> str:
    return short.labelled(state, each.id) + " (superseded)" * each.superseded
