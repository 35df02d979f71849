"""Reads lines of print with Tesseract. A start costs as much as many lines, so send all at once."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]

_SETTINGS = {
    "load_system_dawg": 0,  # a dictionary would bend a product's name toward some word
    "load_freq_dawg": 0,
    "tessedit_do_invert": 0,
    "tessedit_create_hocr": 1,
}
_COMMAND = ["tesseract", "stdin", "stdout", "-l", "eng", "--psm", "7", "--dpi", "300"]
_COMMAND += [word for name, value in _SETTINGS.items() for word in ("-c", f"{name}={value}")]
_PLAIN_TIFF = (cv2.IMWRITE_TIFF_COMPRESSION, 1)
_CLEAR_PIXELS = 7  # of the camera, to a letter; with fewer, Tesseract is often sure and wrong


@dataclass(frozen=True)
class Line:
    image: Grey  # level, and dark on light
    pixels: float  # how many of the camera's own it spans


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float  # from 0 to 1: that of its least certain word, and less for small print


def read_both_ways(lines: Sequence[Line]) -> list[tuple[Reading, Reading]]:
    """Each as it is, and upside down. Raises `RuntimeError` if Tesseract fails."""
    if not lines:
        return []
    images = [image for line in lines for image in (line.image, np.rot90(line.image, 2).copy())]
    done = subprocess.run(
        _COMMAND,
        input=cv2.imencodemulti(".tiff", images, _PLAIN_TIFF)[1].tobytes(),
        capture_output=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    if done.returncode:
        raise RuntimeError(f"tesseract failed: {done.stderr.decode(errors='replace').strip()}")
    pages = ElementTree.fromstring(done.stdout).findall(".//*[@class='ocr_page']")
    return [
        (_reading(one, line), _reading(other, line))
        for line, one, other in zip(lines, pages[::2], pages[1::2], strict=True)
    ]


def _reading(page: ElementTree.Element, line: Line) -> Reading:
    words = page.findall(".//*[@class='ocrx_word']")
    text = " ".join("".join(word.itertext()) for word in words)
    # A word's title is "bbox LEFT TOP RIGHT BOTTOM; x_wconf PERCENT".
    percent = min((float(word.attrib["title"].split()[-1]) for word in words), default=0)
    return Reading(text, percent / 100 * min(1, line.pixels / max(len(text), 1) / _CLEAR_PIXELS))
