"""The relay: the real dora node, which passes messages to and from an agent's code over pipes."""

import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from dora import Node

from dataflows.runtime.relay.bounds import Gauge, Log, end_children, one_line, trespass
from dataflows.runtime.relay.order import Order
from dataflows.runtime.relay.screening import RefusedError, Screen, UndeclaredError
from dataflows.runtime.relay.standin import TERMS, wire
from engine.core.observation import Fault, FaultKind
from engine.runners.tree import adopt_orphans

_GAUGE_EVERY_S = 0.5
_LAST_WORDS_S = 2.0
_OWN_MEMORY_BYTES = 2 << 30  # a small compressed message could otherwise unpack into any size

Ending = tuple[FaultKind, str]


class Relay:
    def __init__(self, order: Order) -> None:
        self._order, self._gauge = order, Gauge(order)
        self._screen = Screen(order.outputs, order.joints)
        self._log, self._endings = Log(), SimpleQueue[Ending]()
        (inputs, to_child), (from_child, outputs) = os.pipe(), os.pipe()
        self._child = subprocess.Popen(
            order.command,
            cwd=order.cwd,
            env=order.env | {TERMS: f"{inputs} {outputs} {order.stall_s}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=(inputs, outputs),
        )
        os.close(inputs)
        os.close(outputs)
        self._to_child, self._from_child = os.fdopen(to_child, "wb"), os.fdopen(from_child, "rb")
        self._logging = _begin(self._log.follow, self._child.stdout)

    def run(self) -> Fault:
        _begin(self._answer)
        kind, words = self._await_ending()
        end_children()
        self._logging.join(_LAST_WORDS_S)
        node = self._order.node
        return Fault(kind=kind, node=node, detail=one_line(f"{node} {words}"))

    def _await_ending(self) -> Ending:
        while True:
            with suppress(Empty):
                return self._endings.get(timeout=_GAUGE_EVERY_S)
            is_memory, excess = self._gauge.read()
            if excess:
                return FaultKind.OUT_OF_MEMORY if is_memory else FaultKind.NODE_CRASH, excess

    def _answer(self) -> None:
        try:
            ending = FaultKind.SANDBOX_VIOLATION, self._pass_outputs()
        except EOFError:
            ending = self._exit()
        except UndeclaredError as error:
            ending = FaultKind.SANDBOX_VIOLATION, str(error)
        except RefusedError as error:
            ending = FaultKind.NODE_CRASH, str(error)
        except Exception as error:  # whatever else its bytes provoke, here or in dora
            ending = FaultKind.NODE_CRASH, f"sent what cannot be passed on: {error}"
        self._endings.put(ending)

    def _pass_outputs(self) -> str:
        """Until it trespasses. It joins the graph when its node does, which is then ready."""
        node = None
        while True:
            said, value = self._screen.passed(*wire.read(self._from_child))
            if said.kind == "join" and node is None:
                _begin(self._pass_inputs, node := Node())
            elif node is not None and value is not None:
                node.send_output(said.id, value, said.metadata)
            elif said.kind not in ("join", "output") and (words := trespass(said.kind, said.id)):
                return words

    def _pass_inputs(self, node: Node) -> None:
        with suppress(BrokenPipeError), self._to_child:
            while (event := node.next()) is not None:
                value, metadata = event.pop("value", None), event.get("metadata", {})
                if isinstance(metadata.get("timestamp"), datetime):
                    event["sent_s"] = metadata.pop("timestamp").timestamp()
                self._screen.hear(metadata, 0 if value is None else value.nbytes)
                self._gauge.renew()
                wire.write(self._to_child, event, value)

    def _exit(self) -> Ending:
        try:
            status = self._child.wait(_LAST_WORDS_S)
        except subprocess.TimeoutExpired:
            return FaultKind.NODE_CRASH, "closed its ports"
        self._logging.join(_LAST_WORDS_S)
        said, number = self._log.last_line, -status if status < 0 else status - 128
        if number in signal.valid_signals():  # the sandbox adds 128 to it
            return (
                FaultKind.NODE_CRASH,
                f"was ended by signal {number} ({signal.strsignal(number)})",
            )
        if "MemoryError" in said.partition(":")[0]:
            most = f"needed over {self._order.memory_mb} MB, which is code.memory_mb"
            return FaultKind.OUT_OF_MEMORY, f"{most}: {said}"
        return FaultKind.NODE_CRASH, f"exited with status {status}{said and ': '}{said}"


def _begin(work: Callable[[Any], None] | Callable[[], None], *given: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=given, daemon=True)
    thread.start()
    return thread


def main(order: Order) -> NoReturn:
    adopt_orphans()
    relay = Relay(order)
    resource.setrlimit(resource.RLIMIT_DATA, (_OWN_MEMORY_BYTES, _OWN_MEMORY_BYTES))
    fault = relay.run()
    order.ending.write_text(fault.model_dump_json())
    print(f"\n{fault.detail}", flush=True)
    os._exit(1)  # a thread is still inside dora


if __name__ == "__main__":
    main(Order.model_validate_json(Path(sys.argv[1]).read_bytes()))
