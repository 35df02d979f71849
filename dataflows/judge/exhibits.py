"""The frames that a judgement rests on, as files that any viewer opens."""

from collections.abc import Mapping, Sequence

from dataflows.graph.frames import Frame, pack


def exhibits(evidence: Mapping[str, Sequence[Frame]]) -> dict[str, bytes]:
    """By name: colour as JPEG, and depth as a 16-bit PNG in millimetres."""
    files: dict[str, bytes] = {}
    for moment, frames in evidence.items():
        packed = pack(frames)
        for camera, rgb, depth in zip(
            packed["camera"], packed["rgb"], packed["depth_mm"], strict=True
        ):
            files |= {f"{moment}-{camera}.jpg": rgb, f"{moment}-{camera}-depth.png": depth}
    return {name: content for name, content in files.items() if content}
