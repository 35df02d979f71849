"""`pick` on MuJoCo with slots, and nodes of a user's that fail in chosen ways."""

import shlex
import sys
from pathlib import Path

import tomli_w

from tests.support.pick import copy_pick

FLAWS = ("sound", "unimportable", "absent", "mute", "shortlived", "lopsided")
_NODE = Path(__file__).with_name("flawed.py")


def write_filter(folder, flaw, schema):
    manifest = {
        "format": 1,
        "name": flaw,
        "provides": "filter",
        "run": {"script": _NODE.name, "interpreter": "./python", "args": [flaw, schema]},
        "inputs": {schema: schema},
        "outputs": {schema: schema},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "python").chmod(0o755)
    (folder / _NODE.name).write_text(_NODE.read_text())
    (folder / f"{flaw}.node.toml").write_text(tomli_w.dumps(manifest))


def slotted_pick(folder, change=lambda profile: None):
    """The slot `sieve` takes a filter on the plan, named for its flaw."""

    def with_slots(profile):
        profile.pop("nodes", None)
        profile["simulator"] = {"node": "benchside:mujoco", "processes": 2, "batch": 2}
        profile["simulator"]["silence_s"] = 3
        profile["scene"]["episode_s"] = 8
        grasps = {"default": "top-grasp", "choices": ["top-grasp", "end-grasp"]}
        profile["params"]["grasp"] = {"slot": "grasp", **grasps}
        sieves = {"default": "none", "choices": ["none", *FLAWS]}
        profile["params"]["sieve"] = {"slot": "grasp/plan", **sieves}
        change(profile)

    for flaw in FLAWS:
        write_filter(folder / "nodes", flaw, "plan")
    return copy_pick(folder, with_slots)
