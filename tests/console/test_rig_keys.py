"""Real key presses against a real campaign on a scripted rig."""

import re

import pytest
from textual import events

from console.control.own import OwnDesk
from console.tui import challenge
from console.tui.app import ConsoleApp
from console.work import Work
from engine.core.rig import RigChange, RigInterlock, RigMode
from tests.console.still import until
from tests.panels.terminal import drive, rows, text
from tests.support.rig import ScriptedRig, create, task_profile

ONE_EPISODE = {
    "runner": {"dataflow": "cube.yml", "rig_episodes": 1},
    "params": {"policy": {"default": "a", "choices": ["a"], "node": "policy"}},
}


class Desk:
    def __init__(self, out, script):
        self.rig = ScriptedRig(*script, prompts=True)
        self.campaign = create(out, self.rig, task_profile(**ONE_EPISODE), attended=True)
        self.work = Work(self.campaign.run, self.campaign.stop)
        self.notes = []
        self.rig.subscribe(self.notes.append)
        own = OwnDesk(self.campaign, self.work, "ada", terminal=self._terminal)
        self.app = ConsoleApp(own, operator="ada")

    def _terminal(self):
        return RigInterlock(name="terminal", healthy=True, detail="local", age_s=0)

    @property
    def mode(self):
        return self.rig.live().rig.mode

    def times(self, change):
        return sum(note.change is change for note in self.notes)

    async def sees(self, words):
        await until(lambda: words in text(self.app))

    async def on(self, words, *keys):
        await self.sees(words)
        await self.press(*keys)

    async def letter(self):
        await self.sees("Any other key cancels")
        return re.search(r"Press  (\w)  to", text(self.app))[1]

    def burst(self, keys):
        """With no pause between them, as a terminal sends what is pasted."""
        for key in keys:
            self.app.post_message(events.Key(key, key))

    async def confirm(self, key):
        await self.press(key)
        await self.press(await self.letter())
        await until(lambda: "Any other key" not in text(self.app))

    async def reach_arming(self):
        await self.on("APPROVE?", "a")
        await self.on("SET THE SCENE", "d")
        await self.sees("ARM?")

    async def reach_the_end(self):
        await self.reach_arming()
        await self.confirm("m")
        await self.on("for rig_02", "d")
        await self.sees("ARM?")
        await self.confirm("m")
        await self.on("VERDICT?", "s")
        await self.sees("MOTORS ON")


@pytest.fixture
def play(tmp_path):
    def run(script, *words):
        desk = Desk(tmp_path, words)

        async def start(pilot):
            desk.press = pilot.press
            await script(desk)

        try:
            drive(desk.app, start)
        finally:
            desk.work.interrupt("the test ended")
            desk.work.wait()
        return desk

    return run


def test_a_task_from_its_gate_to_a_released_arm(play):
    async def script(desk):
        await desk.reach_the_end()
        assert "ARMED" in rows(desk.app)[0]
        await desk.press("o")
        await desk.sees("The rig is armed. Park it")
        await desk.press("space")
        await desk.on("LATCHED", "r")
        await desk.on("HOLDING", "q")
        await desk.on("Quit with the arm's motors on?", "n")
        await desk.confirm("m")
        await desk.sees("▷ ARMED")
        await desk.confirm("k")
        await desk.sees("The arm is parked")
        await desk.confirm("o")
        await desk.on("RELEASED", "q")
        assert desk.app.return_code == 0

    desk = play(script)
    assert desk.campaign.state.rig.episodes[-1].observation.judged_by == "ada"
    assert [note.change for note in desk.notes[-2:]] == [RigChange.PARKED, RigChange.RELEASED]


def test_a_park_that_is_given_up_and_a_release_that_leaves_power_on_are_told(play):
    async def script(desk):
        await desk.reach_the_end()
        desk.rig.note(RigChange.DISARMED, "guard", "it could not be parked: a keep-out")
        await desk.sees("could not be parked: a keep-out")
        desk.rig.note(RigChange.RELEASED, "ada")
        await desk.sees("turn them off at the arm")

    play(script)


def test_no_held_key_pasted_text_or_late_reply_arms(play, monkeypatch):
    monkeypatch.setattr(challenge, "LETTERS", "t")  # as if each guess were right

    async def script(desk):
        await desk.reach_arming()
        for typed in ("mt", "m" * 20 + "t", "m12;40R"):
            desk.burst(typed)
            await until(lambda: re.search("Did not arm|Any other key", text(desk.app)))
            await desk.press("y", "d")
            await desk.sees("No episode is waiting")
        for then in ("tt", "the", "y", "0n", "12;40R"):
            await desk.press("m")
            await desk.letter()
            desk.burst(then)
            await until(lambda: "Any other key" not in text(desk.app))
        await desk.press("m")
        await desk.letter()
        desk.app.post_message(events.Paste("t"))
        await desk.sees("Did not arm.")

    assert play(script).times(RigChange.ARMED) == 0


def test_no_key_is_both_a_command_and_a_confirmation():
    bound = {key for binding in ConsoleApp.BINDINGS for key in binding.key.split(",")}
    assert not set(challenge.LETTERS) & (bound | set("yncR"))


@pytest.mark.parametrize("stop", ["space", "ctrl+c", "interlock"])
def test_a_stop_withdraws_the_confirmation(play, stop):
    async def script(desk):
        await desk.reach_arming()
        await desk.press("m")
        letter = await desk.letter()
        desk.rig.trip() if stop == "interlock" else await desk.press(stop)
        await until(lambda: "LATCHED" in rows(desk.app)[0])
        assert "Any other key" not in text(desk.app)
        await desk.press(letter)

    assert play(script).times(RigChange.ARMED) == 0


def test_after_a_trip_no_single_key_moves_the_rig(play):
    async def script(desk):
        await desk.reach_arming()
        await desk.confirm("m")
        await until(lambda: not desk.campaign.state.running and desk.campaign.state.latched)
        await desk.on("Blocks reset: door", "r")
        await desk.sees("Cannot reset: door is tripped.")
        desk.rig.mend()
        await desk.on("To reset: press r", "r")
        await desk.on("p continues", "p")
        await desk.on("SET THE SCENE", "m")
        await desk.on("press d first", "d")
        await desk.on("ARM?", "a", "r", "d", "s", "f", "h", "k", "y", "enter", "p", "p")
        assert desk.mode is RigMode.DISARMED

    assert play(script, "trip").times(RigChange.ARMED) == 1


def test_continuing_with_the_rig_armed_needs_a_confirmation(play):
    async def script(desk):
        await desk.reach_arming()
        await desk.press("space")
        await until(lambda: not desk.campaign.state.running)
        await desk.on("r resets", "r")
        await desk.sees("p continues")
        await desk.confirm("m")
        await desk.on("▷ ARMED", "p")
        await desk.on("armed?", "y")
        assert desk.campaign.state.paused
        await desk.confirm("p")
        await desk.sees("SET THE SCENE")

    play(script)


def test_no_text_field_is_open_while_the_rig_is_armed(play):
    async def script(desk):
        await desk.reach_arming()
        await desk.press("slash", "m")
        await until(lambda: desk.app.main.filter.value == "m")
        await desk.press("enter")
        await desk.confirm("m")
        await desk.on("MOVING", "slash")
        await desk.sees("No text field opens")
        assert not desk.app.main.filter.display
        await desk.press("question_mark", "h")
        await until(lambda: desk.mode is RigMode.DISARMED)

    play(script, "wait")


def test_a_rig_key_that_cannot_act_says_why(play):
    async def script(desk):
        await desk.on("APPROVE?", "m")
        await desk.sees("not connected yet")
        await desk.reach_arming()
        whys = {"h": "not armed", "k": "To park", "o": "already off", "s": "for a verdict"}
        for key, why in whys.items():
            await desk.press(key)
            await desk.sees(why)

    play(script)


def test_the_lease_is_renewed_behind_a_confirmation_and_never_by_a_frozen_console(play):
    async def script(desk):
        await desk.reach_arming()
        await desk.press("m")
        before = desk.rig.renewals
        await until(lambda: desk.rig.renewals > before + 2)
        before = desk.rig.renewals
        desk.work.wait(0.2)  # blocks the event loop
        assert desk.rig.renewals == before

    play(script)


def test_pausing_at_a_prompt_lets_the_rig_be_armed_and_parked_with_no_episode(play):
    async def script(desk):
        await desk.reach_arming()
        await desk.press("p")
        await desk.sees("p continues")
        await desk.confirm("m")
        await desk.sees("▷ ARMED")
        await desk.confirm("k")
        await desk.on("The arm is parked", "p")
        await desk.sees("SET THE SCENE")
        assert not any(episode.began for episode in desk.campaign.state.rig.episodes)

    play(script)
