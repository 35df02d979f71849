"""The process that makes a video. It takes the file of an order, and one for its answer."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import Image

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.runtime.caption import picking
from dataflows.traces.film import FRAMES_PER_S, Studio, encode
from dataflows.traces.order import Order, Replayed
from dataflows.traces.recording import SUCCESS
from dataflows.traces.replay import Moment, replay

_STEPS_A_FRAME = round(1 / FRAMES_PER_S / CONTROL_DT_S)


def frames(
    studio: Studio, order: Order, moments: list[Moment], replayed: Replayed
) -> Iterator[Image.Image]:
    """The last is held for a second."""
    episode, physics = order.recorded, order.wiring.physics.partition(":")[2]
    own = order.settings.scene.own
    outcome = replayed.outcome or (episode.outcome if episode.duration_s is None else "no verdict")
    ending = f"{outcome.replace('_', ' ')} at {replayed.duration_s:.2f} s"
    ending += " · DIFFERS from the recording" if replayed.differences else ""
    colour = "#7ee08a" if outcome == SUCCESS and not replayed.differences else "#ff8f80"

    def shoot(moment: Moment) -> Image.Image:
        doing = own.instruction if own else picking(moment.scene)
        heading = f"{order.job} · episode {episode.number} · {doing} · simulated in {physics}"
        status = f"{moment.time_s:05.2f} s · clamped steps: {moment.clamped_steps} · {ending}"
        return studio.shoot(moment.scene, heading, status, colour)

    yield from map(shoot, moments[:-1:_STEPS_A_FRAME])
    yield from [shoot(moments[-1])] * FRAMES_PER_S


def main(asked: Path, answer: Path) -> None:
    order = Order.model_validate_json(asked.read_bytes())
    moments, replayed = replay(order)
    with closing(Studio([moment.scene for moment in moments])) as studio:
        encode(frames(studio, order, moments, replayed), order.out)
    answer.write_text(replayed.model_dump_json())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
