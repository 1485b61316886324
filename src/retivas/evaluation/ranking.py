"""How many vessel and background pixels have each probability: all that a curve needs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from retivas.arrays import Array, Floats, Mask
from retivas.compiled import kernel

MOST_LEVELS = 2**16
"""So 16-bit maps are pooled exactly. Beyond this, neighbouring probabilities share a level."""

_HALF = int(np.float32(0.5).view(np.uint32))


@dataclass(frozen=True, eq=False)
class Ranking:
    """A histogram with one bin for each probability that occurs. Rankings add up over images.

    A level is the bit pattern of the probability, or above a half the mirror image of that of its
    complement. Dropping low bits then blurs neither the values near 0 nor those near 1.
    """

    levels: Array
    """Ascending, without their `dropped` lowest bits."""
    counts: Array
    """(2, levels): background pixels, then vessel pixels."""
    dropped: int

    @classmethod
    def of(cls, probability: Floats, labels: Mask, fov: Mask) -> tuple[Self, Array]:
        """The ranking of one map, and its `areas` before any levels are merged."""
        coded = np.empty(np.count_nonzero(fov), np.uint32)
        _encode(np.ascontiguousarray(probability, np.float32), labels, fov, coded)
        coded.sort()
        (wins, precisions), steps = _sweep(coded)
        distinct = 1 + steps[::-1].cumsum()[::-1]
        dropped = int(np.argmax(distinct <= MOST_LEVELS))
        levels = np.zeros(distinct[dropped], np.uint32)
        counts = np.zeros((2, len(levels)), np.int64)
        _count(coded, dropped, levels, counts)
        return cls(levels, counts, dropped), _normalised(
            np.array(wins), np.array(precisions), counts
        )

    def __add__(self, other: Ranking) -> Ranking:
        dropped = max(self.dropped, other.dropped)
        levels = np.concatenate([r.levels >> (dropped - r.dropped) for r in (self, other)])
        order = np.argsort(levels, kind="stable")
        levels, counts = levels[order], np.hstack([self.counts, other.counts])[:, order]
        while len(starts := np.flatnonzero(np.diff(levels, prepend=-1))) > MOST_LEVELS:
            levels, dropped = levels >> 1, dropped + 1
        return Ranking(levels[starts], np.add.reduceat(counts, starts, 1, np.int64), dropped)

    def quantiles(self, points: int) -> Array:
        """(2, points) levels with all their bits, each standing for an equal share of its class."""
        shares = (np.arange(points) + 0.5) / points
        places = [np.searchsorted(total, shares * total[-1]) for total in self.counts.cumsum(1)]
        return np.asarray(self.levels[places] << self.dropped)


def rates(counts: Array) -> Array:
    """(2, levels + 1) false and true positive rates, from the strictest threshold downwards."""
    passed = np.pad(counts[:, ::-1].cumsum(1), ((0, 0), (1, 0)))
    return np.asarray(passed / np.maximum(passed[:, -1:], 1))


def areas(counts: Array) -> Array:
    """The area under the ROC curve and the average precision of (..., 2, levels) counts.

    Tied pixels count as they do in scikit-learn. Both are NaN unless there are both classes.
    """
    background, vessels = np.moveaxis(counts[..., ::-1].astype(np.float64), -2, 0)
    false, true = background.cumsum(-1), vessels.cumsum(-1)
    wins = (background * (true - vessels / 2)).sum(-1)
    precisions = (vessels * true / np.maximum(true + false, 1e-300)).sum(-1)
    return _normalised(wins, precisions, counts)


def _normalised(wins: Array, precisions: Array, counts: Array) -> Array:
    background, vessels = np.moveaxis(counts.sum(-1, dtype=np.float64), -1, 0)
    vessels = np.where(background * vessels > 0, vessels, np.nan)
    return np.stack([wins / (background * vessels), precisions / vessels])


@kernel
def _encode(probability: Floats, labels: Mask, fov: Mask, coded: Array) -> None:
    """Each pixel's level, followed by one bit for its label."""
    filled = 0
    for y in range(fov.shape[0]):
        for x in range(fov.shape[1]):
            if fov[y, x]:
                value = abs(probability[y, x])
                bits = np.int64(np.float32(min(value, np.float32(1) - value)).view(np.uint32))
                coded[filled] = 2 * (2 * _HALF - bits if value > 0.5 else bits) + labels[y, x]
                filled += 1


@kernel
def _sweep(coded: Array) -> tuple[tuple[float, float], Array]:
    """The sums of `areas`, and how many steps between levels have each highest changed bit."""
    steps = np.zeros(32, np.int64)
    wins = precisions = 0.0
    true = vessels = tied = 0
    for place in range(len(coded) - 1, -1, -1):
        vessels += int(coded[place]) & 1
        tied += 1
        change = np.int64(coded[place] ^ coded[place - 1]) >> 1
        if change or place == 0:
            wins += (tied - vessels) * (true + vessels / 2)
            if vessels:
                true += vessels
                precisions += vessels * true / (len(coded) - place)
            vessels = tied = 0
            if place:
                steps[(np.float64(change).view(np.int64) >> 52) - 1023] += 1  # Its exponent.
    return (wins, precisions), steps


@kernel
def _count(coded: Array, dropped: int, levels: Array, counts: Array) -> None:
    place, previous = -1, -1
    for code in coded:
        level = int(code) >> (dropped + 1)
        if level != previous:
            place, previous = place + 1, level
            levels[place] = level
        counts[code & 1, place] += 1
