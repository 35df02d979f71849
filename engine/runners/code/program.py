"""A profile with `[code]`, as two programs: the one that may be edited, and its scorer."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from engine.core.code import CODE
from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.problems import refusal
from engine.runners.code.files import Finder, Paths
from engine.runners.code.keys import key_problems, role_problems
from engine.runners.command import Command
from engine.runners.command_keys import command_problems, commands_of, verify_command
from engine.runners.environment import environment, fill, placeholders
from engine.runners.interpreter import Interpreter, interpreter
from engine.runners.named import is_python
from engine.runners.protocol import Launch, Run
from engine.runners.sandbox import clean_environment, why_no_sandbox
from engine.runners.sources import hash_files, some_of


class Editable(Command):
    """Its launches are as the profile words them. A stage confines them."""

    def __init__(
        self, profile: Profile, profile_path: Path, *, environ: Mapping[str, str], built_in: bool
    ) -> None:
        """Raises `BadInputError`."""
        assert profile.code
        self.profile, self.code = profile, profile.code
        params = {name: param for name, param in profile.params.items() if name != CODE}
        tuned = profile.model_copy(update={"params": params})
        path = profile_path.parent.resolve() / profile_path.name
        self.folder, cwd = path.parent, path.parent / (profile.runner.cwd or "")
        passed = {name: environ[name] for name in ("PYTHONPATH",) if name in environ}
        environ = clean_environment(environ) | ({} if built_in else passed)
        problems = dict(command_problems(tuned, self.folder, cwd))
        if problems := problems or dict(key_problems(profile, self.folder)):
            raise refusal(profile_path, problems)
        self.finder = Finder(profile, path, environ)
        if problems := dict(role_problems(profile, self.finder.roles())):
            raise refusal(profile_path, problems)
        step = {"command": self.code.held_out_command}
        verify = profile.verify and profile.verify.model_copy(update=step)
        own = tuned.model_copy(update={"verify": verify})
        super().__init__(own, profile_path, environ=environ, built_in=built_in)

    def hash_sources(self) -> dict[str, str]:
        return hash_files(self.finder.roles().frozen, self.folder)

    def describe(self) -> str:
        def names(files: Paths) -> str:
            return some_of(sorted(os.path.relpath(path, self.folder) for path in files))

        roles, code = self.finder.roles(), self.code
        seen, held_out = roles.of_program(False), code.held_out_command or self._command
        lines = [f"command: {shlex.join(self._command)}", f"scorer: {shlex.join(self._scorer())}"]
        if self.profile.verify:
            lines.append(f"verify: {shlex.join(held_out)}, then {shlex.join(self._scorer(True))}")
        limits = f"{code.memory_mb} MB of memory, {code.disk_mb} MB of artifacts"
        lack = why_no_sandbox()
        bare = f"none, so each run of written code waits for approval: {lack}"
        return "\n".join(
            [
                *lines,
                f"folder: {self._cwd}",
                f"program: {self.locate(self._command[0]) or 'not found'}",
                f"editable: {names(roles.editable)}",
                f"it may also read: {names(seen - roles.editable)}",
                f"kept from it: {names(roles.frozen - seen)}, and all else",
                f"sandbox: {bare if lack else f'bubblewrap, {limits}'}",
            ]
        )

    def check(self) -> None:
        for name, *_ in commands_of(self.profile).values():
            if not (placeholders(name) or self.locate(name)):
                raise BlockedError(self.how_to_get(name))

    def launch(self, run: Run) -> Launch:
        return super().launch(without_code(run))

    def scoring(self, run: Run) -> Launch:
        """The scorer is given no parameters, so it treats every configuration alike."""
        words = tuple(fill(word, run) for word in self._scorer(run.job.candidate is not None))
        env = environment(self._environ, self.profile.runner, run) | {"PWD": str(self._cwd)}
        return Launch(words, self._cwd, env)

    def located(self, launch: Launch) -> tuple[Launch, Interpreter | None]:
        """With its program's whole path, and the Python that it is or may start."""
        name, *rest = launch.argv
        program = os.path.normpath(self.locate(name) or name)
        if is_python(program):
            python = interpreter(program, self._cwd)
            return replace(launch, argv=(str(python.program), *rest)), python
        launch = replace(launch, argv=(program, *rest))
        try:
            python = interpreter(self.locate("python3") or "python3", self._cwd)
        except BlockedError:  # it may need none
            return launch, None
        path = os.pathsep.join((str(python.program.parent), launch.env.get("PATH", os.defpath)))
        return replace(launch, env={**launch.env, "PATH": path}), python

    def _scorer(self, is_held_out: bool = False) -> tuple[str, ...]:
        return (is_held_out and verify_command(self.profile)) or self.code.scorer or ()


def without_code(run: Run) -> Run:
    config = {name: value for name, value in run.job.config.items() if name != CODE}
    return replace(run, job=replace(run.job, config=config))
