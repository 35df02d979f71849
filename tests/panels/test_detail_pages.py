"""What holds for the Lineage, Trade-off, Experiment and Journal pages alike."""

import json

import pytest
from pydantic import TypeAdapter

from console.tui.journal_page import JournalPage
from engine.core.events import Event
from panels.pages.experiment import ExperimentPage
from panels.pages.lineage import LineagePage
from panels.pages.trade_off import TradeOffPage
from tests.console.still import matches
from tests.panels.one_page import operate
from tests.support.journals import bench, program, seq_of, view_at, write_run

HOSTILE = "[b]\x1b[2J\u202e[/]"
SHOWN = r"[b]\x1b[2J\u202e[/]"


def hostile():
    """With such text for a parameter, a metric, an operator and a failure class."""
    lines = "\n".join(event.model_dump_json() for event in bench())
    for word in ("clearance_m", "success_rate", "ada", "dropped"):
        lines = lines.replace(word, json.dumps(HOSTILE + word)[1:-1].replace("\\n", ""))
    return list(map(TypeAdapter(Event).validate_json, lines.split("\n")))


@pytest.mark.parametrize(
    ("page", "subject"),
    [
        (LineagePage, "exp_06"),
        (TradeOffPage, "exp_06"),
        (ExperimentPage, "exp_03"),
        (JournalPage, ""),
    ],
    ids=["lineage", "trade_off", "experiment", "journal"],
)
def test_page_matches_its_snapshots_and_survives_any_size_time_and_text(
    snapshot, tmp_path, page, subject
):
    view = view_at(bench(), folder=write_run(bench(), tmp_path))
    name = page.TITLE.lower().replace("-", "_")

    async def script(operator):
        assert matches(snapshot, operator.app, name)
        await operator.resize(160, 48)
        assert matches(snapshot, operator.app, name)
        before = await operator.look()
        for size in (1, 1), (7, 6), (160, 48):
            await operator.resize(*size)
        await operator.show(view_at(bench(), 1))
        await operator.press("down", "enter", "c", "c", "u", "u", "l", "plus")
        operator.page.back()
        await operator.show(view_at(bench(), seq_of(bench(), "experiment_started")))
        if page in (LineagePage, JournalPage):  # the keys above leave the others changed
            operator.page.take_focus()
            assert await operator.show(view) == before
        screen = await operator.show(view_at(hostile()))
        assert SHOWN in screen
        assert not {"\x1b", "\u202e"} & set(screen)

    operate(page, view, script, subject)


def test_a_programs_repair_is_shown_with_the_action_before_and_after(snapshot, tmp_path):
    async def script(operator):
        assert matches(snapshot, operator.app, "repair")
        screen = await operator.look()
        assert "was python train.py --hidden-size=256 --learning-rate=0.001" in screen
        assert "now python train.py --hidden-size=256 --lr=0.001" in screen

    view = view_at(program(), folder=write_run(program(), tmp_path))
    operate(ExperimentPage, view, script, "exp_01")
