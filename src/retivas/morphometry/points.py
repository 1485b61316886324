"""Points, which are complex numbers x + iy throughout this package."""

import numpy as np

from retivas.arrays import Array


def unit(vectors: Array) -> Array:
    return np.asarray(vectors * (1 / np.maximum(np.abs(vectors), 1e-12)))


def pixels_at(points: Array, size: tuple[int, ...]) -> tuple[Array, Array]:
    """The rows and columns of the pixels nearest to some points."""
    rows = np.rint(points.imag).astype(np.int64).clip(0, size[0] - 1)
    return rows, np.rint(points.real).astype(np.int64).clip(0, size[1] - 1)


def from_xy(x: Array, y: Array) -> Array:
    points = np.empty(len(x), complex)
    points.real, points.imag = x, y
    return points


def as_xy(points: Array) -> Array:
    """Complex points with a last axis of x and y."""
    xy = np.empty((*points.shape, 2), points.real.dtype)
    xy[..., 0], xy[..., 1] = points.real, points.imag
    return xy


def near_pairs(these: Array, those: Array, distance: float) -> tuple[Array, Array]:
    """The indices into both arrays of every pair of points that are closer than a distance."""
    # Sorted by band of rows and then by x, the neighbours of a point lie in three short runs.
    stride = 4 * (distance + max(np.abs(p.real).max(initial=0) for p in (these, those)))
    own, keys = (np.floor(p.imag / distance) * stride + p.real for p in (these, those))
    asking, order = np.argsort(own), np.argsort(keys)
    middles = (own[asking] + stride * np.array([[-1], [0], [1]])).ravel()
    starts, stops = (np.searchsorted(keys[order], middles + way * distance) for way in (-1, 1))
    counts = stops - starts
    one = np.tile(asking, 3).repeat(counts)
    other = order[np.arange(len(one)) + (stops - counts.cumsum()).repeat(counts)]
    is_near = np.abs(these[one] - those[other]) < distance
    return one[is_near], other[is_near]
