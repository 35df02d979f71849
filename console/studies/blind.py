"""The only part of a blind session that knows which policy a code stands for."""

from dataclasses import replace
from pathlib import Path

from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.live import Interest, Live
from engine.core.observation import Fault, Observation
from engine.core.runner import Job
from engine.studies.blinding import Key, unmasked
from engine.studies.ledger import load
from hardware.bridge.runner import BridgeRunner
from hardware.rigs.file import Found

_WITHHELD = "withheld, as this session is blind"


def read_key(path: Path) -> Key:
    if (key := load(path, Key)) is None:
        raise BadInputError(f"{path}: a blind session's key is not there; put its study back")
    return key


class BlindRunner(BridgeRunner):
    """Whatever a node says or sends could name its policy, so none of it is passed on."""

    def __init__(self, profile: Profile, path: Path, found: Found, *, headless: bool) -> None:
        assert profile.task
        self._key = read_key(Path(profile.task.blind))
        super().__init__(unmasked(profile, self._key), path, found, headless=headless)

    def run(self, job: Job) -> Observation:
        name, values = self._key.param, self._key.values
        seen = super().run(replace(job, config=job.config | {name: values[str(job.config[name])]}))
        hidden = {"fault": _bare(seen.fault), "grounds": seen.grounds and _WITHHELD, "swaps": ()}
        return seen.model_copy(update=hidden)

    def check(self) -> Fault | None:
        return _bare(super().check())

    def look(self, interest: Interest) -> None:
        super().look(Interest(scene=interest.scene))

    def live(self) -> Live:
        live = super().live()
        nodes = tuple(replace(node, detail="") for node in live.nodes)
        note = f"Topics are {_WITHHELD}."
        return replace(live, nodes=nodes, topics=(), samples=(), output=(), topics_note=note)


def _bare(fault: Fault | None) -> Fault | None:
    return fault and Fault(kind=fault.kind, node=fault.node, detail=_WITHHELD)
