"""Draw both sets: a target that drifts, seen with 8 mm of noise and one stray echo in twelve."""

import math
import random
from pathlib import Path

for name, seed in (("data", 1), ("held_out", 2)):
    draw = random.Random(seed)
    slow, quick = draw.uniform(0, math.tau), draw.uniform(0, math.tau)
    truth = [
        600 + 120 * math.sin(i / 60 + slow) + 25 * math.sin(i / 17 + quick) for i in range(400)
    ]
    echoes = [draw.uniform(150, 600) * (draw.random() < 1 / 12) for _ in truth]
    readings = [true + draw.gauss(0, 8) + echo for true, echo in zip(truth, echoes, strict=True)]
    for file, values in (("truth.csv", truth), ("readings.csv", readings)):
        Path(__file__).parent.joinpath(name, file).write_text("".join(f"{v:.1f}\n" for v in values))
