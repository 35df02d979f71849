"""Whole campaigns through the real command, dora and Genesis."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.pick import PATIENCE_S, copy_pick, events, running, until

CHECKOUT = Path(__file__).parents[2]


def install_wheel(folder):
    """Into a new environment that borrows this one's libraries, but not the checkout."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, CHECKOUT]
    subprocess.run([*pip, *build], check=True)
    venv.create(folder / "env")
    install = ["--python", folder / "env/bin/python", "install", "--no-deps", *folder.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    (site,) = folder.glob("env/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "env/bin/benchside"


def test_an_installed_wheel_verifies_pick_beside_another_campaign(shell, tmp_path):
    shell.command = install_wheel(tmp_path)
    for name in ("console", "engine", "dataflows"):  # a lab's own files must shadow nothing
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    shell.env["PYTHONPATH"] = str(tmp_path)

    def brief(profile):
        profile["budget"]["experiments"] = 3
        profile["simulator"] = {"processes": 1}

    main = shell.start("run", "pick", "--no-tui", "--seed", 1, "--out", "main")
    other = shell.start("run", copy_pick(tmp_path / "brief", brief), "--seed", 1, "--json")
    assert json.loads(other.communicate(timeout=PATIENCE_S)[0])["status"] == "not_achieved"
    log = main.communicate(timeout=PATIENCE_S)[0]
    assert (main.returncode, other.returncode) == (0, 1), log
    shell.assert_nothing_is_left()

    run, (other_run,) = tmp_path / "main", (tmp_path / "runs").iterdir()
    result = json.loads((run / "result.json").read_text())
    assert result["status"] == "achieved"
    assert "ACHIEVED" in log
    assert events(run, "campaign_started")[0]["profile_path"].startswith(str(tmp_path))
    seen, seen_by_other = (
        [e["observation"]["metrics"] for e in events(folder, "experiment_completed")]
        for folder in (run, other_run)
    )
    assert seen[0]["success_rate"]["value"] < 0.95 and seen[0]["cycle_time_s"]["value"] > 4.5
    # On one simulator or two, alone or side by side. One takes two stages, and pooling rounds.
    assert seen[0] == {name: pytest.approx(m, rel=1e-12) for name, m in seen_by_other[0].items()}

    check = shell.start("rollout", "pick", "--episodes", 1024, "--run", run, "--check", "--json")
    score = json.loads(check.communicate(timeout=PATIENCE_S)[0])
    # Which candidate wins follows from secret seeds, and one near a limit may not clear it twice.
    assert (check.returncode, score["episodes"]) == (0 if score["goal_holds"] else 1, 1024)
    assert score["metrics"]["success_rate"] > 0.93 and score["metrics"]["cycle_time_s"] < 4.55
    assert score["config"] == result["best_valid"]["config"]


def test_a_campaign_recovers_from_a_killed_node(shell, tmp_path):
    def brief(profile):
        profile["runner"]["episodes"] = 256
        profile["simulator"] = {"processes": 2}
        profile["budget"]["experiments"] = 2

    campaign = shell.start("run", copy_pick(tmp_path / "brief", brief), "--out", "run")
    until(lambda: len(events(tmp_path / "run", "experiment_started")) == 1)
    running(shell.temporary, "dataflows.nodes.trajectory").kill()
    log = campaign.communicate(timeout=PATIENCE_S)[0]
    assert campaign.returncode == 1
    assert "trajectory was ended by signal 9" in log
    ended = events(tmp_path / "run", "experiment_completed")
    crashed, after, _ = (e["observation"] for e in ended)  # the crash costs no budget
    assert (crashed["episodes"], crashed["fault"]["kind"]) == (128, "node_crash")  # its first stage
    assert (after["episodes"], after["fault"]) == (256, None)
    shell.assert_nothing_is_left()
