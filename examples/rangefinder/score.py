"""Compare the saved estimates with the true distances."""

import json
import os
import sys
from pathlib import Path

saved = Path(os.environ["BENCHSIDE_ARTIFACTS"], "estimates.csv")
estimates_mm = [float(word) for word in saved.read_text().split()]
truth_mm = [float(word) for word in Path(sys.argv[1]).read_text().split()]
if len(estimates_mm) != len(truth_mm):
    sys.exit(f"there are {len(estimates_mm)} estimates for {len(truth_mm)} readings")
errors_mm = [abs(told - true) for told, true in zip(estimates_mm, truth_mm, strict=True)]
print(json.dumps({"error_mm": sum(errors_mm) / len(errors_mm)}))
