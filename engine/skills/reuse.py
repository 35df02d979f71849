"""Choose the skill that a campaign starts from."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from engine.core.contract import Goal
from engine.core.events import Reuse
from engine.core.evidence import distance
from engine.core.model import Config, figure
from engine.core.observation import Observation
from engine.skills.card import Card, Conditions, Scope
from engine.skills.standing import Skill, State


class MisfitError(Exception):
    """Says why a profile cannot run a skill."""


class Fitted(NamedTuple):
    config: Config
    left_out: tuple[str, ...] = ()  # the skill's values that the profile has no parameter for


class Choice(NamedTuple):
    reuse: Reuse | None
    passed_over: dict[str, str]  # name -> why


def choose(
    skills: Iterable[Skill],
    scope: Scope,
    conditions: Conditions,
    goal: Goal,
    fit: Callable[[Card], Fitted],
) -> Choice:
    """The best of those that are ready and fit. `fit` raises `MisfitError`."""
    passed_over, offers = {}, []
    for skill in skills:
        if (card := skill.card) and not card.is_for(scope):
            continue
        if card is None or skill.state is not State.READY:
            passed_over[skill.name] = f"{skill.state}: {skill.reason}"
            continue
        try:
            fitted = fit(card)
        except MisfitError as error:
            passed_over[skill.name] = str(error)
            continue
        differing = card.conditions.differences(conditions)
        figures = Observation(episodes=card.episodes, metrics=card.metrics)
        # Figures from other conditions compare poorly, as an easy scene flatters them.
        rank = len(differing), distance(goal.criteria, figures), -card.interval[0], skill.name
        text = _hypothesis(card, skill.card_hash, differing, fitted)
        reuse = Reuse(name=skill.name, card_hash=skill.card_hash, config=fitted.config, text=text)
        offers.append((rank, reuse))
    return Choice(min(offers)[1] if offers else None, passed_over)


def _hypothesis(card: Card, card_hash: str, differing: list[str], fitted: Fitted) -> str:
    where = f", with another {', '.join(differing)}" if differing else ""
    unset = f" This profile cannot set {', '.join(fitted.left_out)}." if fitted.left_out else ""
    return (
        f"Card {card_hash[:12]} of skill {card.name} shows {card.successes} successes in "
        f"{card.episodes} (at least {figure(card.interval[0])}){where}.{unset} Measure its nodes "
        "and parameters here, to see which criterion blocks."
    )
