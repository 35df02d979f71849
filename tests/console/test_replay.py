"""`benchside replay`: its desk, and its log without a terminal."""

from typing import get_args

import pytest

from console import summary
from console.replaying import ReplayDesk, replay_run
from console.story import tell
from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.live import Live
from engine.core.orders import Order
from engine.core.timeline import Timeline
from engine.journal.store import Journal
from panels.view import Seat
from tests.console.start.lab import record, until, waiting
from tests.support import campaigns, journals


def test_it_opens_at_the_end_and_goes_to_the_nearest_event(tmp_path):
    events = journals.bench()
    desk = ReplayDesk(Timeline(events), tmp_path)
    assert (desk.view().seat, desk.view().state) == (Seat.REPLAY, fold(events))
    for asked, got in ((40, 40), (-3, 1), (10**9, len(events))):
        desk.seek(asked)
        assert (desk.view().seq, desk.view().state) == (got, fold(events[:got]))


def test_it_shows_only_what_the_journal_held_at_that_point(tmp_path):
    events = [*until(journals.bench(), "experiment_completed", 3), ev.StopLatched(by="ada")]
    desk = ReplayDesk(Timeline(events), tmp_path)
    live = desk.view().live
    assert live == Live(clamps=events[-2].observation.clamps, interlocks=live.interlocks)
    assert live.clamps
    assert [each.healthy for each in live.interlocks] == [False]
    desk.seek(len(events) - 2)
    assert (desk.view().live.clamps, desk.view().live.interlocks[0].healthy) == ((), True)


def test_every_order_is_refused_with_a_sentence(tmp_path):
    desk = ReplayDesk(Timeline(journals.bench()), tmp_path)
    assert all("replay" in desk.act(order.model_construct()) for order in get_args(Order))


def test_the_log_is_the_one_that_the_run_printed(tmp_path, capfd):
    campaign = campaigns.create(tmp_path, planner="random", budget={"experiments": 3})
    log = summary.opening(campaign.state, tmp_path)
    campaign.subscribe(lambda event, state: log.extend(tell(event, state)))
    status = campaign.run().status
    replay_run(tmp_path, no_tui=False)
    closing = summary.closing(campaign.state, status, tmp_path)
    assert capfd.readouterr().out.splitlines() == [*log, "", *closing]


def test_a_run_that_is_being_written_is_told_so_far_and_left_alone(tmp_path, capfd):
    journal, _ = Journal.reopen(record(tmp_path, waiting(), ev.CampaignResumed()))
    with (tmp_path / "events.jsonl").open("ab") as file:
        file.write(b'{"seq":')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    replay_run(tmp_path, no_tui=True)
    journal.close()
    told = capfd.readouterr().out
    assert told.index("WAITING: ") < told.index("Resuming after exp_05") < told.index("UNFINISHED")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="give the folder of a run"):
        replay_run(tmp_path, no_tui=True)
