"""The nodes that a graph can name: the built-in ones, and those in the user's folders."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from platformdirs import user_config_path

from dataflows.graph.checks.problem import Code
from dataflows.graph.manifest import BUILT_IN_FOLDER, ENVIRONMENT, PREFIX, SUFFIX, Manifest
from dataflows.graph.manifest_file import Written, check_manifest, manifest_refusal, resolve
from dataflows.graph.schemas import Schema
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.problems import Problems, refusal, suggest
from engine.core.profile import read_toml

LOCAL_FOLDER = "nodes"
_BUILT_IN = "a built-in node"


@dataclass(frozen=True)
class Registry:
    """A name may be given with or without its `benchside:`."""

    manifests: Mapping[str, Manifest]
    broken: Mapping[str, BadInputError] = field(default_factory=dict)  # why each is unusable
    schemas: Mapping[str, list[Schema]] = field(default_factory=dict)  # that users declare
    scripts: Mapping[Path, Manifest | None] = field(default_factory=dict)

    @classmethod
    def load(cls, folders: Iterable[Path] = ()) -> Self:
        """The built-in nodes, and those of any of these folders that exist."""
        files = [file for folder in folders for file in sorted(folder.glob(f"*{SUFFIX}"))]
        claims: dict[str, list[Path]] = defaultdict(list)
        read: dict[Path, Written] = {}
        broken = {}
        for file in {file.resolve(): file.absolute() for file in files}.values():
            name = file.name.removesuffix(SUFFIX)
            try:
                data = read_toml(file, "manifest")
                name = given if isinstance(given := data.get("name"), str) else name
                read[file] = check_manifest(data, file)
            except BadInputError as error:
                broken[name] = error
            claims[name].append(file)

        schemas = defaultdict(list)
        for written in read.values():
            for name, schema in written.schemas.items():
                schemas[name].append(schema)
        manifests = {name: built_in(name) for name in _built_in_names()}
        for file, written in read.items():
            name = written.name
            rivals = [str(other) for other in claims[name] if other != file]
            try:
                if rivals := rivals + [_BUILT_IN] * (name in _built_in_names()):
                    raise _clash(file, name, rivals[0])
                manifests[name] = resolve(written, file, schemas)
            except BadInputError as error:
                broken[name] = error
        return cls({n: m for n, m in manifests.items() if n not in broken}, broken, dict(schemas))

    @classmethod
    def of_profile(cls, profile: Profile, profile_path: Path) -> Self:
        """Raises `BadInputError` if a folder that it lists is not there."""
        return cls.load(folders_of(profile, profile_path))

    def __iter__(self) -> Iterator[Manifest]:
        return iter(self.manifests.values())

    def __contains__(self, name: str) -> bool:
        return name.removeprefix(PREFIX) in self.manifests

    def __getitem__(self, name: str) -> Manifest:
        """Raises `BadInputError` if it is unknown or broken."""
        name = name.removeprefix(PREFIX)
        if name not in self.manifests:
            unknown = f'there is no node "{name}"; {suggest(name, self.manifests)}'
            raise self.broken.get(name) or BadInputError(unknown)
        return self.manifests[name]

    def providing(self, what: str, robot: str | None = None) -> list[Manifest]:
        return [m for m in self if m.provides == what and (robot is None or m.fits(robot))]

    def manifest_for(self, path: str, folder: Path) -> Manifest | None:
        """Of a node's `path`, in a graph in `folder`. None if it is untyped.

        Raises `BadInputError` if it is an unknown name, or its manifest is broken.
        """
        if path.startswith(PREFIX):
            return self[path]
        script = _script(path, folder)
        return self.scripts[script] if script in self.scripts else self._beside(script)

    def with_task(self, columns: Mapping[str, str]) -> Self:
        """Its environments' `task` has these columns, in place of a pick's."""
        told = {
            m.name: m.model_copy(
                update={
                    "outputs": m.outputs | {"task": replace(m.outputs["task"], columns=columns)}
                }
            )
            for m in self.providing(ENVIRONMENT)
        }
        return replace(self, manifests={**self.manifests, **told})

    def with_scripts(self, paths: Iterable[str], folder: Path) -> Self:
        """Also knows a graph's scripts by name, and reads their manifests no more."""
        registry = self
        for path in (path for path in paths if not path.startswith(PREFIX)):
            manifest = registry.manifest_for(path, folder)
            registry = replace(
                registry,
                manifests={**registry.manifests, **({manifest.name: manifest} if manifest else {})},
                scripts={**registry.scripts, _script(path, folder): manifest},
            )
        return registry

    def _beside(self, script: Path) -> Manifest | None:
        if (file := _manifest_file(script)) is None:
            return next((m for m in self if m.script == script), None)
        manifest = resolve(check_manifest(read_toml(file, "manifest"), file), file, self.schemas)
        if manifest.name in self.broken:
            raise self.broken[manifest.name]
        rival = self.manifests.get(manifest.name, manifest)
        if rival.file.resolve() != file.resolve():
            raise _clash(file, manifest.name, _BUILT_IN if rival.is_built_in else str(rival.file))
        if manifest.script != script:
            fix = f'write script = "{script.name}", or rename this file'
            raise manifest_refusal(file, {("run",): f"does not run the script beside it; {fix}"})
        return manifest


def _script(path: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder.absolute() / path))


def _manifest_file(script: Path) -> Path | None:
    """The one of the same name, or else the first beside it that says that it runs it."""
    if not os.path.isfile(script):  # noqa: PTH113  it may be too long for a path
        return None
    if os.path.isfile(named := script.with_name(script.stem + SUFFIX)):  # noqa: PTH113
        return named
    for file in sorted(script.parent.glob(f"*{SUFFIX}")):
        with suppress(BadInputError):
            run = read_toml(file, "manifest").get("run")
            if isinstance(run, dict) and _script(str(run.get("script")), file.parent) == script:
                return file
    return None


def _clash(file: Path, name: str, rival: str) -> BadInputError:
    clash = f'"{name}" is also the name of {rival}; rename this one'
    code = Code.TRUSTED_NAME if rival == _BUILT_IN else Code.ID_TAKEN
    return manifest_refusal(file, {("name",): clash}, code)


def folders_of(profile: Profile, profile_path: Path) -> list[Path]:
    """Raises `BadInputError` if one that it lists is not there."""
    home, listed = profile_path.absolute().parent, profile.nodes.folders
    folders = [home / os.path.expanduser(name) for name in listed or ()]  # noqa: PTH111  it never raises
    missing: Problems = {
        ("nodes", "folders", index): f"there is no folder {folder}; create it, or remove this"
        for index, folder in enumerate(folders)
        if not folder.is_dir()
    }
    if missing:
        raise refusal(profile_path, missing)
    return [*([home / LOCAL_FOLDER] if listed is None else folders), user_folder()]


def user_folder() -> Path:
    return user_config_path("benchside") / LOCAL_FOLDER


@cache
def built_in(name: str) -> Manifest:
    file = BUILT_IN_FOLDER / f"{name.removeprefix(PREFIX)}{SUFFIX}"
    return resolve(check_manifest(read_toml(file, "manifest"), file), file, {})


@cache
def _built_in_names() -> list[str]:
    return sorted(file.name.removesuffix(SUFFIX) for file in BUILT_IN_FOLDER.glob(f"*{SUFFIX}"))
