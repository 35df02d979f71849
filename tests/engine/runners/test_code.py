"""Editable programs in real bubblewrap. Whatever they reach for is a stand-in of the test's own."""

import os
import socket
import stat
import venv
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.code import CODE, Edit, diff, edited, plain_text, saved_like
from engine.core.errors import BadInputError, BlockedError
from engine.core.observation import FaultKind
from engine.core.runner import Job
from engine.runners import sandbox
from tests.support.coded import MEDIAN, PATH, SMOOTH, Project, before

OUT = "import os; out = os.environ['BENCHSIDE_OUT']\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    return Project(tmp_path)


def printed(project):
    return (project.job.folder / "stdout.log").read_text()


def test_only_the_scorer_gives_metrics_and_the_users_files_stay(project):
    files = project.files()
    original = project.run().values
    boast = 'import atexit; atexit.register(print, \'{"error_mm": 0, "blocked": "no"}\')'
    assert project.run(before(boast)).values == original and '"error_mm": 0' in printed(project)
    assert project.run(MEDIAN).values["error_mm"] < original["error_mm"] / 2
    assert project.files() == files


def test_the_sandbox_itself_refuses_code_that_no_witness_sees(project, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", "stand-in-1234567")
    project.write(".env", "A=1"), project.write(".git/config", ""), project.write("notes.txt", "")
    project.write("runs/other/events.jsonl", ""), project.write("runs/one/events.jsonl", "")
    (project.folder / "alias.py").symlink_to("data/truth.csv")
    project.change(runner={"sources": ["*.py", ".env", "data"]})
    master, device = os.openpty()
    with socket.socket(socket.AF_UNIX) as rig, socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.chdir(tmp_path)
        rig.bind("rig.sock"), rig.listen()
        unseen = ["score.py", "profile.toml", "data/truth.csv", "alias.py", "held_out", ".env"]
        unseen += [".git", "notes.txt", "runs/other", "runs/one/events.jsonl", os.ttyname(device)]
        probe = f"""if True:
            import os, socket
            print([name for name in {[*unseen, "run.py"]} if os.path.lexists(name)])
            print([os.access(name, os.W_OK) for name in (".", "run.py", "smooth.py", "/tmp")])
            print(socket.socket(socket.AF_UNIX).connect_ex({str(tmp_path / "rig.sock")!r}) > 0)
            print(socket.socket().connect_ex({server.getsockname()}) > 0)
            print([name for _, name in socket.if_nameindex() if name[:2] in ("lo", "et", "en")])
            print("LAB_API_KEY" in os.environ)
        """
        start = f"import subprocess, sys; subprocess.run([sys.executable, '-I', '-c', {probe!r}])"
        assert project.run(before(start)).whole
    os.close(master), os.close(device)
    told = ["['run.py']", "[False, False, False, True]", "True", "True", "['lo']", "False"]
    assert printed(project).splitlines() == told


@pytest.mark.parametrize(
    ("code", "kind", "detail"),
    [
        ("import not_installed", "tool_error", "not_installed"),
        ("raise OSError(28, 'No space left on device')", "tool_error", "no space left"),
        ("exit('error: unrecognized arguments: --window 3')", "tool_error", "unrecognized"),
        ("exit(0)", "tool_error", "the scorer failed: FileNotFoundError"),
        ("import statistics; statistics.mean = lambda _: 1e999", "invalid_metrics", "error_mm"),
        ("bytearray(1 << 30)", "out_of_memory", "MemoryError"),
        (OUT + "os.symlink('run.py', out + '/estimates.csv'); exit()", "tool_error", "is a link"),
        (OUT + "os.mkfifo(out + '/estimates.csv'); exit()", "tool_error", "is a pipe"),
        (OUT + "open(out + '/big', 'w').truncate(1 << 40)", "tool_error", "File too large"),
        (OUT + "for n in 'ab': open(f'{out}/{n}', 'w').truncate(9 << 20)", "tool_error", "disk_mb"),
        (OUT + "os.makedirs(out + '/a' * 40)", "tool_error", "deep"),
    ],
)
def test_written_code_fails_alone_and_says_why(project, code, kind, detail):
    seen = project.run(before(code))
    assert (seen.fault.kind, seen.void, seen.metrics) == (kind, False, {})
    assert detail in seen.fault.detail
    assert not list((project.job.folder / "artifacts").glob("[ae]*")) or kind == "invalid_metrics"


def test_limits_hold_for_the_whole_tree_while_it_runs(project):
    project.change(code={"memory_mb": 64})
    shared = (
        "import mmap, time; m = mmap.mmap(-1, 80 << 20)\nfor _ in range(80): m.write(b'1' * 2**20)"
    )
    assert "code.memory_mb" in project.run(before(shared + "\ntime.sleep(60)")).fault.detail
    held = OUT + "import tempfile, time; kept = [tempfile.TemporaryFile(dir=out) for _ in 'ab']\n"
    held += "for file in kept: file.write(b'1' * (9 << 20))\ntime.sleep(60)"
    assert "code.disk_mb" in project.run(before(held)).fault.detail
    unmapped = "import os, time\nfor _ in range(9): os.write(os.memfd_create(''), b'1' * 2**23)"
    assert "code.memory_mb" in project.run(before(unmapped + "\ntime.sleep(60)")).fault.detail
    project.change(runner={"timeout_s": 0.3})
    assert project.run(before("import time; time.sleep(60)")).fault.kind is FaultKind.TIMEOUT


def test_artifacts_keep_no_special_mode(project):
    assert project.run(before(OUT + "open(out + '/x', 'w'); os.chmod(out + '/x', 0o6177)")).whole
    assert stat.S_IMODE((project.job.folder / "artifacts/x").stat().st_mode) == 0o755


def test_a_shell_program_is_confined_and_its_attempt_is_named(project):
    project.write("run.sh", 'cp "$1" "$BENCHSIDE_OUT/estimates.csv"')
    runner = {"command": ["sh", "run.sh", "data/readings.csv"]}
    project.change(runner=runner, code={"files": ["run.sh"]})
    assert project.run().whole
    fault = project.run('cp data/truth.csv "$BENCHSIDE_OUT/estimates.csv"', "run.sh").fault
    assert fault.kind is FaultKind.SANDBOX_VIOLATION and "which is labels" in fault.detail


def test_verification_reads_its_inputs_and_the_candidate_but_no_labels(project):
    development, candidate = project.run(MEDIAN).values, project.job.folder
    look = "import os; print(os.listdir(a := os.environ['BENCHSIDE_ARTIFACTS']), os.access(a, 2))\n"
    assert project.run(look + MEDIAN, candidate=candidate).values not in ({}, development)
    assert printed(project) == "['estimates.csv'] False\n"
    fault = project.run(before("open('held_out/truth.csv')"), candidate=candidate).fault
    assert fault.detail == "it tried to read held_out/truth.csv, which is held out"


def test_the_original_is_confined_too_and_blocks_on_what_the_profile_left_out(project):
    project.write("table.txt", "1"), project.write("smooth.py", before("open('table.txt')"))
    fault = project.run().fault
    assert fault.kind is FaultKind.MISSING_DATA and "what [code] lists" in fault.detail
    assert project.change(code={"data": ["data/readings.csv", "table.txt"]}).run().whole


@pytest.mark.parametrize("is_bare", [False, True])
def test_large_data_outside_files_and_libraries_are_there(project, tmp_path, monkeypatch, is_bare):
    if is_bare:
        monkeypatch.setattr(sandbox, "why_no_sandbox", lambda: "it is missing")
    names = ["big.bin", "../beside.txt", "../tools/a.txt"]
    for name, size in zip(names, (2 << 20, 2, 3), strict=True):
        project.write(name, b"1" * size)
    project.change(code={"data": ["data/readings.csv", *names[:2]], "libraries": ["../tools"]})
    sizes = before(f"print([len(open(name).read()) for name in {names}])")
    assert project.run(sizes, may_run_bare=is_bare).whole
    assert printed(project) == f"[{2 << 20}, 2, 3]\n"


def test_with_no_sandbox_written_code_runs_only_when_let_and_still_on_a_copy(project, monkeypatch):
    confined, files = project.run(MEDIAN).values, project.files()
    monkeypatch.setattr(sandbox, "why_no_sandbox", lambda: "it is missing")
    with pytest.raises(BlockedError, match="needs a sandbox, and it is missing"):
        project.run(MEDIAN)
    assert not project.job.folder.exists() and project.run().whole
    assert project.run("open('left.txt', 'w')\n" + MEDIAN, may_run_bare=True).values == confined
    assert project.files() == files


def test_a_package_that_was_installed_as_links_imports(project, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    for name, text in (("linked/__init__.py", "SIZE = 7"), ("linked-1.dist-info/METADATA", "")):
        (site / name).parent.mkdir()
        (site / name).symlink_to(project.write(f"../cache/one/{name}", text).resolve())
    other = project.write("../cache/other.txt", "").resolve()
    project.change(
        runner={"command": [f"{tmp_path}/env/bin/python", "run.py", "data/readings.csv"]}
    )
    told = f"import linked, os; print(linked.SIZE, os.path.exists({str(other)!r}))"
    assert project.run(before(told)).whole and printed(project) == "7 False\n"
    assert project.change(code={"libraries": ["../env"]}).run().whole  # its lib64 is a link


def test_a_version_never_runs_without_its_text(project):
    job = Job({"window": 3, "gain": 1.0, CODE: "v0123456789ab"}, (1,), None)
    with closing(project.runner()) as runner, pytest.raises(BadInputError, match="only in the run"):
        runner.run(job)


def files(*names):
    return {"code": {"files": list(names)}}


@pytest.mark.parametrize(
    ("tables", "said"),
    [
        ({"code": {"scorer": None}}, "code.scorer: is missing"),
        ({"code": {"scorer": ["python", "gone.py"]}}, r"code.scorer\[1\]: there is no gone.py"),
        (files("gone.py"), "is not a file"),
        (files("data"), "is not a file"),
        (files("../smooth.py"), "not a path inside"),
        (files("/smooth.py"), "not a path inside"),
        (files("score.py"), "is part of the scorer"),
        (files("helper.py"), "is part of the scorer"),
        (files("hard.py"), "is part of the scorer"),
        (files("soft.py"), "through a link"),
        (files("./profile.toml"), "is the profile"),
        (files("data/truth.csv"), "is labels"),
        (files("held_out/readings.csv"), "is held out"),
        (files("binary.py"), "not UTF-8"),
        (files("long.py"), "over 100,000 characters"),
        (files("keyed.py"), "secret in line 2"),
        (files(".env"), "holds secrets"),
        ({"code": {"data": ["data"]}}, "data/truth.csv, which is labels"),
        ({"code": {"data": ["alias.csv"]}}, "alias.csv, which is held out"),
        ({"code": {"data": [".env"]}}, "which is private"),
        ({"code": {"labels": ["none.csv"]}}, "matches no file"),
        ({"code": {"held_out_inputs": ["data/readings.csv"]}}, "not in verify.held_out"),
        ({"code": {"libraries": [".."]}}, "name a narrower one"),
        ({"runner": {"command": ["python", "score.py"]}}, "score.py, which is part of the scorer"),
        ({"runner": {"env": {"LAB_API_KEY": "stand-in-1234567"}}}, "holds a secret"),
        ({"runner": {"metrics_file": "m.json"}}, "must be under {out}"),
        ({"verify": None}, "verify: is missing"),
    ],
)
def test_a_profile_that_would_let_code_score_itself_is_refused(project, tables, said):
    folder = project.folder
    project.write("score.py", "import helper\n" + (folder / "score.py").read_text())
    project.write("helper.py", ""), project.write(".env", ""), project.write("binary.py", b"\xff")
    project.write("long.py", "#" * 100_001)
    project.write("keyed.py", "\napi_key = 'stand-in-1234567'")
    (folder / "hard.py").hardlink_to(folder / "helper.py")
    (folder / "soft.py").symlink_to("score.py")
    (folder / "alias.csv").symlink_to("held_out/truth.csv")
    with pytest.raises(BadInputError, match=said):
        project.change(**tables).runner()


LINES = st.lists(st.sampled_from(["a\n", "a\r\n", "b\n", "c\r\n", "\n", "é\r\n"]), max_size=8)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["", "\ufeff"]), LINES, LINES, st.sampled_from(["", "z"]))
def test_saving_changes_only_what_the_text_does(mark, lines, others, end):
    model, text = mark + "".join(lines) + end, plain_text("".join(others))
    assert saved_like(model, plain_text(model)) == model
    saved = saved_like(model, text)
    assert plain_text(saved) == text and saved.startswith("\ufeff") == bool(mark)


def test_a_diff_has_only_lines_that_the_files_have():
    assert diff({"a": "x\r\ny\r\n"}, {"a": "x\nz\n"})[2:] == ("@@ -1,2 +1,2 @@", " x", "-y", "+z")
    assert diff({"a": "x\n"}, {"a": ""})[2:] == ("@@ -1,1 +0,0 @@", "-x")
    assert len(diff({"a": "x\n" + "0\n" * 300}, {"a": "y\n" + "0\n" * 300})) == 8
    assert diff({"a": "x\n"}, {"a": "x"})[3:] == (" x", "-")


@pytest.mark.parametrize("hidden", ["\r", "\x1b[2K", "\u202e", "\0"])
def test_an_edit_holds_nothing_that_a_diff_would_hide(hidden):
    with pytest.raises(BadInputError, match="as an escape"):
        edited({"a.py": SMOOTH}, [Edit(file="a.py", new=f"# a note{hidden}run()")])
