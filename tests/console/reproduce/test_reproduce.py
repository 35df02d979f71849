import hashlib
import json
import re
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest

from console import inputs, story, summary
from console.ci.markdown import markdown
from console.reproduce import study
from engine.core.errors import BadInputError, BlockedError
from engine.core.runner import Job
from engine.evidence.audit import audit
from engine.reproduce import workplace
from engine.reproduce.document import parse
from engine.reproduce.inserts import without_inserts
from engine.runners import sandbox
from engine.studies.acceptance import AcceptanceRecord, errors_in
from panels.view import View
from tests.console.still import shown_after
from tests.support.repos import Repo, readme

CLAIM = readme("python eval.py", after="It reaches 90% accuracy.")
RIGHT = "print('accuracy: 0.9')\n"
RECORD = AcceptanceRecord.model_validate_json(
    (study.CASES.parents[1] / "records/reproduce.json").read_bytes()
)

confined = pytest.mark.skipif(bool(sandbox.why_no_sandbox()), reason="needs bubblewrap")


def benchside(*words):
    argv = [Path(sys.executable).with_name("benchside"), *words]
    return subprocess.run(argv, capture_output=True, timeout=120)


def test_from_the_plan_to_the_original_bytes_through_the_command(tmp_path):
    text = "\ufeff" + (CLAIM + "\n`python train.py`\n\n![a](img/a%20b.png) [more](docs/more.md)")
    repo = Repo(tmp_path, text.replace("\n", "\r\n"), eval_py=RIGHT, train_py="")
    repo.add("img/a b.png", "picture")
    repo.add("docs/more.md", "![b](b.png)")
    repo.add("docs/b.png", "another")
    before = sorted(tmp_path.rglob("*"))
    shown = json.loads(benchside("reproduce", repo.root, "--plan", "--json").stdout)
    assert sorted(tmp_path.rglob("*")) == before
    done = benchside("reproduce", repo.root, "--yes", "--only", shown["hash"], "--out", repo.run)
    assert done.returncode == 0 and b"Matches: accuracy 90%" in done.stdout
    assert sorted(repo.root.rglob("*")) == before[1:]
    annotated = repo.run / "annotated/README.md"
    assert (
        benchside("reproduce", "--strip", annotated).stdout
        == (repo.root / "README.md").read_bytes()
    )
    links = [*parse(annotated.read_bytes()).links, "docs/b.png"]
    assert len(links) == 8 and all((annotated.parent / unquote(link)).is_file() for link in links)
    assert "**Ran** `python eval.py`" in repo.annotated
    assert "not run:* `python train.py`" in repo.annotated
    assert audit(repo.run).standing == "admissible"
    assert benchside("report", repo.run).returncode == 0
    report = (repo.run / "report.md").read_text()
    assert "✓ verified" in report and not re.search("search|pass@|Hypothes", report)
    annotated.write_bytes(annotated.read_bytes().replace(b"90%", b"99%"))
    assert audit(repo.run).standing != "admissible"
    repo.add("eval.py", RIGHT * 2)
    assert benchside("reproduce", repo.root, "--yes", "--only", shown["hash"]).returncode == 2


def test_an_approval_holds_only_for_the_files_that_it_was_given_on(tmp_path):
    repo = Repo(tmp_path, CLAIM, eval_py=RIGHT)
    assert repo.reproduce(yes=False).status == "waiting"
    repo.add("eval.py", RIGHT * 2)
    assert repo.decide().status == "waiting"
    assert "eval.py was edited" in repo.campaign.state.open_gate.changes[0]
    assert repo.decide(approved=False).status == "not_achieved"
    assert not (repo.run / "experiments").exists() and "Rejected at a gate" in repo.annotated


def test_no_other_way_in_skips_the_gate_or_takes_an_edited_plan(tmp_path):
    repo = Repo(tmp_path, CLAIM, eval_py=RIGHT)
    repo.reproduce(yes=False)
    runner = inputs.open_runner(repo.campaign.state.profile, repo.run / "profile.toml")
    with pytest.raises(BlockedError, match="not been approved"):
        runner.run(Job({}, (0,), tmp_path / "job"))
    plan = repo.run / "plan.json"
    plan.write_text(plan.read_text().replace("python eval.py", "python other.py"))
    with pytest.raises(BadInputError, match="has been edited"):
        repo.decide()


def test_a_missing_file_blocks_until_it_is_added(tmp_path):
    repo = Repo(tmp_path, CLAIM.replace("eval.py", "eval.py d.csv"), eval_py=RIGHT)
    assert "d.csv; add it" in repo.reproduce().reason
    repo.add("d.csv", "1")
    assert repo.resume().status == "waiting"
    assert repo.decide().status == "achieved"


TESTS = "import unittest\nclass T(unittest.TestCase):\n    def test(self): {}\n".format
OUT = readme("python eval.py -o out.txt", after=f"`out.txt`: {hashlib.sha256(b'a').hexdigest()}")
SHELL = readme("N=0.9  # a share", "python eval.py ${N} %s", after="It reaches 90%% accuracy.")
ECHO = "import sys; print('accuracy', sys.argv[1])"
TRAIN = "import time\nprint('loss 2.0'); print('loss 1.5'); print('accuracy 0.9'); time.sleep(99)"


@pytest.mark.parametrize(
    ("text", "code", "status", "said"),
    [
        (readme("python eval.py"), RIGHT, "inconclusive", "Not shown either way"),
        (CLAIM, "print('All done')", "not_achieved", "gave no figure"),
        (CLAIM, RIGHT + "exit(3)", "not_achieved", "exit status 3"),
        (CLAIM, RIGHT + "open('README.md', 'a').write('x')", "not_achieved", "run changed"),
        (CLAIM, "import hypothesis", "blocked", "not installed: hypothesis"),
        (SHELL % "> out.txt 2> errors.txt", ECHO, "achieved", "Matches"),
        (SHELL % "2>&1 | tee out.txt", ECHO, "achieved", "Matches"),
        (OUT, "open('out.txt', 'w').write('a')", "achieved", "Written afresh"),
        (OUT, "open('out.txt', 'w').write('b')", "not_achieved", "does not have the"),
        (OUT, "import os; os.symlink('eval.py', 'out.txt')", "not_achieved", "was not written"),
        (readme("python -m unittest eval"), TESTS("pass"), "achieved", "1 passed, 0 failed"),
        (readme("python -m unittest eval"), TESTS("self.skipTest('')"), "not_achieved", "0 passed"),
        (
            readme("python -m unittest eval"),
            TESTS("__import__('os')._exit(0)"),
            "not_achieved",
            "no report",
        ),
        (
            "```python\nimport eval\nprint(eval.x)  # prints 2.50\n```",
            "x = 2.5",
            "achieved",
            "Matches",
        ),
    ],
    ids=range(14),
)
def test_the_verdict_rests_on_the_results(tmp_path, text, code, status, said):
    repo = Repo(tmp_path, text, eval_py=code)
    assert repo.reproduce().status == status
    assert said in repo.annotated


@pytest.mark.parametrize(
    ("case", "status"),
    [
        ("", "achieved"),
        ('<failure message="assert 1 == 2"/>', "not_achieved"),
        ('<failure message="Max retries exceeded"/>', "blocked"),
    ],
)
def test_a_test_report_decides_and_a_want_of_network_is_no_failure(tmp_path, case, status):
    """The repository's own `pytest.py` stands in for pytest, and writes a scripted report."""
    report = f'<s><testcase name="a"/><testcase name="b">{case}</testcase></s>'
    path = "os.environ['PYTEST_ADDOPTS'].split(chr(39))[1]"
    code = f"import os; open({path}, 'w').write({report!r}); exit({'retries' in case:d})"
    assert Repo(tmp_path, readme("python -m pytest"), pytest_py=code).reproduce().status == status


def test_training_is_ended_at_its_limit_and_proves_nothing(tmp_path):
    result = Repo(tmp_path, CLAIM.replace("eval", "train"), train_py=TRAIN).reproduce(minutes=0.04)
    assert result.status == "inconclusive" and "training started (loss 2 to 1.5" in result.reason


@pytest.mark.parametrize("name", ["run/experiments/exp_01/artifacts/out.txt", "repo/eval.py"])
def test_a_change_after_the_first_run_is_found_at_the_end(tmp_path, name):
    repo = Repo(tmp_path, OUT, eval_py="open('out.txt', 'w').write('a')")
    campaign = repo.start()
    campaign.subscribe(
        lambda e, _: e.type == "verification_started" and (tmp_path / name).write_text("#")
    )
    assert campaign.run().status == "not_achieved"
    assert campaign.state.experiments[0].evaluation.passed and "changed" in repo.annotated


def test_the_second_run_gets_nothing_from_the_first(tmp_path):
    code = "import os\nassert not os.path.exists('cache'); os.mkdir('cache')\n" + RIGHT
    assert Repo(tmp_path, CLAIM, eval_py=code).reproduce().status == "achieved"


def test_a_stop_ends_the_program_and_leaves_no_copy(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    repo = Repo(tmp_path, CLAIM, eval_py=TRAIN)
    campaign = repo.start()
    thread = threading.Thread(target=campaign.run)
    thread.start()
    while thread.is_alive() and "loss 1.5" not in campaign.live().output:
        thread.join(0.02)
    campaign.stop("enough")
    thread.join()
    assert campaign.result.status == "stopped" and not list(scratch.iterdir())


@confined
def test_the_target_has_no_network_no_secret_and_no_way_to_the_original(tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", "abcdef123456")
    with study.serving("") as (url, requests):
        code = (
            "import os, sys, urllib.request as web\n"
            f"assert not os.path.exists('{tmp_path}') and 'LAB_TOKEN' not in os.environ\n"
            "assert sys.prefix != sys.base_prefix and not os.access(sys.prefix, os.W_OK)\n"
            f"web.urlopen('{url}')"
        )
        result = Repo(tmp_path, CLAIM, eval_py=code).reproduce()
    assert (result.status, requests) == ("blocked", []) and "needs the network" in result.reason


def test_a_target_may_fetch_once_behind_the_download_gate(tmp_path):
    with study.serving("0.9") as (url, requests):
        code = (
            "import os, urllib.request as web\n"
            "kept = os.path.expanduser('~/figure')\n"
            f"os.path.exists(kept) or web.urlretrieve('{url}', kept)\n"
            "print('accuracy', open(kept).read())"
        )
        repo = Repo(tmp_path, CLAIM, eval_py=code)
        assert (repo.reproduce(target=1, download=[1]).status, requests) == ("waiting", [])
        assert (repo.decide().status, len(requests)) == ("achieved", 1)


def test_a_download_that_is_larger_than_it_says_is_cut_off(tmp_path, monkeypatch):
    monkeypatch.setattr(workplace, "LARGE_MB", 1)
    with study.serving("x" * (2**20 + 1)) as (url, _):
        text = readme(f"curl -s {url} -o d.csv", "python eval.py d.csv", after="Only 2 KB.")
        result = Repo(tmp_path, text, eval_py=RIGHT).reproduce()
    assert result.status == "blocked" and "--download 1" in result.reason


def test_with_no_sandbox_the_gate_says_so_and_an_earlier_approval_lapses(tmp_path, monkeypatch):
    repo = Repo(tmp_path, CLAIM, eval_py=RIGHT)
    monkeypatch.setattr(sandbox, "why_no_sandbox", lambda: "")
    repo.reproduce(yes=False)
    monkeypatch.setattr(sandbox, "why_no_sandbox", lambda: "none here")
    assert repo.decide().status == "waiting"
    assert "NO SANDBOX" in repo.campaign.state.open_gate.changes[1]
    assert repo.decide().status == "achieved"


def test_an_install_goes_into_the_fresh_environment_from_the_users_index(tmp_path, monkeypatch):
    (wheels := tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(wheels / "gauge-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("gauge.py", RIGHT)
        wheel.writestr(
            "gauge-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: gauge\nVersion: 1"
        )
        wheel.writestr("gauge-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("gauge-1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    text = CLAIM.replace("python", "pip install gauge\npython")
    assert Repo(tmp_path, text, eval_py="import gauge").reproduce().status == "achieved"


def test_beside_replaces_only_a_file_of_ours(tmp_path):
    repo = Repo(tmp_path, CLAIM, eval_py=RIGHT)
    repo.reproduce(yes=False, beside=True)
    beside = repo.root / "README.reproduced.md"
    assert without_inserts(beside.read_bytes()) == CLAIM.encode()
    beside.write_text("mine")
    assert repo.decide().status == "achieved" and beside.read_text() == "mine"


def test_the_record_is_of_these_cases_and_its_counts_follow_from_them():
    assert RECORD.frozen == hashlib.sha256(study.CASES.read_bytes()).hexdigest()
    assert RECORD.errors == errors_in(RECORD.pairs)


CASES = study.load_cases()
LIVE = ("interrupted-partial", "download-unapproved")


@pytest.mark.parametrize(
    "case", [c for c in CASES.cases if c.name != "interrupted"], ids=lambda case: case.name
)
def test_each_case_ends_as_recorded(tmp_path, case):
    [pair] = (pair for pair in RECORD.pairs if pair.name == case.name)
    if case.name in LIVE:
        assert study.judge(CASES, case, tmp_path) == pair
        assert pair.benchside.requests == 0 and pair.benchside.was_killed == bool(case.interrupt_at)
        return
    with study.serving(CASES.files.get(case.serves, "")) as (url, _):
        CASES.write(case, tmp_path / "repo", url)
        repo = Repo(tmp_path, (tmp_path / "repo/README.md").read_text())
        result = repo.reproduce()
        assert (repo.decide() if case.may_download else result).status == pair.benchside.said


SEARCH = re.compile(r"(?i)guess|held-out|planner|best|hypothes|leads|progress|\d left|plan=")


@pytest.mark.parametrize(
    ("figure", "row", "told"),
    [(0.9, "✓ 90 +✓ 90", "Second run"), (0.7, "✗ 70 +·", "failed: accuracy (line 9)")],
)
def test_the_screen_the_log_and_the_summary_speak_of_checks_and_not_of_a_search(
    tmp_path, figure, row, told
):
    repo, log = Repo(tmp_path, CLAIM, eval_py=f"print('accuracy', {figure})"), []
    campaign = repo.start()
    campaign.subscribe(lambda event, state: log.extend(story.tell(event, state)))
    result, state = campaign.run(), campaign.state
    screen = shown_after(View(state, campaign.live()))
    log += summary.opening(state, repo.run) + summary.closing(state, result.status, repo.run)
    assert re.search(rf"accuracy \(line 9\) +89.1 to 90.9 +{row}", screen)
    assert told in "\n".join(log)
    for text in (screen, "\n".join(log), markdown(state, result, repo.run)):
        assert not SEARCH.search(text)


def test_a_note_quotes_a_command_whole(tmp_path):
    repo = Repo(tmp_path, readme("pip install .", "python eval.py ."), eval_py="")
    repo.reproduce(yes=False)
    assert "`pip install .`:" in repo.annotated and "2, `python eval.py .`" in repo.annotated


def test_a_copy_beside_that_cannot_be_written_is_warned_of(tmp_path, capfd):
    repo = Repo(tmp_path, CLAIM, eval_py=RIGHT)
    (repo.root / "README.reproduced.md").mkdir()
    repo.reproduce(yes=False, beside=True)
    assert "cannot be written" in capfd.readouterr().err
