"""What each way in loads, seen from a fresh interpreter."""

import subprocess
import sys

import pytest

HEAVY = {"dora", "genesis", "mujoco", "torch"}


def loaded_by(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(run.stdout.splitlines()[-1].split())


def command(*arguments):
    return f"sys.argv[1:] = {list(arguments)}; import console.cli; console.cli.main()"


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_load_no_engine(option):
    assert not {"numpy", "pydantic", "rich", "textual"} & loaded_by(command(option))


def test_the_headless_commands_load_no_screen():
    code = f"import console.campaigns, console.rollout; {command('validate', 'pick')}"
    assert not ({"textual"} | HEAVY) & loaded_by(code)


def test_the_console_loads_no_runtime_or_simulator():
    code = f"import console.campaigns, console.tui.app; {command('validate', 'pick')}"
    assert not HEAVY & loaded_by(code)


def test_the_statistics_library_waits_until_after_the_first_frame():
    loaded = loaded_by("import console.campaigns, console.tui.app, dataflows.runtime.runner")
    assert not {"scipy.special", "scipy.stats", "scipy.linalg"} & loaded


def test_the_start_screen_and_the_opening_load_no_engine():
    assert not {"numpy", "pydantic"} & loaded_by("import console.start.app")
    assert not {"pydantic", "textual"} & loaded_by("import console.control.opening")
