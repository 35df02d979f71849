"""Takes a study through its seeds and looks, from wherever its folder shows it to be."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from console.studies.blind import read_key
from console.studies.plan import Plan, load_plan
from console.studies.running import Worker, has_begun, library, motion_in
from engine.core.model import Record
from engine.core.verdicts import Status
from engine.journal.store import read_journal
from engine.skills.place import CARDS, records_in
from engine.studies.arms import Treatment
from engine.studies.blinding import Key, draw_key, masked
from engine.studies.cells import Audited, audited, cell_of
from engine.studies.design import Rule, Slot
from engine.studies.ledger import Entry, Ledger, save
from engine.studies.record import Cell, EarlierRun, StudyRecord
from engine.studies.verdict import conclude

_EARLIER_SEEDS = 2**62  # above any of a study's own
_SESSION = "one session on the rig, in which one operator judged both policies blind"


class Unfinished(Record):
    """The `--json` document of a study that can be resumed."""

    status: Status
    reason: str
    run: str = ""  # the campaign that it waits for
    gate: str | None = None


class UnfinishedError(Exception):
    def __init__(self, why: Unfinished) -> None:
        self.why = why


class Study:
    def __init__(
        self, plan: Plan, ledger: Ledger, worker: Worker, say: Callable[[str], None]
    ) -> None:
        self._plan, self._ledger, self._worker, self._say = plan, ledger, worker, say
        self._design, self._digest = plan.design, plan.frozen.digest
        self._earlier: dict[str, EarlierRun] = {}

    def run(self) -> StudyRecord:
        """Raises `UnfinishedError` and `StoppedError`. Hold the ledger meanwhile."""
        design, cells = self._design, list[Cell]()
        for count, seed in enumerate(design.seeds, 1):
            cells += map(self._cell, design.block(seed, self._digest))
            if count in design.all_looks:
                finding = conclude(design, cells, count)
                if finding.stopped_early:
                    break
                if count < len(design.seeds):
                    self._say(f"Look after {count} seeds: not yet decided")
        record = StudyRecord(
            **dict(finding),
            name=design.name,
            frozen=self._digest,
            replicate=_SESSION if design.rig else "one campaign of each arm, on the same seed",
            design=design,
            differences=self._plan.differences,
            cells=tuple(cells),
            earlier=tuple(self._earlier.values()),
        )
        return self._ledger.publish(record)

    def _cell(self, slot: Slot) -> Cell:
        given, name, key = self._plan.arms[slot.setting][slot.arm], str(slot), None
        if self._plan.rig:
            name = str(slot._replace(arm="session"))
            given, key = self._blinded(slot.setting, name)
        kept = self._kept(slot) if given.skills == "kept" else None
        if self._ledger.entry(name) is None:
            run = self._campaign(name, given, slot.seed, kept)
            seen, stick = None, self._design.yardstick
            if stick:
                common = self._plan.yardsticks[slot.setting][slot.arm]
                with library(self._ledger.skills_of(name)):
                    seen = self._worker.yardstick(common, run, stick.episodes)
            control = self._plan.arms[slot.setting][self._design.control]
            motion = motion_in(run, control) if self._design.measures_motion else {}
            self._enter(name, Entry(head=read_journal(run).head, yardstick=seen, motion=motion))
        return cell_of(self._design, slot, given, self._audited(name), key)

    def _blinded(self, setting: str, name: str) -> tuple[Treatment, Key]:
        arms, file = self._plan.arms[setting], (self._ledger.folder / "keys" / name).absolute()
        if not (file.exists() or has_begun(self._ledger.run_of(name))):
            save(file, draw_key(self._design, arms).model_dump_json())
        key, given = read_key(file), arms[self._design.control]
        changes = masked(given.profile, key.param, file)
        return replace(given, profile=given.profile.model_copy(update={"changes": changes})), key

    def _kept(self, slot: Slot) -> Path:
        """The library that the earlier campaign left."""
        assert self._design.earlier
        is_shared = self._design.earlier.shared
        seed = self._design.seeds[0] if is_shared else slot.seed
        name = str(Slot(slot.setting, seed, "_earlier"))
        skills = self._ledger.skills_of(name)
        if self._ledger.entry(name) is None:
            run = self._campaign(name, self._plan.earlier[slot.setting], _EARLIER_SEEDS + seed)
            with library(skills):
                self._worker.register(run, self._design.name)
            self._enter(name, Entry(head=read_journal(run).head))
        if name not in self._earlier:
            found = self._audited(name)
            self._earlier[name] = EarlierRun(
                name=name,
                status=found.status,
                head=found.head,
                audit=found.standing,
                episodes=sum(s.episodes for s in found.facts.everything) if found.facts else 0,
                registered=bool(records_in(skills / CARDS)),
            )
        return skills

    def _campaign(self, name: str, given: Treatment, seed: int, kept: Path | None = None) -> Path:
        self._worker.check()
        run = self._ledger.run_of(name)
        self._say(f"{'Resuming' if has_begun(run) else 'Running'} {name}")
        with library(self._ledger.skills_of(name), kept):
            intent = f"Cell {name} of the study {self._design.name}, frozen as {self._digest}"
            state = self._worker.campaign(given, seed, run, self._plan.rig, intent)
        assert state.status
        if state.status is Status.BLOCKED and state.spending.is_unavailable:
            # No rule makes this a cell: it would count against the arm, or silently drop pairs.
            reason = f"the study is not run, as {name} lacks its model. {state.reason}"
            raise UnfinishedError(Unfinished(status=state.status, reason=reason, run=str(run)))
        is_given_up = state.status is Status.BLOCKED and Rule.BLOCKED in self._design.exclude
        if state.status.resumable and not is_given_up:
            gate = state.open_gate and state.open_gate.id
            why = Unfinished(status=state.status, reason=state.reason, run=str(run), gate=gate)
            raise UnfinishedError(why)
        return run

    def _enter(self, name: str, entry: Entry) -> None:
        self._ledger.check(load_plan(self._plan.path, self._plan.planners).frozen)
        self._ledger.enter(name, entry)
        self._say(f"  ended, with head {entry.head}")

    def _audited(self, name: str) -> Audited:
        self._worker.check()
        entry = self._ledger.entry(name)
        assert entry
        return audited(self._ledger.run_of(name), entry)
