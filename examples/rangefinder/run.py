"""Filter a file of readings, and save the estimates for the scorer."""

import argparse
import os
from pathlib import Path

from smooth import smooth

parser = argparse.ArgumentParser()
parser.add_argument("readings", type=Path)
parser.add_argument("--window", type=int)
parser.add_argument("--gain", type=float)
given = parser.parse_args()

readings_mm = [float(word) for word in given.readings.read_text().split()]
estimates_mm = smooth(readings_mm, given.window, given.gain)
Path(os.environ["BENCHSIDE_OUT"], "estimates.csv").write_text("\n".join(map(str, estimates_mm)))
