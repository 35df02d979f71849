"""Turn a README's commands into steps, and find those that a target depends on."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from engine.reproduce import shell
from engine.reproduce.plan import LARGE_MB, Step
from engine.reproduce.preflight import Needs, Repository, canonical, is_among
from engine.reproduce.reading import Command
from engine.reproduce.shell import Kind
from engine.reproduce.tree import under, within

_HEAVY = {"torch", "torchvision", "torchaudio", "tensorflow", "tensorflow_gpu", "vllm"}
_SETTING_UP = re.compile(r"(?i)install|set ?up|require|depend|prereq|start|data|download|prepar")
_REQUIREMENTS = "requirements.txt"


class Steps:
    """`large` holds the numbers that the operator has marked as downloads."""

    def __init__(
        self, repo: Repository, readme: str, commands: Sequence[Command], large: Collection[int]
    ) -> None:
        self._repo, self._commands, self._large = repo, commands, large
        self._home = posixpath.dirname(readme) or "."
        self.of = {c: self._step(c) for c in commands if c.kind not in _IDLE}
        self.writes = {
            c: [p for p in dict.fromkeys(within(s.cwd, w) for w in c.writes) if p and p != "."]
            for c, s in self.of.items()
        }
        self.needs = {c: repo.needs(step, self.writes[c]) for c, step in self.of.items()}

    def _step(self, command: Command) -> Step:
        cwd, text, notes = self._home, command.text, []
        for words in map(shell.words_of, command.context):
            if words[0] == "cd":
                # One into the clone itself, or out of it, leaves it where it is.
                to = within(cwd, words[-1])
                cwd = to if to and (self._repo.has(to) or self._is_made(to)) else cwd
        kind = Kind.DOWNLOAD if command.number in self._large else command.kind
        words = [""] if command.kind is Kind.EXAMPLE else shell.words_of(text)
        if (script := shell.script_of(words)) and not self._repo.has(within(cwd, script) or "."):
            tail = f"/{posixpath.normpath(script)}"
            found = [name for name in self._repo.files if f"/{name}".endswith(tail)]
            if len(found) == 1:
                cwd = found[0][: -len(tail)] or "."
                notes.append(f"from {cwd}, where its script is")
        if command.kind is Kind.INSTALL:
            kind, text = Kind.INSTALL, self._of_this_copy(text, cwd)
        if text != command.written and command.kind is not Kind.EXAMPLE:
            notes.append(f"the README has: {command.written}")
        exports = tuple(each for each in command.context if each.startswith("export"))
        step = Step(
            number=command.number,
            kind=kind,
            text=text,
            cwd=cwd,
            exports=exports,
            note="; ".join(notes),
        )
        is_small = words[0] in ("curl", "wget") and (command.size_mb or LARGE_MB) < LARGE_MB
        return self._weighed(step, kind is Kind.DOWNLOAD and not is_small)

    def _is_made(self, folder: str) -> bool:
        return any(c.kind is Kind.PREPARE and folder in c.text.split() for c in self._commands)

    def _weighed(self, step: Step, is_large: bool = False) -> Step:
        is_heavy = step.kind is Kind.INSTALL and bool(_HEAVY & self._repo.requested(step))
        is_large = is_large or is_heavy or step.number in self._large
        return step.model_copy(update={"is_large": is_large})

    def _of_this_copy(self, text: str, cwd: str) -> str:
        """Installing its published release would check other code than this."""
        words, own = shell.words_of(text), self._repo.package
        root = posixpath.relpath(".", cwd)
        for index, word in enumerate(words[2:], 2):
            name = posixpath.basename(word).removesuffix(".git") if "git+" in word else word
            found = re.fullmatch(r"([\w.-]+)(\[.*\])?(?:[<>=~].*)?", name)
            if own and found and canonical(found[1]) == own:
                return shlex.join([*words[:index], root + (found[2] or ""), *words[index + 1 :]])
        return text

    def missing(self, command: Command, made: Collection[str] = ()) -> list[str]:
        return self._absent(self.needs[command].inputs, made)

    def _absent(self, paths: Sequence[str], made: Collection[str] = ()) -> list[str]:
        return [p for p in paths if not (self._repo.has(p) or any(under(m, [p]) for m in made))]

    def before(self, target: Command) -> list[Command]:
        """In the README's order: its installs, and whatever may make what the target reads."""
        needs = self.needs[target]
        wanted, chosen = set(self._absent([*needs.inputs, *needs.reads])), []
        for command in reversed([c for c in self.of if c is not target]):
            kind, is_near = self.of[command].kind, command.passage.section == target.passage.section
            is_setup = bool(_SETTING_UP.search(command.passage.headings.rpartition(" / ")[2]))
            is_earlier = command.number < target.number
            if kind is Kind.INSTALL:
                is_needed = (is_near or is_setup or is_earlier) and not self.missing(command)
            elif command.number in self._large or wanted & self.makes(command):
                is_needed = is_earlier or kind in (Kind.DOWNLOAD, Kind.PREPARE)
            elif kind in (Kind.DOWNLOAD, Kind.PREPARE) and is_earlier:
                is_unread = target.kind in (Kind.TEST, Kind.EXAMPLE) and not wanted
                is_there = bool(self.writes[command]) and not self._absent(self.writes[command])
                is_needed = is_near or (is_setup and not is_unread)
                is_needed &= not (is_there and kind is Kind.DOWNLOAD)
            else:
                is_needed = False
            if is_needed:
                chosen.append(command)
                wanted -= self.makes(command)
                wanted |= set(self.missing(command))
        texts = {self.of[c].text: c for c in chosen if self.of[c].kind is Kind.INSTALL}
        installs = sorted(texts.values(), key=lambda command: command.number)
        return [*installs, *(c for c in reversed(chosen) if self.of[c].kind is not Kind.INSTALL)]

    def makes(self, command: Command) -> set[str]:
        """What it says that it writes, and what its code names without reading."""
        needs = self.needs[command]
        return {*self.writes[command], *(needs.literals - {*needs.reads, *needs.inputs})}

    def added(
        self, steps: Sequence[Step], needs: Needs, extra: Sequence[str], is_test: bool
    ) -> Iterator[Step]:
        """Installs that the README leaves unsaid. No package's name is guessed from an import."""
        installs = [step for step in steps if step.kind is Kind.INSTALL]
        numbers = count(len(self._commands) + 1)

        def lacking() -> set[str]:
            requested = set().union(*map(self._repo.requested, installs))
            return {name for name in needs.imports if not is_among(name, requested)}

        def add(words: Sequence[str], note: str) -> Step:
            text = shlex.join(["pip", "install", *words])
            step = Step(number=next(numbers), kind=Kind.INSTALL, text=text, note=note)
            installs.append(self._weighed(step))
            return installs[-1]

        if extra:
            yield add(extra, "from --install")
        listed = set(map(canonical, re.findall(r"[\w.-]+", self._repo.text(_REQUIREMENTS))))
        if any(is_among(name, listed) for name in lacking()):
            yield add(["-r", _REQUIREMENTS], "added, as the README's installs leave imports unmet")
        if "pytest" in lacking() and is_test:
            yield add(["pytest"], "added, as the README does not install it")


_IDLE = (Kind.CONTEXT, Kind.UNSUPPORTED)
