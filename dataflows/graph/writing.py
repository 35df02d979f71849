"""Writes a graph as the short dora YAML that a person would."""

import yaml

from dataflows.graph.file import Graph


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def as_yaml(graph: Graph) -> str:
    tables = graph.model_dump(by_alias=True, exclude_defaults=True)
    listed = {key: list(entries) for key, entries in tables.items()}
    return yaml.dump(listed, Dumper=_Dumper, sort_keys=False)
