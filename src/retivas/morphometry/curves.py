"""Many curves held end to end in one array, so that each step treats all of them at once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry import kernels
from retivas.morphometry.points import from_xy, unit

FINEST = 2.0
"""The least smoothing, in pixels. It halves a wave 13 pixels long and keeps 99% of one of 27."""
DOUBTFUL, PINNED = 0.02, 1e4
"""The weights in smoothing of a point that was guessed, and of one that must not move."""
_COARSEST = 24.0
_TOLERANCE = 0.5
"""Pixels. Drawing a smooth vessel on the pixel grid moves its middle by up to this much."""
_FEWEST_POINTS = 5


@dataclass(frozen=True, eq=False)
class Curves:
    """Points are x + iy. Every curve has at least two."""

    points: Array
    sizes: Array

    @cached_property
    def last(self) -> Array:
        """The index of each curve's last point."""
        return np.asarray(self.sizes.cumsum() - 1)

    @cached_property
    def first(self) -> Array:
        return np.asarray(self.last - self.sizes + 1)

    @property
    def middle(self) -> Array:
        return np.asarray((self.first + self.last) // 2)

    @cached_property
    def tips(self) -> Array:
        """(curves, 2) indices of the first and the last points."""
        return np.array([self.first, self.last]).T

    def inwards(self, steps: Array) -> Array:
        """The indices that are some (curves, 2) steps in from the tips."""
        return np.asarray(self.tips + steps.astype(np.int64) * [1, -1])

    @cached_property
    def owner(self) -> Array:
        """The curve that each point belongs to."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def steps(self) -> Array:
        """From the point before to each point, and 0 at the start of a curve."""
        steps = np.empty_like(self.points)
        np.subtract(self.points[1:], self.points[:-1], out=steps[1:])
        steps[self.first] = 0
        return steps

    @property
    def along(self) -> Array:
        """The distance of each point from the start of its curve."""
        return self._travelled[0]

    @property
    def shares(self) -> Array:
        """The length that each point stands for."""
        return self._travelled[1]

    @cached_property
    def _travelled(self) -> tuple[Array, Array]:
        along, shares = np.empty((2, len(self.points)))
        kernels.travel(self.points, self.sizes, along, shares)
        return along, shares

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.along[self.last])

    @cached_property
    def from_tips(self) -> tuple[Array, Array]:
        """The distances of each point from the start and from the end of its curve."""
        return self.along, self.spread(self.lengths) - self.along

    def spread(self, values: Array) -> Array:
        """Give each point the value of its curve."""
        return values.repeat(self.sizes)

    @cached_property
    def tangents(self) -> Array:
        across = self.steps.copy()
        across[:-1] += self.steps[1:]
        return unit(across)

    def sum(self, values: Array) -> Array:
        """Add up a value of each point, curve by curve."""
        return np.asarray(np.add.reduceat(values, self.first, axis=-1, dtype=np.float64))

    def mean(self, values: Array, weights: Array) -> Array:
        return np.asarray(self.sum(values * weights) / np.maximum(self.sum(weights), 1e-12))

    def split(self, values: Array) -> list[Array]:
        return [values[start:stop] for start, stop in pairwise([0, *(self.last + 1).tolist()])]

    def select(self, keep: Mask) -> Self:
        """The same curves with only some of their points."""
        return type(self)(self.points[keep], self.sum(keep).astype(np.int64))

    def chained(self, order: Array, is_reversed: Mask) -> Array:
        """The indices of the points of some curves, one curve after another."""
        sizes = self.sizes[order]
        rank = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        starts = np.where(is_reversed, self.last[order], self.first[order])
        return np.asarray(np.repeat(starts, sizes) + rank * np.repeat(1 - 2 * is_reversed, sizes))

    @cached_property
    def mileage(self) -> Array:
        """Like `along`, but rising through all the curves, so that `np.interp` can take it."""
        return np.asarray(self.along + self.spread((self.lengths + 1).cumsum() - self.lengths))

    def ending_at(self, ends: Array) -> Self:
        """The same curves with their tips moved to some (curves, 2) points."""
        points = self.points.copy()
        points[self.tips] = ends
        return type(self)(points, self.sizes)

    def resampled(self, *values: Array) -> tuple[Self, list[Array]]:
        """Even steps of about a pixel, with any values of the points carried along."""
        sizes = np.maximum(np.rint(self.lengths).astype(np.int64) + 1, _FEWEST_POINTS)
        known = np.array([self.points.real, self.points.imag, *values], float)
        x, y, *carried = found = np.empty((len(known), sizes.sum()))
        kernels.resample(known, self.along, self.sizes, sizes, found)
        return type(self)(from_xy(x, y), sizes), carried

    def smoothed(self, scales: Array, weights: Array) -> Self:
        """Whittaker's smoother, with a scale for each curve and a weight for each point.

        It penalises the third difference, so unlike a Gaussian it does not shrink bends.
        """
        points, penalties = self.points.copy(), np.minimum(scales, _COARSEST, dtype=float) ** 6
        penalties[self.sizes < 4] = 0
        work = np.empty((len(points), 3))
        kernels.whittaker(points, np.asarray(weights, float), self.sizes, penalties, work)
        return type(self)(points, self.sizes)

    def faired(self, scales: Array, weights: Array) -> Self:
        """Smooth each curve at its scale, and further while it moves less than the grid could."""
        base = self.smoothed(scales, weights)
        points = base.points.copy()
        going = np.ones(len(self.sizes), bool)
        while (going := going & (scales < _COARSEST)).any():
            scales = 2 * scales
            part = np.flatnonzero(going[self.owner])
            trial = Curves(self.points[part], self.sizes[going])
            trial = trial.smoothed(scales[going], weights[part])
            moved = np.abs(((trial.points - base.points[part]) * trial.tangents.conj()).imag)
            close = np.maximum.reduceat(moved, trial.first) < _TOLERANCE
            points[part[close[trial.owner]]] = trial.points[close[trial.owner]]
            going[going] = close
        return type(self)(points, self.sizes)
