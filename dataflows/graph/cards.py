"""A graph as an evaluation card tells it, and the cards as the validator asks of them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from dataflows.graph.file import Node
from dataflows.graph.manifest import Manifest, Safety
from dataflows.graph.registry import Registry
from engine.core.model import Config
from engine.runners.imports import with_imports
from engine.runners.named import named_files
from engine.runners.sources import hash_files
from engine.skills.card import CardNode, Conditions, Scope
from engine.skills.library import Library
from engine.skills.standing import Skill, State, skill_named

if TYPE_CHECKING:
    from dataflows.graph.bench import Bench


@dataclass(frozen=True)
class Skills:
    """The library, beside the nodes' files. Each node is hashed once, so keep none for long."""

    library: Library = field(default_factory=Library)
    _hashed: dict[tuple[Path, str], dict[str, str]] = field(default_factory=dict)

    def all(self) -> list[Skill]:
        return [skill_named(self.library, name, self._hashes) for name in self.library.names()]

    def named(self, name: str) -> Skill:
        """Raises `BadInputError` if there is none."""
        self.library.require(name)
        return skill_named(self.library, name, self._hashes)

    def is_evaluated(self, manifest: Manifest, robot: str | None) -> bool:
        for name in self.library.names():
            card = self.library.card(name).sound
            nodes = card.nodes if card and robot in (None, card.robot) else ()
            own = (node for node in nodes if node.name == manifest.name)
            if any(node.hashes == self._of(manifest, node.args) for node in own) and (
                skill_named(self.library, name, self._hashes).state is State.READY
            ):
                return True
        return False

    def nodes_of(self, bench: Bench, config: Config) -> list[CardNode]:
        params = bench.node_params(config)
        return [self._node(bench, n, params.get(n.id, {})) for n in bench.graph_for(config).nodes]

    def _node(self, bench: Bench, node: Node, params: Config) -> CardNode:
        manifest, folder = bench.manifest_of(node), bench.graph_path.parent
        programs = () if manifest else _programs(node, folder)
        return CardNode(
            id=node.id,
            name=manifest.name if manifest else node.path,
            manifest=str(manifest.file) if manifest and not manifest.is_built_in else None,
            programs=programs,
            is_trusted=bool(manifest and manifest.safety is Safety.TRUSTED),
            is_motion=not manifest or manifest.safety is Safety.MOTION,  # nothing says it is not
            inputs=node.inputs,
            args=node.args,
            env=node.env,
            params=params,
            hashes=self._of(manifest, node.args) if manifest else _untyped(programs),
        )

    def _hashes(self, node: CardNode, folders: tuple[str, ...]) -> dict[str, str]:
        if node.programs:
            return _untyped(node.programs)
        homes = [Path(node.manifest).parent, *map(Path, folders)] if node.manifest else []
        return self._of(Registry.load(homes)[node.name], node.args)

    def _of(self, manifest: Manifest, args: str) -> dict[str, str]:
        if (key := (manifest.file, args)) not in self._hashed:
            self._hashed[key] = manifest.hashes(args)
        return self._hashed[key]


def scope_of(bench: Bench) -> Scope:
    """The scene sets the task and judges it, whatever a profile calls itself."""
    perception, scene = bench.profile.nodes.perception, bench.settings.scene
    task = f'"{scene.own.instruction}"' if scene.own else scene.task
    return Scope(task=task, robot=bench.settings.robot, perception=perception)


def conditions_of(bench: Bench) -> Conditions:
    tables = bench.settings.model_dump(mode="json", include={"scene", "guard"})
    files = hash_files(bench.settings.own_files, bench.graph_path.parent)
    return Conditions(simulator=bench.physics, files=files, **tables)


def _programs(node: Node, folder: Path) -> tuple[str, ...]:
    """What an untyped node's command names, such as the module after `-m`."""
    words = shlex.split(node.args)
    named = [node.program(folder), *(folder / word for word in words)]
    named += sorted(named_files([node.path, *words], folder, str(node.env.get("PYTHONPATH", ""))))
    return tuple(dict.fromkeys(str(p) for p in named if p and os.path.isfile(p)))  # noqa: PTH113  a word may be too long for a path


def untyped_files(node: Node, folder: Path) -> set[Path]:
    return _with_imports(_programs(node, folder))


def _with_imports(programs: Iterable[str]) -> set[Path]:
    files = [Path(program) for program in programs]
    return with_imports(files, [file.parent for file in files])


def _untyped(programs: Sequence[str]) -> dict[str, str]:
    return hash_files(_with_imports(programs), Path(programs[-1]).parent)
