"""The operator talks to the robot: real keys, a real campaign, dora and MuJoCo."""

import csv
import shutil
import tomllib

import pytest
import tomli_w

from console import campaigns
from console.control.own import OwnDesk
from console.rollout import Rollout
from console.tui.app import ConsoleApp
from console.work import Work
from engine.core.errors import BadInputError
from engine.core.talk import NOBODY_ASKS, Reply, Stance
from tests.console.still import type_in, until
from tests.panels.terminal import drive, text
from tests.support.pick import PICK, WORKING


@pytest.fixture
def profile(tmp_path):
    path = shutil.copytree(PICK.parent / "pick-dialogue", tmp_path / "talk") / "profile.toml"
    table = tomllib.loads(path.read_text())
    table["scene"]["person"] = "operator"
    table["runner"]["episodes"] = 3
    table["simulator"] = {"node": "benchside:mujoco"}
    for name, value in WORKING.items():
        table["params"][name]["default"] = value
    path.write_text(tomli_w.dumps(table))
    return path


def create(profile, attended):
    out = profile.parent / "run"
    return campaigns.create(str(profile), None, out, 0, "surrogate", (), (), None, attended)[0]


def test_with_no_console_it_is_refused_and_leaves_no_run(profile):
    with pytest.raises(BadInputError, match="no console here to reply in"):
        create(profile, attended=False)
    with pytest.raises(BadInputError, match="no console here to reply in"):
        Rollout(str(profile), episodes=1, seed=0, settings=[], run=None, check=False, out=None)
    assert not (profile.parent / "run").exists()


def test_the_operators_keys_give_the_verdict_and_their_words_go_to_the_robot(profile):
    campaign = create(profile, attended=True)
    work = Work(campaign.run, campaign.stop)

    async def script(pilot):
        async def sees(*words):
            await until(lambda: all(each in text(pilot.app) for each in words), 120)

        async def give(*keys, then):
            await type_in(pilot, *keys)
            await sees(*then)

        await sees("YOUR TURN", "Which would you like")
        await give("W", "y", then=["last episode: gave up"])
        stale = Reply(cue=campaign.live().talk.cue.id, stance=Stance.LEAVE)
        await give(*"i[b]rice", "enter", then=["Say which carton you want"])
        await give("down", *"ric", "enter", then=['no carton "ric"'])
        await give("e", "enter", then=["You    [b]rice", "bring the rice?", "y agree"])
        assert "moved on" in campaign.act(stale, "bob")
        await give("y", "enter", then=["y satisfied"])
        await give("y", *"no no", "enter", then=["last episode: success"])
        await give(*"itea", "down", *"oats", "enter", then=["bring the tea?", "want the oats"])
        await give(*"iyes", "enter", then=["last episode: unconfirmed"])
        await give("space", then=["HALTED"])
        await until(lambda: not campaign.state.running)
        assert campaign.act(stale, "bob") == NOBODY_ASKS

    try:
        drive(ConsoleApp(OwnDesk(campaign, work, "ada")), script)
    finally:
        work.interrupt("the test ended")
        work.result()
    with (campaign.out / "experiments/exp_01/episodes.csv").open() as file:
        episodes = list(csv.DictReader(file))
    assert [e["outcome"] for e in episodes] == ["gave_up", "success", "unconfirmed"]
    assert episodes[1]["conversation"].splitlines()[1:] == [
        "person: [b]rice",
        "robot: Shall I bring the rice?",
        "person: yes",
        "person: no no",
    ]
    seen = campaign.state.experiments[0].observation
    assert seen.held_s > 0
    assert seen.failures == {"gave_up": 1, "unconfirmed": 1}
