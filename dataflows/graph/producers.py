"""Which nodes can be fed from an environment, and why the others cannot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from dataflows.graph.manifest import ENVIRONMENT, Manifest
from dataflows.graph.slots import timer_for


@dataclass
class Producers:
    """It matches ports by schema alone, and is told what the validator refuses."""

    environment: Manifest
    nodes: list[Manifest]
    _refused: dict[str, str] = field(default_factory=dict)  # by name, why
    _unwired: dict[tuple[str, str, str], str] = field(default_factory=dict)  # reader, input, sender
    _depths: dict[str, int] = field(default_factory=dict)  # nodes from the environment to each

    def __post_init__(self) -> None:
        self.nodes = sorted((m for m in self.nodes if m.provides != ENVIRONMENT), key=_name)
        self._measure()

    def copy(self) -> Self:
        return replace(self, _refused=dict(self._refused), _unwired=dict(self._unwired))

    def refuse(self, node: Manifest, why: str) -> None:
        self._refused.setdefault(node.name, why)
        self._measure()

    def unwire(self, reader: Manifest, port: str, sender: Manifest, why: str) -> None:
        self._unwired.setdefault((reader.name, port, sender.name), why)
        self._measure()

    def giving(self, schema: str) -> list[Manifest]:
        return [m for m in (self.environment, *self.nodes) if output_of(m, schema)]

    def source(self, reader: Manifest, port: str) -> Manifest | None:
        """Of the usable producers, the nearest to the environment, and then the first by name."""
        usable = (
            sender
            for sender in self.giving(reader.inputs[port].schema)
            if sender.name in self._depths and (reader.name, port, sender.name) not in self._unwired
        )
        return min(usable, key=lambda sender: self._depths[sender.name], default=None)

    def unfed(self, reader: Manifest) -> list[str]:
        ports = ((name, port) for name, port in reader.inputs.items() if not port.optional)
        return [name for name, port in ports if not (self.source(reader, name) or timer_for(port))]

    def why_not(self, node: Manifest) -> str | None:
        if node.name in self._refused:
            return self._refused[node.name]
        schemas = dict.fromkeys(node.inputs[port].schema for port in self.unfed(node))
        return f"it needs {' and '.join(schemas)}" if schemas else None

    def dead_ends(self, reader: Manifest) -> Iterator[str]:
        """For each input that nothing can feed, from this node backwards."""
        readers, said = [reader], set()
        for each in readers:
            for port in () if each.name in self._refused else self.unfed(each):
                senders = self.giving(schema := each.inputs[port].schema)
                why = _ruled_out((s, self._why_unwired(each, port, s)) for s in senders)
                if (schema, why) not in said:
                    yield f"{schema}, which {each.name} needs, has no usable producer: {why}"
                said.add((schema, why))
                readers += [s for s in senders if s not in readers and s.name not in self._depths]

    def _why_unwired(self, reader: Manifest, port: str, sender: Manifest) -> str:
        return self._unwired.get((reader.name, port, sender.name)) or self.why_not(sender) or ""

    def _measure(self) -> None:
        self._depths = {self.environment.name: 0}
        while fed := [m for m in self.nodes if m.name not in self._depths and not self.why_not(m)]:
            self._depths |= dict.fromkeys(map(_name, fed), max(self._depths.values()) + 1)


def output_of(manifest: Manifest, schema: str) -> str | None:
    return next((name for name, port in manifest.outputs.items() if port.schema == schema), None)


def _name(manifest: Manifest) -> str:
    return manifest.name


def _ruled_out(reasons: Iterable[tuple[Manifest, str]]) -> str:
    said = ", ".join(f"{sender.name} is ruled out ({why})" for sender, why in reasons)
    return said or "no node in the registry gives it"
