"""The vessels as stretches between junctions, and which stretch goes on as which."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from retivas.anatomy.thinning import centrelines
from retivas.arrays import Array, Mask

# Lengths are in the type network's pixels, of which a main vein is about six wide.
_JUNCTION = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
"""What is cut out around a fork of the centrelines, so that a crossing's two forks become one."""
_SHORTEST = 4
_HEADING_LENGTH = 8  # Of the end of a stretch that gives its direction.
_WIDEST_GAP = 15
_USUAL_BEND = 0.5  # Radians.
_GAP_DOUBT = 0.6  # The fit of two ends that no junction joins is multiplied by this.
_LEAST_FIT = 0.25
NEIGHBOURS = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True, eq=False)
class Stretches:
    """Centreline pixels, in the order of a picture's rows, and the ends among them."""

    points: Array
    """(pixels, 2) x and y."""
    stretch: Array
    """Of each pixel, numbered from 0."""
    ends: Array
    """Indices of pixels."""
    junction: Array
    """At each end, numbered from 1. It is 0 where a vessel simply stops."""

    @classmethod
    def of(cls, vessels: Mask) -> Self:
        centres = np.ascontiguousarray(centrelines(vessels)).view(np.uint8)
        junctions = cv2.dilate(centres & (_neighbours(centres) > 3), _JUNCTION)
        pieces = (centres > junctions).view(np.uint8)
        y, x = np.divmod(np.flatnonzero(pieces.view(bool)), vessels.shape[1])
        piece: Array = cv2.connectedComponents(pieces)[1][y, x]
        is_long = np.bincount(piece)[piece] >= _SHORTEST
        junctions[y[~is_long], x[~is_long]] = 1
        y, x, piece = y[is_long], x[is_long], piece[is_long]
        ends = np.flatnonzero(_neighbours(pieces)[y, x] == 2)
        numbered = cv2.connectedComponents(junctions, ltype=cv2.CV_16U)[1]
        junction = cv2.dilate(numbered, NEIGHBOURS)[y[ends], x[ends]].astype(int)
        stretch = np.cumsum(np.bincount(piece) > 0)[piece] - 1
        return cls(np.stack([x, y], 1), stretch, ends, junction)

    def mean(self, plane: Array) -> Array:
        """Of a map, along each stretch."""
        values = plane[self.points[:, 1], self.points[:, 0]]
        return np.asarray(np.bincount(self.stretch, values) / np.bincount(self.stretch))

    def nearest(self, shape: tuple[int, ...], reach: int) -> Array:
        """For each pixel of the map, the nearest stretch plus 1, or 0 if none is in `reach`."""
        grown = np.zeros(shape, np.uint16)
        grown[self.points[:, 1], self.points[:, 0]] = self.stretch + 1
        for step in range(reach):
            wider: Array = cv2.dilate(grown, _CROSS if step % 2 else NEIGHBOURS)
            np.multiply(wider, grown == 0, out=wider)
            grown += wider
        return grown

    def meetings(self) -> tuple[Array, Array, Array]:
        """(pairs, 2) ends that are close, and two things about each pair.

        The first is from 0 to 1: how straight a vessel runs through both, or 0 if either end has
        a better partner. The second is the number of ends at the junction that they share, or 0.
        """
        places, stretch = self._places(self.ends), self.stretch[self.ends]
        pairs = _close_pairs(places, _WIDEST_GAP)
        pairs = pairs[stretch[pairs[:, 0]] != stretch[pairs[:, 1]]]
        first, second = pairs.T
        headings, step = self._headings(), places[second] - places[first]
        bends = np.angle([step * headings[first].conj(), -step * headings[second].conj()])
        is_joined = (self.junction[first] == self.junction[second]) & (self.junction[first] > 0)
        fit = np.exp(-(bends**2).sum(axis=0) / (2 * _USUAL_BEND**2))
        fit[~is_joined] *= _GAP_DOUBT
        best = np.full(len(places), _LEAST_FIT)
        np.maximum.at(best, pairs, fit[:, None])
        fit[(fit[:, None] < best[pairs]).any(axis=1)] = 0
        return pairs, fit, np.bincount(self.junction)[self.junction[first]] * is_joined

    def _places(self, pixels: Array) -> Array:
        """Their x + iy."""
        return np.asarray(self.points.take(pixels, axis=0).astype(float).view(complex)[:, 0])

    def _headings(self) -> Array:
        """At each end, x + iy of the direction in which the stretch leaves off."""
        order = np.argsort(self.stretch, kind="stable")
        points, ends, owners = self._places(order), self._places(self.ends), self.stretch[self.ends]
        end, point = _ranges(*np.searchsorted(self.stretch[order], [owners, owners + 1]))
        steps = ends[end] - points[point]
        steps *= np.abs(steps) <= _HEADING_LENGTH
        return np.asarray(np.bincount(end, steps.real) + 1j * np.bincount(end, steps.imag))


def _close_pairs(places: Array, reach: float) -> Array:
    """(pairs, 2) indices of those x + iy, in the order of rows, that are within reach."""
    last = np.searchsorted(places.imag, places.imag + reach, side="right")
    pairs = np.stack(_ranges(np.arange(1, len(places) + 1), last), axis=1)
    return np.asarray(pairs[np.abs(places[pairs[:, 0]] - places[pairs[:, 1]]) <= reach])


def _ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """For all the numbers in some ranges: the index of its range, and the number."""
    counts = stops - starts
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) + (stops - counts.cumsum())[index]


def _neighbours(pixels: Array) -> Array:
    """How many of each three by three are set."""
    return np.asarray(cv2.boxFilter(pixels, -1, (3, 3), normalize=False))
