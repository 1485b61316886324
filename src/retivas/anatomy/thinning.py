"""Centrelines by the parallel thinning of Guo and Hall (1989), doi:10.1145/62065.62074."""

from functools import cache
from itertools import cycle

import cv2
import numpy as np

from retivas.arrays import Array, Mask

_AROUND = np.array([(1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)])
"""The x and y of a pixel's neighbours, which are the bits of its code."""


def centrelines(mask: Mask) -> Mask:
    """Thin a mask to lines one pixel wide, keeping its parts, its holes and its ends."""
    image = np.pad(mask, 1)
    weights = np.zeros((3, 3), np.float32)
    weights[_AROUND[:, 1] + 1, _AROUND[:, 0] + 1] = 1 << np.arange(8)
    codes = cv2.filter2D(image.view(np.uint8), -1, weights, borderType=cv2.BORDER_CONSTANT).ravel()
    steps, flat = _AROUND @ [1, image.shape[1]], image.ravel()
    pixels, idle = np.flatnonzero(flat), 0
    for is_removable in cycle(_removable()):
        goes = is_removable.take(codes.take(pixels))
        gone, pixels = pixels.compress(goes), pixels.compress(~goes)
        if (idle := 0 if len(gone) else idle + 1) == 2:
            break
        flat[gone] = False
        for bit, step in enumerate(steps):
            codes[gone - step] -= 1 << bit
    return image[1:-1, 1:-1]


@cache
def _removable() -> Array:
    """(2, 256): whether a pixel with each code is removed, in each half of a round (A1)."""
    x = (np.arange(256) >> np.arange(8)[:, None]) & 1 == 1
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    is_simple = (~sides & (corners | next_sides)).sum(axis=0) == 1
    count = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    waits = [(x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]]
    return np.asarray(is_simple & (count >= 2) & (count <= 3) & ~np.array(waits))
