"""What a decoder gives, and the check that every format shares: that a file holds one picture."""

import math
import re
import warnings
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from retivas.arrays import Array
from retivas.errors import InputError
from retivas.imaging.flags import Flags

SEVERAL_FRAMES = "the file holds several frames: save each as a file of its own"
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "JPEG2000", "WEBP")
"""Pillow knows many more, and hands some of them to outside programs."""
SIGNATURE = re.compile(
    rb"(?s)\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0"
    rb"|\0\0\0\x0cjP  |\xff\x4f\xff\x51|P[1-6]\s+[#\d]"
)
"""How those formats start."""

PNG_APERTURE = "retivas:aperture_px"
PNG_PIXEL_SIZE = "retivas:pixel_size_um"
PNG_LATERALITY = "retivas:laterality"
"""The text chunks of a mosaic."""

_LONGEST_GAP = 65536  # Bytes of padding or tags between one picture's data and the next picture.
_MOST_CANDIDATES = 8
_LARGEST_PREVIEW = 0.3  # Of the picture's area.


class Stored(NamedTuple):
    """An upright picture at the file's own depth, and what its header says."""

    array: Array
    """(height, width) or (height, width, channels), in RGB order, with any alpha last."""
    flags: Flags = ()
    pixel_aspect: float = 1.0
    """A pixel's height over its width."""
    pixel_size_um: float | None = None
    """A pixel's shorter side."""
    laterality: str | None = None
    field_diameter: float | None = None
    """Of one field of a mosaic, in pixels."""


def ratio(first: object, second: object) -> float:
    """Of two numbers from a header, or 1 if either is missing or makes no sense."""
    above, below = positive(first), positive(second)
    return above / below if above and below else 1.0


def positive(value: object) -> float | None:
    """A number from a header, unless it is missing, zero, negative or infinite."""
    try:
        number = float(value)  # type: ignore[arg-type]
    except TypeError, ValueError:
        return None
    return number if 0 < number < math.inf else None


def refuse_second_picture(content: bytes, end: int, area: int) -> None:
    """Raise an `InputError` if more than a preview follows a picture whose data stops at `end`."""
    starts = [found.start() for found in SIGNATURE.finditer(content, end, end + _LONGEST_GAP)]
    for start in starts[:_MOST_CANDIDATES]:
        try:
            with warnings.catch_warnings(action="ignore"):  # Most candidates are no picture.
                width, height = Image.open(BytesIO(content[start:]), formats=FORMATS).size
        except OSError, ValueError, Image.DecompressionBombError:
            continue
        if width * height > _LARGEST_PREVIEW * area:
            raise InputError(SEVERAL_FRAMES)
