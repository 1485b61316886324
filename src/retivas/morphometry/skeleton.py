"""The medial axis of a mask, one pixel thick and with the mask's own topology."""

from dataclasses import dataclass

import numpy as np

from retivas.arrays import Array
from retivas.morphometry import kernels
from retivas.morphometry.points import from_xy
from retivas.morphometry.shape import GROUPS, NEIGHBOURS, Shape

_IS_SIMPLE = GROUPS == 1
"""For each code, whether clearing its pixel keeps the topology."""
_IS_SPARE = _IS_SIMPLE & (NEIGHBOURS.sum(axis=1) > 1)
"""The same, but not at an end."""
_ALL_SIDES, _EACH_SIDE = np.array([0]), 1 << np.array([0, 4, 2, 6])
_FIRST_NEIGHBOUR = NEIGHBOURS.argmax(axis=1)
_LINKED = NEIGHBOURS.copy()
_LINKED[:, 1::2] &= ~(NEIGHBOURS[:, ::2] | NEIGHBOURS[:, [2, 4, 6, 0]])
"""A diagonal link would double a way round the corner."""
_DEGREES = _LINKED.sum(axis=1)
_LINKS = (_LINKED @ (1 << np.arange(8)) + 256 * (_DEGREES == 2)).astype(np.uint16)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The pixels of the medial axis, as one chain after another between its ends and forks."""

    points: Array
    radii: Array
    """From each point to the nearest edge."""
    pixels: Array
    """The number of each point's pixel. Chains that meet share their first or last one."""
    bounds: Array
    """Where each chain starts, and then where the last stops."""


def skeletonise(shape: Shape) -> Skeleton:
    """Peel the mask from the outside in, sparing the ridge of its distance map, and thin that."""
    around, width = shape.around, shape.image.shape[1]
    pixels = np.flatnonzero(shape.image.view(bool))
    distance, codes = np.zeros(shape.image.size, np.uint16), np.empty(shape.image.size, np.uint16)
    is_flank = np.empty(len(pixels), bool)
    kernels.chamfer(distance, pixels, width)
    kernels.survey(distance, pixels, around, codes, is_flank)
    flanks = pixels.compress(is_flank)
    flanks = flanks[distance[flanks].argsort(kind="stable")]
    kernels.peel(distance, codes, flanks, around, _ALL_SIDES, _IS_SIMPLE)
    pixels = pixels.compress(distance[pixels] > 0)
    # One side at a time, or a ridge that is two pixels thick would be eaten from its end.
    pixels = pixels[: kernels.peel(distance, codes, pixels, around, _EACH_SIDE, _IS_SPARE)]
    pixels, stops = _chains(codes, pixels, around)
    rows = pixels // width
    points = from_xy(pixels - rows * width, rows)
    return Skeleton(points, distance[pixels] / 10 - 0.5, pixels, np.append(0, stops))


def _chains(codes: Array, pixels: Array, around: Array) -> tuple[Array, Array]:
    """The pixels of one chain after another, and where each chain stops."""
    own = codes[pixels].astype(np.intp)
    degrees, codes[pixels] = _DEGREES[own], _LINKS[own]
    # What is left after setting out from the ends and forks is rings.
    origins = np.append(pixels[degrees != 2], pixels)
    paths, stops = np.zeros((2, degrees.sum() + 1), np.int64)
    count = kernels.walk(codes, origins, around, _FIRST_NEIGHBOUR, paths, stops)
    return paths[: stops[count - 1]], stops[:count]
