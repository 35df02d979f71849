"""Which frozen files a campaign may see edited: those known to play no part in scoring."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from console.copies import Texts
from console.environ import user_environ
from dataflows.foreign.file import publisher, read_graph
from dataflows.graph.bench import find_graph, settings_of
from dataflows.graph.catalogue import ENVIRONMENTS
from engine.core.contract import Profile, RunnerKind
from engine.core.edits import key_changes
from engine.runners.environment import as_text
from engine.runners.named import is_data, named_files
from engine.runners.sources import hash_files, listed_files

_ANEW = "that needs a new campaign"


def scorer_problems(
    profile: Profile,
    profile_path: Path,
    folder: Path,
    sources: Mapping[str, str],
    changed: Mapping[str, str],
    texts: Mapping[str, Texts],
) -> Iterator[str]:
    """`changed` says what became of each file. All are named from `folder`."""
    for said, _ in _findings(profile, profile_path, folder, sources, changed, texts):
        yield f"{said}: {_ANEW}"


def scorer_breaches(
    profile: Profile,
    profile_path: Path,
    folder: Path,
    sources: Mapping[str, str],
    changed: Mapping[str, str],
    texts: Mapping[str, Texts],
) -> list[str]:
    """Those of its problems that change the scene or the verifier."""
    found = _findings(profile, profile_path, folder, sources, changed, texts)
    return [said for said, is_breach in found if is_breach]


def _findings(
    profile: Profile,
    profile_path: Path,
    folder: Path,
    sources: Mapping[str, str],
    changed: Mapping[str, str],
    texts: Mapping[str, Texts],
) -> Iterator[tuple[str, bool]]:
    if profile.kind is RunnerKind.BENCH:  # its scorer is inside the simulator
        name = find_graph(profile, profile_path).name
        if name in changed and not _keeps(texts[name], _simulator):
            yield f"{name} may have changed the simulator", False
        for name in changed.keys() & hash_files(
            settings_of(profile, profile_path).own_files, folder
        ):
            yield f"{name} {changed[name]}, and it is part of the simulator", True
        return
    frozen = {(folder / name).resolve() for name in sources}
    scorer, others = _roles(profile, profile_path, folder)
    for name, what in changed.items():
        path, is_breach = (folder / name).resolve(), True
        if path in scorer:
            why = "it is part of the scorer"
        elif not scorer:
            why = "the program reports its own metrics, with no separate scorer"
            is_breach = path in others and not is_data(path)  # which it may have written itself
        elif not scorer <= frozen:
            why, is_breach = "runner.sources does not freeze all of the scorer", False
        elif path not in others and (name in sources or not path.exists()):
            why, is_breach = "the scorer may read it", False
        elif _rewires_scorer(profile, profile_path, path, texts[name]):
            why = f"it defines the node behind {profile.runner.metrics_topic}"
            is_breach = None not in texts[name]
        else:
            continue
        yield f"{name} {what}, and {why}", is_breach


def delivery_problems(before: Profile, profile: Profile) -> Iterator[str]:
    """A parameter replaces a variable or an option in its node's entry of the graph."""
    if not (topic := before.runner.metrics_topic):
        return
    changes = (change for change in key_changes(before, profile) if not change.is_harmless)
    for name in dict.fromkeys(c.place[1] for c in changes if c.place[0] == "params"):
        nodes = {each.params[name].node for each in (before, profile) if name in each.params}
        if publisher(topic) in nodes:
            yield f"params.{name} changes what the node behind {topic} is given: {_ANEW}"


def _roles(profile: Profile, profile_path: Path, folder: Path) -> tuple[set[Path], set[Path]]:
    """The scorer's files, and those that the program is known to load."""
    spec = profile.runner
    variables = {**user_environ(), **{name: as_text(value) for name, value in spec.env.items()}}
    cwd, python_path = folder / (spec.cwd or ""), variables.get("PYTHONPATH", "")
    verify = profile.verify and profile.verify.command
    scorer = named_files(verify, cwd, python_path) if verify else set()
    if code := profile.code:
        scorer |= named_files(code.scorer or (), cwd, python_path)
        scorer |= set(listed_files(code.labels, folder))
    if spec.command:
        others = named_files(spec.command, cwd, python_path)
    else:
        graph = read_graph(find_graph(profile, profile_path), variables)
        files = {name: node.files(variables) for name, node in graph.nodes.items()}
        scorer |= files.get(publisher(spec.metrics_topic or ""), set())
        others = graph.files.union(*files.values())
    return {path.resolve() for path in scorer}, {path.resolve() for path in others}


def _rewires_scorer(profile: Profile, profile_path: Path, path: Path, texts: Texts) -> bool:
    """Whether this file's edit may reach the entry of the node that publishes the metrics."""
    if not (topic := profile.runner.metrics_topic):
        return False

    def entry(graph: dict[str, Any]) -> object:
        nodes = [node for node in graph["nodes"] if node["id"] == publisher(topic)]
        return nodes and graph | {"nodes": nodes}

    graph_path = find_graph(profile, profile_path)
    if path == graph_path.resolve():
        return not _keeps(texts, entry)
    text = graph_path.read_text("utf-8", errors="replace")
    is_in_a_module = not _keeps((text, text), entry)
    return is_in_a_module and path.suffix in (".yml", ".yaml")


def _simulator(graph: dict[str, Any]) -> object:
    return [node["path"] for node in graph["nodes"] if node["path"] in ENVIRONMENTS]


def _keeps(texts: Texts, part: Callable[[dict[str, Any]], object]) -> bool:
    """Whether both versions of a graph are known, and have that part in common."""
    try:
        old, new = (text and part(yaml.safe_load(text)) for text in texts)
    except (yaml.YAMLError, ValueError):  # PyYAML takes 2027-13-45 for a date
        return False
    return bool(old) and old == new
