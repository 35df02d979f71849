"""A profile's command, as a program that the runner can run."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.masking import masked_command
from engine.core.observation import Fault, FaultKind
from engine.core.problems import refusal
from engine.runners.arguments import FALSE, LEFT_OUT, arguments, sent, spellings, variables
from engine.runners.command_keys import command_problems, verify_command
from engine.runners.complaints import About, read_complaint
from engine.runners.endings import LAST_BYTES, classify
from engine.runners.environment import as_text, environment, fill, placeholders
from engine.runners.logs import read_end
from engine.runners.metrics import read_metrics
from engine.runners.named import named_files, script_of
from engine.runners.protocol import Again, Ending, Launch, Run
from engine.runners.repairs import CommandLine, Diagnosis, diagnose, refused_value, schema_fault
from engine.runners.sources import hash_files, held_out_files, listed_files, some_of

_PYTHONS = ("python", "python3")
_WIDE = {"COLUMNS": "400", "TERMINAL_WIDTH": "400"}  # typer cuts long names short to fit


class Command:
    monitor = None  # it has no nodes or topics

    def __init__(
        self, profile: Profile, profile_path: Path, *, environ: Mapping[str, str], built_in: bool
    ) -> None:
        """Raises `BadInputError`."""
        spec = profile.runner
        assert spec.command
        self._profile = profile
        self._path = profile_path.parent.resolve() / profile_path.name
        self._folder = self._path.parent
        self._cwd = self._folder / (spec.cwd or "")
        if problems := dict(command_problems(profile, self._folder, self._cwd)):
            raise refusal(profile_path, problems)
        self._command, self._verify = spec.command, verify_command(profile)
        self._built_in = built_in
        self._environ = {k: v for k, v in environ.items() if not (built_in and k == "PYTHONPATH")}
        self._named = {
            command: named_files(command, self._cwd, self._variable("PYTHONPATH") or "")
            for command in filter(None, (self._command, self._verify))
        }
        self._learned: dict[tuple[str, ...], dict[str, str]] = {name: {} for name in self._named}
        self._lock = threading.Lock()

    def hash_sources(self) -> dict[str, str]:
        spec = self._profile.runner
        files = set().union(*self._named.values())
        if spec.sources is not None:
            files = set(listed_files(spec.sources, self._folder))
        written = spec.metrics_file or ""
        files -= {self._path, self._cwd / written, self._folder / written}
        return hash_files(files | held_out_files(self._profile, self._folder), self._folder)

    def describe(self) -> str:
        lines = [f"command: {shlex.join(self._command)}"]
        if self._verify:
            lines.append(f"verify: {shlex.join(self._verify)}")
        lines.append(f"folder: {self._cwd}")
        lines.append(f"program: {self.locate(self._command[0]) or 'not found'}")
        return "\n".join([*lines, f"frozen: {some_of(list(self.hash_sources()))}"])

    def check(self) -> None:
        for name, *_ in self._named:
            if not (placeholders(name) or self.locate(name)):
                raise BlockedError(self.how_to_get(name))

    def launch(self, run: Run) -> Launch:
        profile, config, spelled = self._profile, run.job.config, self._spellings(run)
        env = environment(self._environ, profile.runner, run) | variables(profile, config, spelled)
        env["PWD"] = str(self._cwd)
        words, values = self._words(run), tuple(arguments(profile, config, spelled))
        shown = (*masked_command(words, profile.runner.secrets), *values)
        return Launch((*words, *values), self._cwd, env, shown=shown)

    def conclude(self, run: Run, ending: Ending) -> dict[str, float] | Fault | Again:
        if (fault := classify(ending)) is None:
            return read_metrics(self._profile, run, ending, (self._cwd, self._folder))
        said = read_end(ending.stderr, LAST_BYTES) or read_end(ending.stdout, LAST_BYTES)
        if fault.kind is FaultKind.MISSING_DATA and run.artifacts and str(run.artifacts) in said:
            # No resume can bring a file that the candidate never saved.
            detail = f"the candidate did not save a file that verification needs: {fault.detail}"
            return Fault(kind=FaultKind.TOOL_ERROR, detail=detail)
        if fault.kind is not FaultKind.TOOL_ERROR or not (complaint := read_complaint(said)):
            return fault
        with self._lock:
            launch = self.launch(run)
            if ending.launch not in (None, launch):
                return Again("a parallel run has found which options the program takes")
            spelled, words = self._spellings(run), self._words(run)
            used = sent(self._profile, run.job.config, spelled)
            line = CommandLine(self._profile, run.job.config, used, spelled, words)
            if complaint.about is About.VALUE:
                return refused_value(complaint, line)
            question = replace(launch, argv=(*words, "--help"), env={**launch.env, **_WIDE})
            found = diagnose(complaint, line, said, lambda: ending.ask(question))
            return self._adapt(run, line, found) or schema_fault(complaint, line, found)

    def _adapt(self, run: Run, line: CommandLine, found: Diagnosis) -> Again | None:
        """Settle what a profile has no key to say. A misspelling of its own is left to a repair."""
        command = self._command_of(run)
        listed = {spelling for option in found.listed for spelling in option.spellings}
        # A switch that only turns off is on where it is left out.
        changes = {
            key: LEFT_OUT
            for key in found.foreign
            if run.job.config.get(key) is True and line.taken.get(key + FALSE) in listed
        }
        if command != self._command:
            changes |= found.respelled
            if self._reads_artifacts(command):  # otherwise it would verify another configuration
                changes |= dict.fromkeys(found.foreign, LEFT_OUT)
        learned = self._learned[command]
        if not (changes := {key: new for key, new in changes.items() if key not in learned}):
            return None
        self._learned[command] = learned | changes
        told = (f"{line.sent[key]} → {new or 'left out'}" for key, new in changes.items())
        return Again(f"run again with {', '.join(told)}")

    def _reads_artifacts(self, command: tuple[str, ...]) -> bool:
        texts = (*command, *map(as_text, self._profile.runner.env.values()))
        return any("{artifacts}" in text or "BENCHSIDE_ARTIFACTS" in text for text in texts) or any(
            "BENCHSIDE_ARTIFACTS" in read_end(file)
            for file in self._named[command]
            if file.exists()
        )

    def _command_of(self, run: Run) -> tuple[str, ...]:
        return self._verify if self._verify and run.job.candidate else self._command

    def _spellings(self, run: Run) -> dict[str, str]:
        command = self._command_of(run)
        spelled = spellings(self._profile, {**run.job.flags, **self._learned[command]})
        if command == self._command or self._profile.runner.args == "env":
            return spelled
        # What a verify command sets for itself stands; a later option would override it.
        fixed = {word.partition("=")[0] for word in command[(script_of(command) or 0) + 1 :]}
        return {key: LEFT_OUT if flag in fixed else flag for key, flag in spelled.items()}

    def _words(self, run: Run) -> tuple[str, ...]:
        """The command without the parameters."""
        name, *rest = (fill(word, run) for word in self._command_of(run))
        return (self.locate(name) or name if name in _PYTHONS else name), *rest

    def _variable(self, name: str) -> str | None:
        value = self._profile.runner.env.get(name, self._environ.get(name))
        return None if value is None else as_text(value)

    def locate(self, name: str) -> str | None:
        if self._built_in and name in _PYTHONS:
            return sys.executable
        if "/" in name:
            return shutil.which(self._cwd / name)
        entries = (self._variable("PATH") or os.defpath).split(os.pathsep)
        return shutil.which(name, path=os.pathsep.join(str(self._cwd / e) for e in entries))

    def how_to_get(self, name: str) -> str:
        if (self._cwd / name).is_file():
            if "/" in name:
                return f"{name} is not executable; run chmod +x on it, or name its interpreter"
            return f"{name} is not on PATH; write ./{name}, or name its interpreter before it"
        if name in _PYTHONS:
            found = next(filter(self.locate, _PYTHONS), "the path of its interpreter")
            fix = f"activate the program's environment, or write {found} in the command"
            return f"{name} is not on PATH; {fix}"
        return f"{name} was not found; install it, or give its path in the command"
