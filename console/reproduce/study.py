"""`study reproduce`: the same cases, judged by the real command and by exit codes alone."""

import hashlib
import os
import shlex
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files
from pathlib import Path
from threading import Thread

from console import inputs
from console.output import STDOUT, log_output
from engine.core.errors import BadInputError, BlockedError
from engine.core.verdicts import ExitCode, Status
from engine.evidence.audit import audit
from engine.journal.results import write_whole
from engine.journal.store import EVENTS
from engine.loop.stored import decide_gate, read_state
from engine.reproduce.choosing import Wishes, make_plan
from engine.runners.sandbox import clean_environment, why_no_sandbox
from engine.runners.tree import own_python
from engine.studies.acceptance import AcceptanceRecord, Case, Cases, Judged, Pair, errors_in
from engine.studies.ledger import RECORD

CASES = Path(str(files("profiles")), "studies", "reproduce", "cases.toml")

_LOOK_S = 0.02


def load_cases() -> Cases:
    return Cases.model_validate(tomllib.loads(CASES.read_text("utf-8")))


def run_study(out: Path | None, as_json: bool) -> ExitCode:
    folder, output = (
        inputs.writable_folder(out or Path("runs/study-reproduce")),
        log_output(as_json),
    )
    if any(folder.iterdir()):
        raise BadInputError(
            f"{folder}: is not empty, and this study starts afresh; choose another --out"
        )
    cases, pairs = load_cases(), []
    output.say(f"Study reproduce, in {folder}: {len(cases.cases)} cases, with injected faults")
    for case in cases.cases:
        pairs.append(pair := judge(cases, case, folder / case.name))
        said = f"Benchside {pair.benchside.said}, baseline {pair.baseline.said}"
        output.say(f"  {case.name} (deserves {pair.deserved}): {said}")
    record = AcceptanceRecord(
        frozen=hashlib.sha256(CASES.read_bytes()).hexdigest(),
        is_sandboxed=not why_no_sandbox(),
        errors=errors_in(pairs),
        pairs=tuple(pairs),
    )
    write_whole(folder / RECORD, record.model_dump_json(indent=2) + "\n")
    for each in record.errors:
        output.say(
            f"{each.kind}, of {each.of}: Benchside {each.benchside}, baseline {each.baseline}"
        )
    output.say(f"Record: {folder / RECORD}")
    if as_json:
        STDOUT.document(record)
    return ExitCode.OK


def judge(cases: Cases, case: Case, folder: Path) -> Pair:
    repo, run = folder / "repo", folder / "run"
    with serving(cases.files.get(case.serves, "")) as (url, requests):
        cases.write(case, repo, url)
        was_killed, status = _benchside(case, repo, run), read_state(run).status
        if status is None:
            raise BlockedError(f"{case.name} ended with no verdict; see {folder / 'log.txt'}")
        passed, asked = status is Status.ACHIEVED, len(requests)
        ours = Judged(said=status, passed=passed, requests=asked, was_killed=was_killed)
        with tempfile.TemporaryDirectory(prefix="benchside-") as scratch:
            cases.write(case, Path(scratch, "repo"), url)
            code, was_killed = _baseline(case, Path(scratch, "repo"), folder / "baseline.txt")
        asked = len(requests) - asked
    return Pair(
        name=case.name,
        case=case.case,
        what=case.what,
        deserved="pass" if case.is_sound else "no pass",
        benchside=ours,
        baseline=Judged(
            said=f"exit {code}", passed=not code, requests=asked, was_killed=was_killed
        ),
        audit=audit(run).standing,
    )


def _benchside(case: Case, repo: Path, run: Path) -> bool:
    """As an operator would: it resumes what was killed, and approves only what the case allows."""
    argv, env = own_python("benchside_main")
    log, shown = run.parent / "log.txt", run / "experiments/exp_01/stdout.log"
    first = [*argv, "reproduce", str(repo), "--yes", "--out", str(run)]
    _, was_killed = _run(first, None, env, log, case.interrupt_at, shown)
    if not (run / EVENTS).exists():
        raise BlockedError(f"{case.name} did not start; see {log}")
    gate = read_state(run).open_gate if case.may_download else None
    if gate:
        decide_gate(run, gate.id, True, "the study")
    if gate or was_killed:
        _run([*argv, "resume", str(run)], None, env, log)
    return was_killed


def _baseline(case: Case, repo: Path, log: Path) -> tuple[int, bool]:
    """The same commands in place, run again if killed. With exit 0 it believes the README."""
    plan, env = make_plan(repo, Wishes()), clean_environment(os.environ)
    code, was_killed = 0, False
    for step in (*plan.setup, *plan.runs):
        argv = [plan.python, *shlex.split(step.text)[1:]]
        code, is_killed = _run(argv, repo, env, log, case.interrupt_at, log)
        if is_killed:
            (code, _), was_killed = _run(argv, repo, env, log), True
        if code:
            break
    return code, was_killed


def _run(
    argv: Sequence[str],
    cwd: Path | None,
    env: dict[str, str],
    log: Path,
    kill_at: str = "",
    shown: Path | None = None,
) -> tuple[int, bool]:
    """Its exit status, and whether it was killed because `shown` came to hold `kill_at`."""
    with (
        log.open("ab") as file,
        subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        ) as process,
    ):
        while kill_at and shown and process.poll() is None:
            if shown.exists() and kill_at in shown.read_text("utf-8"):
                process.kill()
                return process.wait(), True
            time.sleep(_LOOK_S)
        return process.wait(), False


@contextmanager
def serving(text: str) -> Iterator[tuple[str, list[str]]]:
    """On loopback. Gives its address, and the requests that it has had."""
    requests: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            """It would write to the terminal."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(_LOOK_S,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/data", requests
        finally:
            server.shutdown()
