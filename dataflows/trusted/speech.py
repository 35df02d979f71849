"""Reads a message on the `say` topic, whatever it holds."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dataflows.graph.schemas import Act

LONGEST_TEXT = 500


@dataclass(frozen=True)
class Said:
    act: np.ndarray  # (N,) of text
    text: np.ndarray


def read_said(value: pa.Array, batch: int) -> Said:
    """What cannot be understood is a refusal, so that it moves no arm."""
    rows = value.to_pylist() if isinstance(value, pa.StructArray) and len(value) == batch else []
    acts, texts = [Act.REFUSE.value] * batch, [""] * batch
    for index, row in enumerate(rows):
        if row and row.get("act") in tuple(Act) and isinstance(row.get("text"), str):
            acts[index], texts[index] = row["act"], row["text"][:LONGEST_TEXT]
    return Said(np.array(acts), np.array(texts))
