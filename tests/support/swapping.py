"""`pick` on MuJoCo with slots, and nodes of a user's that fail in chosen ways."""

import sys
from pathlib import Path

import tomli_w

from tests.support.pick import copy_pick

FLAWS = ("sound", "unimportable", "absent", "mute", "rubbish", "shortlived", "lopsided")
_NODE = Path(__file__).with_name("flawed.py")


def write_node(folder, name, flaw, provides, inputs, output):
    manifest = {
        "format": 1,
        "name": name,
        "provides": provides,
        "run": {"script": _NODE.name, "interpreter": sys.executable, "args": [flaw, output]},
        "inputs": {each: each for each in inputs},
        "outputs": {output: output},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NODE.name).write_text(_NODE.read_text())
    (folder / f"{name}.node.toml").write_text(tomli_w.dumps(manifest))


def slotted_pick(folder, change=lambda profile: None):
    """The slot `sieve` takes a filter on the plan, named for its flaw."""

    def with_slots(profile):
        profile.pop("nodes", None)
        profile["simulator"] = {"node": "benchside:mujoco", "processes": 2, "batch": 2}
        profile["scene"]["episode_s"] = 8
        grasps = {"default": "top-grasp", "choices": ["top-grasp", "end-grasp"]}
        profile["params"]["grasp"] = {"slot": "grasp", **grasps}
        sieves = {"default": "none", "choices": ["none", *FLAWS]}
        profile["params"]["sieve"] = {"slot": "grasp/plan", **sieves}
        change(profile)

    for flaw in FLAWS:
        write_node(folder / "nodes", flaw, flaw, "filter", ["plan"], "plan")
    return copy_pick(folder, with_slots)
