"""Previews of images: our batches of frames, and dora's flat arrays with a shape in metadata."""

import io
import warnings
from collections.abc import Mapping
from colorsys import hsv_to_rgb
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image

from dataflows.probe.fields import raw_bytes
from engine.core.live import Picture

_PREVIEW = (320, 240)
_MOST_PIXELS = 16_000_000
_SIGNATURES = {b"\xff\xd8\xff": "JPEG", b"\x89PNG": "PNG"}
_COLOURS = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}
_MASK_COLOURS = bytes(3) + bytes(
    round(255 * part) for label in range(255) for part in hsv_to_rgb(label * 0.382 % 1, 0.7, 1)
)
_WIDE = {"mono16": "<u2", "16uc1": "<u2", "z16": "<u2", "32fc1": "<f4"}


def picture(array: pa.Array, metadata: Mapping[str, Any]) -> Picture | None:
    """None if it is no image. One that cannot be shown raises, with the reason."""
    if isinstance(array, pa.StructArray):
        return _of_batch(array)
    if (pixels := _flat(array)) is None:
        return None
    encoding = str(metadata.get("encoding", "")).lower()
    kind = _kind(pixels)
    if kind and encoding not in (*_COLOURS, *_WIDE, "mono8"):  # whose pixels may begin alike
        return _unpacked(pixels, kind)
    width, height = metadata.get("width"), metadata.get("height")
    if not (isinstance(width, int) and isinstance(height, int)):
        return None
    _check_size(width, height)
    if pixels.dtype == np.uint8 and encoding.startswith("depth"):
        pixels = _viewed(pixels, "<f4" if len(pixels) == 4 * width * height else "<u2")
    elif pixels.dtype == np.uint8 and encoding in _WIDE:
        pixels = _viewed(pixels, _WIDE[encoding])
    caption = f"{width}×{height} {encoding[:20] or pixels.dtype}"
    if len(pixels) == width * height:
        return _shrunk(_grey(pixels.reshape(height, width)), caption)
    order = _COLOURS.get(encoding or "rgb8", "")
    if pixels.dtype == np.uint8 and len(pixels) == width * height * len(order):
        image = Image.frombytes("RGB", (width, height), pixels.tobytes(), "raw", order)
        return _shrunk(image, caption)
    if encoding:
        raise ValueError(f"{len(pixels):,} values are not a {caption} image that can be shown")
    return None  # such as boxes, sent on with the metadata of their image


def _of_batch(batch: pa.StructArray) -> Picture | None:
    """The first picture on a topic of frames or masks."""
    name = next((name for name in ("rgb", "mask") if name in batch.type.names), None)
    if name is None or not pa.types.is_binary((column := batch.field(name)).type):
        return None
    for row, cell in enumerate(column):
        data = np.frombuffer(cell.as_buffer() or b"", np.uint8)
        if kind := _kind(data):
            shown = _unpacked(data, kind, is_mask=name == "mask")
            return replace(shown, caption=f"{shown.caption} · row {row}")
    return None


def _kind(data: NDArray[Any]) -> str | None:
    start = bytes(data[:4].view(np.uint8))
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)


def _flat(array: pa.Array) -> NDArray[Any] | None:
    if len(array) == 1 and isinstance(array[0], pa.BinaryScalar) and array[0].is_valid:
        return np.frombuffer(array[0].as_buffer(), np.uint8)
    kind = array.type
    if len(array) and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return np.frombuffer(raw_bytes(array), kind.to_pandas_dtype())
    return None


def _viewed(pixels: NDArray[Any], dtype: str) -> NDArray[Any]:
    return np.frombuffer(pixels, dtype, len(pixels) // np.dtype(dtype).itemsize)


def _check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > _MOST_PIXELS:
        raise ValueError(f"{width}×{height} is not between 1 and {_MOST_PIXELS:,} pixels")


def _unpacked(data: NDArray[Any], kind: str, is_mask: bool = False) -> Picture:
    with warnings.catch_warnings(action="ignore"):  # Pillow's own limit is above ours
        image = Image.open(io.BytesIO(data.data), formats=[kind])
        _check_size(*image.size)
        caption = f"{image.width}×{image.height} {kind.lower()}"
        image.draft("RGB", _PREVIEW)
        if is_mask and image.mode == "L":
            image.putpalette(_MASK_COLOURS)
        is_wide = image.mode.startswith("I")
        return _shrunk(_grey(np.asarray(image)) if is_wide else image.convert("RGB"), caption)


def _grey(pixels: NDArray[Any]) -> Image.Image:
    """Anything wider than a byte is stretched from its least value to its greatest."""
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    step = max(1, pixels.shape[1] // _PREVIEW[0], pixels.shape[0] // _PREVIEW[1])
    with np.errstate(all="ignore"):
        values = pixels[::step, ::step].astype(np.float64)
        known = values[np.isfinite(values)]
        low, high = (known.min(), known.max()) if known.size else (0.0, 0.0)
        scaled = np.nan_to_num((values - low) / ((high - low) or 1.0), posinf=0, neginf=0)
    return Image.fromarray((scaled * 255).astype(np.uint8))


def _shrunk(image: Image.Image, caption: str) -> Picture:
    image.thumbnail(_PREVIEW, Image.Resampling.BOX)
    return Picture(image.width, image.height, image.convert("RGB").tobytes(), caption)
