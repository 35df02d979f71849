"""A copy of the files that confined code may see, with an agent's text in place of the user's."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

_LARGEST_COPY_BYTES = 1 << 20
_MOST_MOUNTED = 200


class Mirror:
    """Each file lies under `root` at its whole path, so the paths between them still hold."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder
        self.of(folder).mkdir(parents=True)

    def of(self, path: Path) -> Path:
        return self._root / path.relative_to("/")

    def fill(self, files: Iterable[Path], texts: Mapping[Path, str]) -> list[Path]:
        """Returns those to show where they are: large ones, and those from beyond the folder.

        The paths of `texts` have no link in them. A file that is a link to one gets its text too.
        """
        sizes, uncopied = {path: path.stat().st_size for path in files}, []
        for rank, path in enumerate(sorted(sizes, key=sizes.__getitem__, reverse=True)):
            is_large = sizes[path] > _LARGEST_COPY_BYTES and rank < _MOST_MOUNTED
            is_inside = path.is_relative_to(self._folder)
            if is_inside and (text := texts.get(path.resolve())) is not None:
                self._place(path).write_bytes(text.encode())
                shutil.copymode(path, self.of(path))
            elif is_inside and not is_large:
                shutil.copy(path, self._place(path))
            else:
                uncopied.append(path)
        return uncopied

    def link(self, paths: Iterable[Path]) -> None:
        """In place of mounts, where there is no sandbox."""
        for path in paths:
            if not os.path.lexists(place := self._place(path)):
                place.symlink_to(path)

    def make_room(self, paths: Iterable[Path]) -> None:
        """A mount needs its place in the copy, which is read-only by then."""
        for path in paths:
            if not (place := self._place(path)).exists():
                place.mkdir() if path.is_dir() else place.touch()

    def _place(self, path: Path) -> Path:
        (place := self.of(path)).parent.mkdir(parents=True, exist_ok=True)
        return place
