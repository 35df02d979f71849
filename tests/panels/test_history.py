"""The overview's panels, and the Journal page, on a long campaign."""

from dataclasses import replace

from console.captions import caption
from console.story import tell
from console.tui.journal_page import JournalPage
from engine.core import events as ev
from panels.hypotheses import HypothesesPanel
from panels.memory import MemoryPanel
from tests.console.still import until
from tests.panels.one_page import operate
from tests.panels.terminal import drive, text
from tests.panels.test_panels import OnePanel
from tests.support.journals import bench, endless, seq_of, view_at


def test_a_panel_draws_further_back_only_as_it_is_scrolled_and_says_where_the_rest_is():
    app = OnePanel(HypothesesPanel, view_at(endless(1500)))

    async def script(pilot):
        assert "exp_1500" in text(app)
        assert app.panel.virtual_size.height < 60
        app.panel.action_scroll_end()
        await until(lambda: "These are of the newest 100." in text(app))
        assert "exp_1401" in text(app)

    drive(app, script)


def test_memory_of_many_experiments_arrives_after_the_first_frame():
    app = OnePanel(MemoryPanel, view_at(endless(1500)))
    drive(app, lambda _: until(lambda: "1,500 tested" in text(app)))


def test_the_journal_stops_at_the_view_filters_every_event_and_opens_one():
    seq = seq_of(bench(), "budget_extended")
    view = view_at(bench(), seq)

    async def script(operator):
        assert "grace     extended the budget: experiments 10→20" in operator.cursor
        assert "Why it stopped" not in await operator.look()
        screen = await operator.press("u", "home")
        assert "1 of 7" in screen
        assert "ada       noted on exp_03: The wrist whips" in operator.cursor
        assert "time: 2027-01-15 08:00:28 UTC" in await operator.press("enter")
        assert operator.page.back()
        assert not operator.page.back()
        assert operator.app.heard == ["exp_03"]
        earlier = replace(view, seq=9, state=view.timeline.state_at(9))
        assert "No operator has intervened." in await operator.show(earlier)
        await operator.press("u")
        await operator.show(view_at(endless(1500)), "exp_77 started")
        await until(lambda: "1 of 1 found " in text(operator.app))
        assert "exp_77 started from exp_76" in operator.cursor

    operate(JournalPage, view, script)


def test_the_log_tells_what_operators_did_and_what_became_of_an_edit():
    timeline = view_at(bench()).timeline
    log = "\n".join(said for e in bench() for said in tell(e, timeline.state_at(e.seq)))
    for said in (
        "ada noted on exp_03: The wrist whips at this speed.",
        "ada proposed an experiment from exp_05: exp_05 gave",
        "ada let one more piece of work start",
        "from exp_05, proposed by ada",
        "grace attached a console",
        "grace extended the budget: experiments 10→20",
    ):
        assert said in log
    refused = ev.EditRefused(subject="", problem="the goal changed\nstart a new campaign")
    assert caption(refused) == "Edit on disk refused: the goal changed; start a new campaign"
    assert caption(refused) in tell(refused, timeline.state)
    assert tell(ev.StopRequested(by="ada"), timeline.state) == ["ada asked the campaign to stop"]
