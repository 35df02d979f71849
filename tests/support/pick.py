"""The built-in `pick` profile, copies of it to change, and a look at what it leaves running."""

import json
import os
import shutil
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
import tomli_w
import yaml

import profiles
from engine.core.live import Role

PICK = Path(profiles.__file__).parent / "pick"

PATIENCE_S = 600  # enough for a cold kernel compile and a campaign, on a busy machine

WORKING = {
    "grasp_depth_m": 0.02,
    "opening_margin_m": 0.02,
    "squeeze_m": 0.02,
    "release_height_m": 0.005,
    "transit_speed_m_s": 0.6,
    "approach_speed_m_s": 0.5,
    "joint_accel_rad_s2": 3.0,
    "clearance_m": 0.2,
    "blend": 0.5,
    "grip_wait_s": 0.1,
}
"""Picks reliably, and too slowly for the goal."""

WORKING_ON = {
    "so101": {
        "grasp_depth_m": 0.012,
        "opening_margin_m": 0.012,
        "squeeze_m": 0.005,
        "release_height_m": 0.003,
        "transit_speed_m_s": 0.16,
        "approach_speed_m_s": 0.1,
        "joint_accel_rad_s2": 3.0,
        "clearance_m": 0.06,
        "blend": 0.3,
        "grip_wait_s": 0.3,
    },
    "ur5e": WORKING
    | {"transit_speed_m_s": 0.3, "approach_speed_m_s": 0.3, "joint_accel_rad_s2": 2.0},
}


def copy_pick(folder, profile=lambda table: None, graph=lambda nodes: None, name="pick"):
    """`profile` and `graph` change the parsed files in place; nodes are keyed by id."""
    shutil.copytree(PICK.with_name(name), folder, dirs_exist_ok=True)
    table = tomllib.loads((folder / "profile.toml").read_text())
    nodes = {n["id"]: n for n in yaml.safe_load((folder / f"{name}.yml").read_text())["nodes"]}
    profile(table)
    graph(nodes)
    (folder / "profile.toml").write_text(tomli_w.dumps(table))
    (folder / f"{name}.yml").write_text(yaml.safe_dump({"nodes": list(nodes.values())}))
    return folder / "profile.toml"


def assert_shows_a_pick(scene):
    """The target, and no other carton, stands on the tray's floor."""
    floor = next(box for box in scene.boxes if box.name == "tray floor")
    cartons = [box for box in scene.boxes if box.role is not Role.FIXTURE]
    (picked,) = (
        box
        for box in cartons
        if all(abs(box.centre_m[i] - floor.centre_m[i]) < floor.size_m[i] / 2 for i in (0, 1))
    )
    assert (len(cartons), picked.role) == (5, Role.TARGET)
    assert f"pick the {picked.name} · success" in scene.caption
    assert {capsule.role for capsule in scene.capsules} == {Role.ARM, Role.GRIPPER}


def until(condition, timeout_s=PATIENCE_S):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.01)
    return value


def processes_under(temporary):
    """Whatever was started with this TMPDIR, however far it has strayed from its parent."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            own = Path(process.environ().get("TMPDIR", "/"))
            if own.is_relative_to(temporary) and process.pid != os.getpid():
                found.append(process)
    return found


def running(temporary, word):
    """One of our processes whose command line holds `word`."""
    for process in processes_under(temporary):
        with suppress(psutil.Error):
            if word in process.cmdline():
                return process
    return None


def events(run, kind):
    journal = run / "events.jsonl"
    whole_lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    return [event for event in map(json.loads, whole_lines) if event["type"] == kind]
