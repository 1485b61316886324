"""A mask made ready for tracing, and the questions that tracing asks of its pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from retivas.arrays import Array, Mask, Pixels
from retivas.errors import InputError
from retivas.imaging.resample import bounding_box
from retivas.morphometry import kernels
from retivas.morphometry.points import unit

_MOST_PIECES = 20_000
_BORDER = 4
_LONGEST_JUMP = 4.3  # Between the centres of the pixels on the two sides of a gap.
_NEARBY = [
    complex(x, y) for x in range(-_BORDER, _BORDER + 1) for y in range(-_BORDER, _BORDER + 1)
]
_JUMPS = np.array(sorted((jump for jump in _NEARBY if 1.5 < abs(jump) <= _LONGEST_JUMP), key=abs))
_CONES = np.where(np.abs(_JUMPS) < 2.5, 0.1, -0.4)  # The shortest jumps may go sideways.
NEIGHBOURS = (np.arange(256)[:, None] >> np.arange(8)) & 1 == 1
"""(256, 8): the neighbours that each code stands for, clockwise from the right."""
GROUPS = (~NEIGHBOURS & (np.roll(NEIGHBOURS, -1, 1) | np.roll(NEIGHBOURS, -2, 1)))[:, ::2].sum(1)
"""How many separate groups they form (Yokoi's number)."""
_BACK = (NEIGHBOURS * np.exp(0.25j * np.pi * np.arange(8))).sum(axis=1, keepdims=True)
_IS_AHEAD = ((unit(_BACK) * unit(_JUMPS).conj()).real < _CONES) | (_BACK == 0)
"""(256, jumps): those that a tip with each code may make."""
_LANDINGS = _JUMPS[:, None] * np.minimum(
    np.arange(1, _BORDER) / np.maximum(np.abs(_JUMPS.real), np.abs(_JUMPS.imag))[:, None], 1
)
"""The points that each jump fills."""


class NotVesselsError(InputError):
    """The mask has an area and a dimension, but no centrelines."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A mask cropped to its vessels, on a border of background, with tiny gaps and holes filled."""

    image: Pixels
    cover: Pixels | None
    """If the mask was resampled, how much of each pixel is vessel, from 0 to 255."""
    corner: complex
    """Where the crop's first pixel is in the mask. Points are x + iy throughout this package."""
    width: float
    """Of a typical vessel: twice the area over the length of the outlines."""
    size: tuple[int, ...]
    """Of the mask."""

    @classmethod
    def of(cls, mask: Mask, cover: Pixels | None = None) -> Self:
        """Prepare a mask that is not empty, with any finer account of its edges."""
        rows, columns = bounding_box(mask)
        drawn = _bordered(mask[rows, columns].view(np.uint8))
        image = drawn.copy()
        area = np.count_nonzero(image)
        _bridge_gaps(image)
        outlines, _ = cv2.findContours(image, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        _refuse_noise(len(outlines))
        width = 2 * area / sum(cv2.arcLength(outline, True) + 4 for outline in outlines)
        for outline in outlines:
            # Holes are outlined clockwise, through the centres of the vessel pixels around them.
            if 0 < cv2.contourArea(outline, oriented=True) <= max(4.0, width**2):
                cv2.fillPoly(image, [outline], (1,))
        if cover is not None:
            cover = _bordered(cover[rows, columns])
            cover |= np.negative(image - drawn)  # What was filled is all vessel.
        corner = complex(columns.start - _BORDER, rows.start - _BORDER)
        return cls(image, cover, corner, width, mask.shape)

    @property
    def around(self) -> Array:
        return _around(self.image)

    def in_frame(self, points: Array, margin: Array | float) -> Mask:
        """Whether points of the crop are inside the mask's frame, by some margin."""
        height, width = self.size
        offsets = points + self.corner - complex(width - 1, height - 1) / 2
        return np.asarray(
            (np.abs(offsets.real) < width / 2 - margin)
            & (np.abs(offsets.imag) < height / 2 - margin)
        )

    def reach(self, origins: Array, directions: Array, limits: Array) -> Array:
        """The distance from points of the crop to the vessel's edge, up to a limit."""
        reach = limits.astype(np.float64).ravel()
        image, full = (self.image, 1.0) if self.cover is None else (self.cover, 255.0)
        kernels.cast_rays(image, full, origins.ravel(), directions.ravel(), reach)
        return reach.reshape(limits.shape)


def _bordered(image: Pixels) -> Pixels:
    side = _BORDER
    return np.asarray(cv2.copyMakeBorder(image, side, side, side, side, cv2.BORDER_CONSTANT))


def _refuse_noise(pieces: int) -> None:
    if pieces > _MOST_PIECES:
        raise NotVesselsError(f"the mask has over {_MOST_PIECES} specks or holes")


def _around(image: Pixels) -> Array:
    """Offsets to the eight neighbours in the flattened image, clockwise from the right."""
    row = image.shape[1]
    return np.array([1, row + 1, row, row - 1, -1, -row - 1, -row, -row + 1])


def _bridge_gaps(image: Pixels) -> None:
    """Join the tip of a thin vessel to what lies just ahead: resampling breaks such vessels."""
    around, flat = _around(image), image.ravel().view(bool)

    def offsets(steps: Array) -> Array:
        return np.asarray(np.rint(steps.imag) * image.shape[1] + np.rint(steps.real), np.int64)

    crowding = cv2.boxFilter(image, -1, (3, 3), normalize=False)
    tips = np.flatnonzero((crowding.ravel() <= 3) & flat)
    jumps, landings = offsets(_JUMPS), offsets(_LANDINGS)
    for _ in range(2):  # A lone pixel is joined on one side, and then on the other.
        codes = np.packbits(flat[tips[:, None] + around], bitorder="little")
        is_tip = GROUPS[codes] <= 1
        tips = tips[is_tip]
        _refuse_noise(len(tips))
        hits = flat[tips[:, None] + jumps] & _IS_AHEAD[codes[is_tip]]
        found = hits.any(axis=1)
        flat[tips[found, None] + landings[hits[found].argmax(axis=1)]] = True
