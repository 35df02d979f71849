"""Put a verified configuration to the skills' own evaluation, through `skills register`."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from pydantic import Field

from console.agents.stored import Stored
from engine.agents.toolbox import Reply
from engine.agents.tools import LONGEST_WAIT_S
from engine.core.code import CODE, ORIGINAL
from engine.core.contract import RunnerKind
from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.verdicts import ExitCode, Status
from engine.core.wording import command
from engine.runners.sources import hash_files
from engine.runners.tree import own_python
from engine.skills.library import Library

_WAIT_S = LONGEST_WAIT_S / 2


class Naming(Record):
    name: str = Field(max_length=64, description="Letters, digits, - and _.")


class Registration:
    """It outlasts a call, and the server too: one that was stopped would count as failed."""

    def __init__(self, run: Stored, name: str) -> None:
        """Raises `BadInputError`."""
        _check_verified(run)
        if Library().card_file(name).exists():
            raise BadInputError(f"there is already a skill {name}; choose another name")
        self.name = name
        self._out, self._log = TemporaryFile(), TemporaryFile()  # noqa: SIM115
        own_files = [f"--set={CODE}={ORIGINAL}"] if run.state.code else []
        python, env = own_python("benchside_main")
        self._process = subprocess.Popen(
            [*python, "skills", "register", name, f"--run={run.out}", "--json", *own_files],
            env=env,
            stdin=subprocess.DEVNULL,  # so that it asks nobody for an approval
            stdout=self._out,
            stderr=self._log,
            start_new_session=True,
        )

    @property
    def may_be_retried(self) -> bool:
        """Whether it ended before its episodes could tell anything."""
        return self._process.poll() in (ExitCode.BAD_INPUT, ExitCode.BLOCKED)

    def reply(self) -> Reply:
        """Its episodes are held out, so this tells only whether it passed."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_WAIT_S)
        about: Reply = {"skill": self.name}
        if self._process.returncode is None:
            return about | {"state": "evaluating", "next": "Call register_skill again."}
        for file in (self._out, self._log):
            file.seek(0)
        if self.may_be_retried:
            said = self._log.read().decode(errors="replace")
            raise BadInputError(said.partition("Error: ")[2] or said.partition("Blocked: ")[2])
        try:
            skill = json.load(self._out)["skill"]
        except ValueError:
            raise BadInputError("its evaluation broke off; ask the operator to run it") from None
        if not skill:
            return about | {"state": "not_registered", "next": "Tell the user: it did not pass."}
        then = "it is registered"
        if self._process.returncode == ExitCode.WAITING:
            then = f"only they can approve it, with `benchside skills approve {self.name}`"
        return about | {"state": skill["state"], "next": f"Tell the user: {then}."}


def _check_verified(run: Stored) -> None:
    from dataflows.graph.bench import Bench

    state = run.state
    if state.profile.kind is not RunnerKind.BENCH:
        raise BadInputError(
            "a skill is evaluated in the simulator, which this profile does not use"
        )
    passed = (attempt.experiment_id for attempt in state.verifications if attempt.passed)
    verified = state.experiment(next(passed, None))
    if not verified or state.status is not Status.ACHIEVED:
        raise BadInputError("only a campaign that ended as achieved has a skill to register")
    written = state.written(verified.config)
    files = {run.profile_path.parent / name: text for name, text in written.items()}
    if any(not f.is_file() or f.read_bytes() != text.encode() for f, text in files.items()):
        raise BadInputError(
            "a skill is made of the user's own files; ask the operator to read your code and "
            f"take it with `{command('apply', run.out)}`, then call this again"
        )
    bench = Bench.load(state.profile, run.profile_path)
    then, now = state.sources | hash_files(files, bench.graph_path.parent), bench.hash_sources()
    if changed := [name for name in now | then if now.get(name) != then.get(name)]:
        raise BadInputError(f"{Path(changed[0]).name} has changed since it was verified")
