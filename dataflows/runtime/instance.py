"""One running dora instance: its processes, its lanes, and the links to their trusted nodes."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Graph
from dataflows.runtime.launch import environment, write_instance
from dataflows.runtime.link import Link, listen
from dataflows.runtime.messages import Message, TopicCount
from dataflows.runtime.private import PYTHON
from dataflows.runtime.relay.order import ending_file, stage_folder
from dataflows.runtime.strays import kill_marked
from dataflows.runtime.switches import Switches
from dataflows.runtime.window import Window
from engine.core.live import Scene
from engine.core.observation import Fault, FaultKind
from engine.core.secrets import redacted
from engine.runners.tree import sweep

_LOG_TAIL_BYTES = 1 << 20
_NICE = 5


@dataclass(eq=False)
class Lane:
    """One copy of the graph, with its own simulator."""

    folder: Path
    listeners: dict[str, socket.socket] = field(default_factory=dict)
    links: dict[str, Link] = field(default_factory=dict)
    topics: Mapping[str, TopicCount] = field(default_factory=dict)
    scene: Scene | None = None
    window: Window = field(init=False)

    def __post_init__(self) -> None:
        self.window = Window(self.folder)
        self._counting = threading.Lock()

    def take_counts(self, topics: Mapping[str, TopicCount]) -> None:
        """They come by the link and by the window, so an older one may come later."""
        with self._counting:
            if _messages(topics) >= _messages(self.topics):
                self.topics = topics


def _messages(topics: Mapping[str, TopicCount]) -> int:
    return sum(count.messages for count in topics.values())


class Instance:
    def __init__(self, bench: Bench, graph: Graph) -> None:
        self.graph = graph
        # What dora calls each node: its id at the launch, and ID.NUMBER once it has been swapped.
        self.names = {node.id: node.id for node in graph.nodes} | {RECORDER: RECORDER}
        self.folder = Path(tempfile.mkdtemp(prefix="benchside-"))
        count = bench.settings.simulator.processes
        self.lanes = [Lane(self.folder / f"lane_{n}") for n in range(1, count + 1)]
        self._send_timeout_s = bench.settings.simulator.silence_s
        self._log_offsets: dict[Path, int] = {}
        self._unsaved: dict[Path, bytes] = {}  # logs, by their place in a job's folder
        try:
            self.switches = Switches(self.folder)
            for lane in self.lanes:
                lane.folder.mkdir()
                for node in (bench.graph.simulator.id, RECORDER):
                    lane.listeners[node] = listen(lane.folder / f"{node}.sock")
            write_instance(self.folder, bench, graph, [lane.folder for lane in self.lanes])
            with (self.folder / "keeper.log").open("wb") as log:
                self._keeper = subprocess.Popen(
                    [*PYTHON, "-m", "dataflows.runtime.keeper", self.folder],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env=environment(),
                    start_new_session=True,  # the terminal's signals are the console's to handle
                )
            if not bench.is_on_rig:
                _give_way(self._keeper.pid)
        except BaseException:
            shutil.rmtree(self.folder)
            raise

    def send(self, lane: Lane, node: str, message: Message) -> None:
        """A node that does not take it is dead or hung, which the caller watches for."""
        with suppress(OSError):
            if link := lane.links.get(node):
                link.send(message)

    def messages(self, timeout_s: float) -> Iterator[tuple[Lane, str, Message | None]]:
        """Wait for the trusted nodes, and yield what they said. None means that one connected."""
        poller = select.poll()
        for lane in self.lanes:
            for source in (*lane.listeners.values(), *(k.socket for k in lane.links.values())):
                poller.register(source, select.POLLIN)
        readable = {descriptor for descriptor, _ in poller.poll(timeout_s * 1000)}
        for lane in self.lanes:
            for node, listener in list(lane.listeners.items()):
                if listener.fileno() in readable:
                    with lane.listeners.pop(node):  # whoever asks later gets no seeds
                        lane.links[node] = Link(listener.accept()[0])
                    lane.links[node].socket.settimeout(self._send_timeout_s)
                    yield lane, node, None
            for node, link in list(lane.links.items()):
                try:
                    while message := link.receive(0):
                        yield lane, node, message
                except (EOFError, OSError):
                    lane.links.pop(node).socket.close()

    def crash(self) -> Fault | None:
        """The first program to have ended, as the others may only have followed it."""
        return next(iter(self.crashes(self.names.values())), None)

    def crashes(self, names: Collection[str]) -> list[Fault]:
        """Of dora's own programs, and of the nodes that it knows by these names."""
        if self._keeper.poll() is not None:
            return [self._fault(self.folder / "keeper.exit", self._keeper.returncode)]
        ended = []
        with suppress(FileNotFoundError):  # the keeper was told to end, and is tidying up
            nodes = (path for path in self.folder.glob("*/*.exit") if path.stem in names)
            for path in (*self.folder.glob("*.exit"), *nodes):
                status = path.read_text().strip()
                if status and not (
                    path.match("start_*.exit") and path.parent == self.folder and status == "0"
                ):
                    ended.append((status == "0", path.stat().st_mtime_ns, path, int(status)))
        return [self._fault(*each[2:]) for each in sorted(ended)]

    def _fault(self, path: Path, status: int) -> Fault:
        with suppress(FileNotFoundError):  # a relay knows best how its node ended
            return Fault.model_validate_json(ending_file(path.with_suffix("")).read_bytes())
        is_node = path.parent != self.folder
        name = _node_of(path) if is_node else f"dora {path.stem.partition('_')[0]}"
        number = -status if status < 0 else status - 128  # a shell adds 128 to a signal
        if number in signal.valid_signals():
            detail = f"{name} was ended by signal {number} ({signal.strsignal(number)})"
        else:
            detail = f"{name} exited with status {status}"
            lines = _tail(path.with_suffix(".log"), 0).decode(errors="replace").strip().splitlines()
            detail += f": {lines[-1].strip()[:300]}" if lines else ""
        return Fault(kind=FaultKind.NODE_CRASH, node=name, detail=detail)

    def groups(self) -> dict[int, str]:
        """The process group of each node in each lane, with its id."""
        found = {}
        with suppress(FileNotFoundError):
            for path in self.folder.glob("*/*.pid"):
                if pid := path.read_text().strip():
                    found[int(pid)] = _node_of(path)
        return found

    def save_logs(self, folder: Path) -> None:
        """Keep what each node has printed since the last call."""
        for log in self.folder.glob("*/*.log"):
            self._read_log(log)
        unsaved, self._unsaved = self._unsaved, {}
        for place, text in unsaved.items():
            (folder / place.parent).mkdir(exist_ok=True)
            (folder / place).write_bytes(os.fsencode(redacted(os.fsdecode(text))))

    def end(self, name: str) -> None:
        """Kill a node in every lane, with all that it started. Only its log is kept."""
        stems = [lane.folder / name for lane in self.lanes]
        kill_marked(self._keeper.pid, stems)
        for stem in stems:
            self._read_log(log := Path(f"{stem}.log"))
            self._log_offsets.pop(log, None)
            for suffix in ("sh", "log", "pid", "exit"):
                Path(f"{stem}.{suffix}").unlink(missing_ok=True)
            ending_file(stem).unlink(missing_ok=True)
            shutil.rmtree(stage_folder(stem), ignore_errors=True)

    def _read_log(self, log: Path) -> None:
        offset = self._log_offsets.get(log, 0)
        with suppress(FileNotFoundError):
            self._log_offsets[log] = log.stat().st_size
        if text := _tail(log, offset):
            place = Path(log.parent.name, f"{_node_of(log)}.log")
            self._unsaved[place] = (self._unsaved.get(place, b"") + text)[-_LOG_TAIL_BYTES:]

    def close(self) -> None:
        assert self._keeper.stdin
        self._keeper.stdin.close()
        try:
            self._keeper.wait(5)
        except subprocess.TimeoutExpired:
            self._keeper.kill()
        if self._keeper.wait():  # it did not get to tidy up
            sweep(self._keeper.pid)
            shutil.rmtree(self.folder, ignore_errors=True)
        for lane in self.lanes:
            for source in (*lane.listeners.values(), *(k.socket for k in lane.links.values())):
                source.close()


def _node_of(file: Path) -> str:
    return file.name.partition(".")[0]


def _give_way(pid: int) -> None:
    """Simulators fill every core, and the console must not wait behind them for a key."""
    os.setpriority(os.PRIO_PROCESS, pid, max(_NICE, os.getpriority(os.PRIO_PROCESS, 0)))
    with suppress(OSError):  # where the kernel shares time by session, only this counts
        Path(f"/proc/{pid}/autogroup").write_text(str(_NICE))


def _tail(log: Path, offset: int) -> bytes:
    with suppress(FileNotFoundError), log.open("rb") as file:
        file.seek(max(offset, log.stat().st_size - _LOG_TAIL_BYTES))
        return file.read(_LOG_TAIL_BYTES)
    return b""


def ticks() -> Iterator[float]:
    """The time between calls, capped, so that a console that was frozen blames no node for it."""
    last_s = time.monotonic()
    while True:
        now_s = time.monotonic()
        yield min(now_s - last_s, 0.5)
        last_s = now_s
