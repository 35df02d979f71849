"""Notice edits to a running campaign's profile and frozen files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from console.on_disk import OnDisk
from engine.loop.campaign import Campaign

_STEP_MS = 100  # how often the watcher wakes, and so how long it takes to end
_BURST_MS = 500
_SETTLING_MS = 1000


@contextmanager
def watching(campaign: Campaign, profile_path: Path, rig: str | None) -> Iterator[None]:
    """Enter it before the campaign runs. Nothing is read or watched until it does."""
    disk, over = OnDisk(profile_path, rig, campaign.out), Event()
    campaign.follow(disk)
    watcher = Thread(target=_watch, args=(campaign, disk, over), name="edits")
    watcher.start()
    try:
        yield
    finally:
        over.set()
        disk.in_use.set()
        watcher.join()


def _watch(campaign: Campaign, disk: OnDisk, over: Event) -> None:
    disk.in_use.wait()
    while not over.is_set():
        try:
            _watch_folders(campaign, disk, over)
        except OSError:  # a folder went just then, or the system has no watch to spare
            campaign.check_files()
            over.wait(_SETTLING_MS / 1000)


def _watch_folders(campaign: Campaign, disk: OnDisk, over: Event) -> None:
    """Folders, because an editor may replace a file. It returns once others need watching."""
    from watchfiles import Change, watch

    paths, is_first = disk.paths, True
    folders = _folders(paths)
    for changes in watch(
        *folders,
        watch_filter=None,
        recursive=False,
        step=_STEP_MS,
        debounce=_BURST_MS,
        rust_timeout=_SETTLING_MS,
        yield_on_timeout=True,
        stop_event=over,
        ignore_permission_denied=True,
    ):
        if not (changes or is_first or paths is not disk.paths):
            continue
        paths, changed = disk.paths, {path for _, path in changes}
        ways = {str(way) for path in paths for way in (path, *path.parents)}
        # What an invalid file lacks may be a file that is not yet known.
        may_mend = disk.is_invalid and any(change is Change.added for change, _ in changes)
        # The first look covers what was saved before the watch began.
        if is_first or may_mend or ways & changed:
            campaign.check_files(afresh=may_mend)
        is_first = False
        if changed & set(map(str, folders)) or folders != _folders(disk.paths):
            return


def _folders(paths: frozenset[Path]) -> set[Path]:
    """For a folder that is gone, the nearest that remains."""
    parents = {path.parent for path in paths}
    return {next(filter(Path.is_dir, (parent, *parent.parents))) for parent in parents}
