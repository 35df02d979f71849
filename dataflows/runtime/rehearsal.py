"""A round that moves nothing and is no episode, in which nodes show that they can answer."""

import time
from collections.abc import Callable, Mapping

from dataflows.graph.bench import Bench
from dataflows.runtime.dispatch import Dispatch, silent_node
from dataflows.runtime.instance import Instance, Lane, ticks
from dataflows.runtime.messages import Cue, Examine, Examined, Glimpse, Owed
from engine.core.errors import BlockedError
from engine.core.model import Config
from engine.core.observation import Fault, FaultKind
from engine.core.runner import Job

_POLL_S = 0.005


class Rehearsal(Dispatch):
    """Its scenes are always the same, and owe nothing to a job's seeds."""

    def __init__(self, instance: Instance, bench: Bench, config: Config, cue: Cue | None) -> None:
        count = len(instance.lanes) * (1 if cue else bench.settings.simulator.batch)
        super().__init__(instance, bench, Job(config, tuple(range(count)), None), cue)

    def hear(self, owed: Mapping[str, Owed], least: int, watch: Callable[[], None]) -> Fault | None:
        """What kept a lane from answering on `least` of the topics. `watch` raises to give up.

        Raises `BlockedError` if the lanes cannot take more work.
        """
        switches, simulator = self._instance.switches, self._graph.simulator
        say = simulator.sources.get("say", "")
        order = Examine(
            simulator=simulator.id, since_s=time.monotonic(), topics=dict(owed), say=say
        )
        switches.rehearse(True)
        self.begin(switches.stops - switches.abandoned)
        try:
            return self._await(order, least, watch)
        finally:
            if not self.abandon():
                raise BlockedError("the simulator did not end its rehearsal")
            switches.rehearse(False)

    def _await(self, order: Examine, least: int, watch: Callable[[], None]) -> Fault | None:
        limit_s, waited_s = self._bench.settings.simulator.silence_s, 0.0
        waiting = list(self.shares)
        for elapsed_s in ticks():
            waited_s += elapsed_s
            self.listen(_POLL_S)
            reply = waiting[0].window.request(order)
            answered = reply.misfits if isinstance(reply, Examined) else {}
            watch()
            for topic, misfit in answered.items():
                if misfit:
                    detail = f"{topic} does not fit its schema: {misfit}"
                    return Fault(
                        kind=FaultKind.SWAP_FAILED, node=topic.partition("/")[0], detail=detail
                    )
            if len(answered) >= least:
                del waiting[0]
                if not waiting:
                    break
            elif waited_s > limit_s:
                missing = next(topic for topic in order.topics if topic not in answered)
                node = silent_node(self._graph, waiting[0].topics, missing)
                detail = f"{node} gave no answer to a rehearsal in {limit_s:g} s"
                return Fault(kind=FaultKind.NODE_HANG, node=node, detail=detail)
        return None

    def _show(self, lane: Lane, glimpse: Glimpse) -> None:
        """The last episode stays on show."""
