"""A bench's dataflow, which stays running between jobs, and changes only what it must."""

import time
from collections.abc import Callable
from dataclasses import replace

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Graph
from dataflows.graph.written import written_ids
from dataflows.runtime.dispatch import Dispatch
from dataflows.runtime.health import after, all_of, at_work, but, changing
from dataflows.runtime.instance import Instance
from dataflows.runtime.messages import Cue, Starting
from dataflows.runtime.onlooker import Onlooker
from dataflows.runtime.polled import Polled
from dataflows.runtime.startup import FIRST_STEP, await_ready, check_memory
from dataflows.runtime.swap import Change, Outcome
from dataflows.runtime.switchboard import Switchboard
from engine.core.errors import BlockedError
from engine.core.live import Health, Live, Node, Startup
from engine.core.model import Config
from engine.core.observation import Fault, Swap
from engine.core.problems import suggest
from engine.core.runner import Job

_IDLE_CHECK_S = 1.0


class WarmGraph:
    """Any thread may use `onlooker` and `live`. One at a time calls the rest."""

    def __init__(self, bench: Bench, cue: Cue | None = None) -> None:
        self._bench, self._cue = bench, cue
        self.sources = bench.hash_sources()
        self.instance: Instance | None = None
        self.onlooker = Onlooker(bench)
        self._board: Switchboard | None = None
        self._choices: Config = {}  # of the slots, as they run now
        self._broken: set[str] = set()  # nodes that have crashed or hung, and await a restart
        self._change: Change | None = None
        self._swaps: list[Swap] = []
        self._starting: Starting | None = None
        self._started_s: float | None = None
        self._dispatch: Dispatch | None = None
        self._fault: Fault | None = None  # outside a job. It stays on show until the next start
        self._idle_crash: Polled[Fault | None] | None = None
        self._built = bench.settings
        self._is_cancelled: Callable[[], bool] = lambda: False

    def start(self, is_cancelled: Callable[[], bool]) -> None:
        """Restart the broken nodes, or else launch it unless it runs. Raises `BlockedError`."""
        self._is_cancelled = is_cancelled
        while self._broken and not is_cancelled():
            outcome = self._swap(self._plainest(), self._broken, is_cancelled)
            self._swaps += outcome.swaps
            if outcome.fault:
                self.close()
        if self.instance or is_cancelled():
            return
        if edited := self._edited():
            raise BlockedError(edited)
        check_memory(self._bench)
        self._started_s, self._starting = time.monotonic(), FIRST_STEP
        self._dispatch = self._fault = None
        try:
            self.instance = Instance(self._bench, self._bench.graph_for(self._plainest()))
            self._built = self._bench.to_build(self.instance.graph)
            self.onlooker.follow(self.instance)
            await_ready(self.instance, self._bench, self._show_step, is_cancelled)
        except OSError as error:
            self.close()
            raise BlockedError(
                f"the dataflow did not start: {error}; fix that, and run again"
            ) from error
        except BaseException:
            self._fault = self.instance.crash() if self.instance else None
            self.close()
            raise
        self._board = Switchboard(self.instance, self._bench)
        self._idle_crash = Polled(self.instance.crash, _IDLE_CHECK_S, None)
        self._starting = None

    def check(self) -> Fault | None:
        if fault := self.instance.crash() if self.instance else None:
            self._mark(fault)
        return fault

    def differs_from(self, config: Config, graph: Graph | None = None) -> bool:
        assert self.instance, "start() comes first, and again after a fault"
        return bool(self._broken) or (graph or self._bench.graph_for(config)) != self.instance.graph

    def renew_written(self) -> None:
        """The next change restarts the nodes that run an agent's code."""
        self._broken |= written_ids(self.instance.graph) if self.instance else set()

    def bring_to(
        self, config: Config, is_stopped: Callable[[], bool], graph: Graph | None = None
    ) -> Outcome:
        """Swap whatever differs. The outcome also lists the restarts since the last call.

        `graph` is the configuration's, with an agent's code. That starts only by a swap, so that
        its failure is the job's and never the launch's.
        """
        outcome, graph = Outcome(is_made=True), graph or self._bench.graph_for(config)
        differs = self.differs_from(config, graph)
        is_relaunched = self._bench.settings.simulator.relaunch and differs
        if differs and not is_relaunched:
            outcome = self._swap(config, self._broken, is_stopped, graph)
        is_unfit = self._built != self._bench.to_build(graph)
        if outcome.is_made and (is_relaunched or is_unfit):  # the new nodes may suit another batch
            self.close()
            self._choices = self._slots_of(config)
            self.start(self._is_cancelled)
            outcome = replace(outcome, is_made=not self._is_cancelled())
            if outcome.is_made and written_ids(graph):
                outcome = self._swap(config, set(), is_stopped, graph)
        earlier, self._swaps = self._swaps, []
        return replace(outcome, swaps=(*earlier, *outcome.swaps))

    def restart(self, node_id: str, is_stopped: Callable[[], bool]) -> Swap:
        """With any node that is broken, as the graph could not answer without it."""
        if not self.instance:
            return Swap(node=node_id, old="", new="", seconds=0, failure="no dataflow is running")
        if node_id not in self.instance.names:
            failure = f'the graph has no node "{node_id}"; {suggest(node_id, self.instance.names)}'
            return Swap(node=node_id, old="", new="", seconds=0, failure=failure)
        self.check()
        if not self.instance:
            return self.restart(node_id, is_stopped)
        swaps = self._swap(self._plainest(), self._broken | {node_id}, is_stopped).swaps
        self._swaps += [swap for swap in swaps if swap.node != node_id]
        return next(swap for swap in swaps if swap.node == node_id)

    def finish(self, dispatch: Dispatch) -> None:
        """Save a job's records. After a fault, keep running whatever can be kept."""
        if (instance := self.instance) and (ids := written_ids(instance.graph)):
            late = instance.crashes([instance.names[each] for each in ids])  # after its last answer
            dispatch.fault = dispatch.fault or next(iter(late), None)
        fault = dispatch.fault
        is_kept = fault and self._can_restart(fault) and dispatch.abandon()
        dispatch.save()
        if fault and is_kept:
            self._mark(fault)
        elif fault:
            self.close()

    def save_logs(self, job: Job) -> None:
        """For a job that did not run, as its swap failed."""
        if job.folder and self.instance:
            job.folder.mkdir(parents=True, exist_ok=True)
            self.instance.save_logs(job.folder)

    def dispatch(self, job: Job) -> Dispatch:
        assert self.instance, "start() comes first, and again after a fault"
        if job.folder:
            job.folder.mkdir(parents=True, exist_ok=True)
        self._dispatch = Dispatch(self.instance, self._bench, job, self._cue)
        return self._dispatch

    def close(self) -> None:
        self._idle_crash, self._broken, self._choices = None, set(), {}
        instance, self.instance, self._starting = self.instance, None, None
        board, self._board = self._board, None
        if board:
            board.close()
        if instance:
            instance.close()

    def live(self) -> Live:
        """The start-up, topics, nodes, samples and scene."""
        step, started_s = self._starting, self._started_s or 0.0
        live = self.onlooker.live(self._nodes(step), is_up=bool(self.instance and not step))
        if step is None:
            return live
        elapsed_s = (time.monotonic() - started_s) // 1
        return replace(live, startup=Startup(step.step, step.fraction, elapsed_s))

    def _nodes(self, step: Starting | None) -> tuple[Node, ...]:
        nodes, dispatch, idle_crash = self.onlooker.wiring, self._dispatch, self._idle_crash
        if step:
            simulator = self._bench.graph.simulator.id
            return but(all_of(nodes, Health.STARTING), simulator, Health.STARTING, step.step)
        if change := self._change:
            return changing(nodes, change.swaps())
        if dispatch and dispatch.is_running:
            return at_work(nodes, dispatch)
        if (
            fault := self._fault
            or (dispatch and dispatch.fault)
            or (idle_crash and idle_crash.read())
        ):
            return after(nodes, fault, bool(self.instance))
        if self.instance:
            return all_of(nodes, Health.WAITING)
        if self._started_s is None:
            return all_of(nodes, Health.UNKNOWN, "not started")
        return all_of(nodes, Health.EXITED)

    def _swap(
        self,
        config: Config,
        again: set[str],
        is_stopped: Callable[[], bool],
        graph: Graph | None = None,
    ) -> Outcome:
        instance, graph = self.instance, graph or self._bench.graph_for(config)
        assert instance and self._board
        self._change = change = Change(self._board, self._bench, graph, config, again, self._cue)
        try:
            outcome = (
                change.refuse(edited) if (edited := self._edited()) else change.make(is_stopped)
            )
        except BaseException:
            self.close()
            raise
        finally:
            self._change = None
        if outcome.is_made:
            self._choices = self._slots_of(config)
            self._broken, self._dispatch, self._fault = set(), None, None
            self._idle_crash = Polled(instance.crash, _IDLE_CHECK_S, None)
            self.onlooker.show(instance.graph)
        elif outcome.damage:
            self._mark(outcome.damage)
        return outcome

    def _mark(self, fault: Fault) -> None:
        """The next `start` restarts the nodes that have failed, or else the whole dataflow."""
        assert self.instance
        faults = [fault, *self.instance.crashes(self.instance.names.values())]
        self._fault = fault
        if all(map(self._can_restart, faults)):
            self._broken |= {str(each.node) for each in faults}
        else:
            self.close()

    def _can_restart(self, fault: Fault) -> bool:
        """On a rig a fault ends the bridge node too, so that nothing is left to feed the arm."""
        graph = self.instance.graph if self.instance else None
        if graph is None or self._bench.is_on_rig or fault.node in (graph.simulator.id, RECORDER):
            return False
        return any(node.id == fault.node for node in graph.nodes)

    def _slots_of(self, config: Config) -> Config:
        return {name: config[name] for name, p in self._bench.profile.params.items() if p.slot}

    def _plainest(self) -> Config:
        """For the running graph, without the values that may just have crashed a node."""
        return self._bench.profile.defaults | self._choices

    def _edited(self) -> str:
        hashes = self._bench.hash_sources()
        changed = [name for name in self.sources if hashes.get(name) != self.sources[name]]
        fix = "restore it and resume"
        return f"{', '.join(changed)} changed during the run; {fix}" if changed else ""

    def _show_step(self, step: Starting) -> None:
        self._starting = step
