import subprocess
import sys
import venv

import pytest

SCRIPTS = {
    "sound": ("import dora\ntry:\n    import absent\nexcept ImportError:\n    pass", None),
    "pathed": ("import sys\nsys.path.append('lib')\nimport absent", None),
    "lacking": (
        "import dora\nif __name__ == '__main__':\n    import absent.part",
        "missing_package",
    ),
    "indirect": ("import dora, lacking_helper", "missing_package"),
    "broken": ("import dora\n\nreturn", "bad_script"),
    "relative": ("import dora\nfrom . import sound", "bad_script"),
    "idle": ("import numpy\nopen('ran', 'w')", "bad_script"),
}


def test_scripts_are_compiled_and_their_imports_found_without_running_them(lab):
    (lab.folder / "lacking_helper.py").write_text("import absent")
    for name, (code, _) in SCRIPTS.items():
        lab.add(name, {}, code=code)
    problems = {problem.node: problem for problem in lab.problems()}
    assert {n: p.code for n, p in problems.items()} == {n: c for n, (_, c) in SCRIPTS.items() if c}
    assert problems["broken"].message.endswith("broken.py, line 3)")
    assert not (lab.folder / "ran").exists()


def test_packages_are_sought_in_the_nodes_own_python_and_again_only_after_a_change(
    lab, monkeypatch
):
    venv.create(lab.folder / "venv", symlinks=True)
    lab.add("own", {}).update(path="venv/bin/python", args="-u own.py")
    assert lab.found() == [("missing_package", "own")]
    (next(lab.folder.glob("venv/lib/*/site-packages")) / "dora").mkdir()
    assert lab.found() == []
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "run")
        assert lab.found() == []
    (lab.folder / "own.py").write_text("import dora (")
    assert lab.found() == [("bad_script", "own")]


def test_what_a_manifest_needs_must_be_installed(lab):
    needs = {"packages": ["numpy", "absent"], "models": ["weights.pt"], "files": ["table.csv"]}
    needs["programs"] = {"sh": "apt-get install dash", "absent": "apt-get install absent"}
    lab.add("own", {}, provides="log", needs=needs)
    codes = {"missing_package", "missing_model", "missing_script", "missing_program"}
    assert sorted(lab.found()) == [(code, "own") for code in sorted(codes)]


def test_a_file_that_hides_a_module_of_doras_is_named(lab):
    lab.add("queue", {})
    assert [problem.message for problem in lab.problems()] == ["queue.py hides the module queue"]


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"path": "absent.py"}, "missing_script"),
        ({"path": "x" * 5000}, "missing_script"),
        ({"path": "python3", "args": "absent.py"}, "missing_script"),
        ({"path": "python3"}, "missing_script"),
        ({"path": "sh", "args": "absent.sh"}, "missing_script"),
        ({"path": "python3", "args": "--nonsense own.py"}, "bad_interpreter"),
        ({"env": {"PATH": "/nowhere"}}, "bad_interpreter"),
        ({"env": {"DORA_NODE_CONFIG": ""}}, "unsupported_key"),
        ({"env": {"É": 1}}, "bad_value"),
        ({"args": "'unclosed"}, "bad_value"),
        ({"args": "\0"}, "bad_value"),
    ],
)
def test_a_command_that_cannot_start_is_refused(lab, keys, code):
    lab.add("own", {}).update(keys)
    assert lab.found() == [(code, "own")]


@pytest.mark.parametrize(
    ("line", "mode", "codes"),
    [
        (f"#!{sys.executable}", 0o755, []),
        (f"#!{sys.executable}", 0o644, ["not_executable"]),
        ("#!/usr/bin/env python3\r", 0o755, ["bad_interpreter"]),
        ("#!/usr/bin/env python3\nimport absent", 0o755, ["missing_package"]),
        ("", 0o755, ["bad_interpreter"]),
    ],
)
def test_a_program_needs_its_mode_and_its_first_line(lab, line, mode, codes):
    (program := lab.folder / "program").write_text(f"{line}\nimport dora")
    program.chmod(mode)
    lab.add("own", {})["path"] = "program"
    assert lab.found() == [(code, "own") for code in codes]
