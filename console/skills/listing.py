"""The `skills list`, `show` and `remove` commands."""

from console.nodes.listing import table
from console.output import STDOUT, log_output
from console.skills import sheet
from console.skills.sheet import Shown
from dataflows.graph.cards import Skills
from engine.core.model import Record
from engine.skills.library import Library
from engine.skills.standing import Skill

_HEADING = ("NAME", "STATE", "TASK", "ROBOT", "PERCEPTION", "SUCCESS", "NODES")


class Listing(Record):
    """The `--json` document of `list`."""

    folder: str
    skills: tuple[Shown, ...]


class Removed(Record):
    removed: str


def shown(skill: Skill) -> Shown:
    library, card = Library(), skill.card
    attempts = library.attempts(card.code_hash) if card else []
    return Shown(**dict(skill), attempts=tuple(attempts), uses=tuple(library.uses(skill.name)))


def list_skills(as_json: bool) -> None:
    skills, folder = Skills().all(), Library().folder
    if as_json:
        STDOUT.document(Listing(folder=str(folder), skills=tuple(map(shown, skills))))
    elif skills:
        notes = [sheet.state(skill) for skill in skills if skill.reason]
        STDOUT.say(*table([_HEADING, *map(_row, skills)]), *[""] * bool(notes), *notes)
    else:
        STDOUT.say(f"There are no skills in {folder}. Add one with `benchside skills register`.")


def show_skill(name: str, as_json: bool) -> None:
    skill = shown(Skills().named(name))
    if as_json:
        STDOUT.document(skill)
    else:
        steps = sheet.next_steps(skill)
        STDOUT.say(*sheet.sheet(skill), *[""] * bool(steps), *steps)


def remove_skill(name: str, as_json: bool) -> None:
    Library().remove(name)
    log_output(as_json).say(f"Removed {name}.")
    if as_json:
        STDOUT.document(Removed(removed=name))


def _row(skill: Skill) -> tuple[str, ...]:
    if (card := skill.card) is None:
        return skill.name, skill.state
    success = f"{card.successes}/{card.episodes}" if skill.state.is_current else "–"
    nodes = ", ".join(node.name for node in card.nodes)
    return skill.name, skill.state, card.task, card.robot, card.perception, success, nodes
