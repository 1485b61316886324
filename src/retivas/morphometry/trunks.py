"""Which vessels the calibres rest on: those that are widest where they enter zone B."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry.calibre import (
    FEWEST_TEMPORAL,
    FEWEST_VESSELS,
    MOST_TEMPORAL,
    MOST_VESSELS,
    completed,
)
from retivas.morphometry.regions import ZONE_B, LandmarkFrame
from retivas.morphometry.trees import Trees
from retivas.morphometry.widths import Widths

CIRCLES = np.linspace(2.0, 2.6, 10)
"""Vessels are counted where they cross each of these, in disc radii."""
_TEMPORAL_BEARINGS = np.linspace(90, 115, 6)
"""The temporal side ends at each of these in turn, as the arcades often set out vertically."""
_DIP = 1.7
"""Disc radii. A vessel that comes in this far and goes out again is two."""
_MINOR_BRANCH, _MAJOR_BRANCH = 0.4, 0.7
"""Of the trunk's width. A minor branch does not end a trunk, and a major one does."""
_SHORTEST = 0.4
"""Disc diameters. A shorter vessel counts as that much narrower, since it may be a stray piece."""
_FILLED_IN, _TOO_NEAR = 0.1, 0.25
"""The weights of a width that was filled in, and of one from just inside zone B's inner edge."""


@dataclass(frozen=True, eq=False)
class Passages:
    """Where whole vessels pass through the `CIRCLES`. Each array has a row for each passage."""

    circle: Array
    run: Array
    """Numbers a vessel's way through zone B. Two that were traced as one loop have a run each."""
    vessel: Array
    bearing: Array
    width: Array
    """The vessel's mean in zone B, between the major branchings on either side of the circle."""
    points: Array
    """The indices of the points in and near zone B."""
    piece: Array
    """Numbers the part of a segment that each of those is in."""
    trust: Array
    """How much each counts within its piece."""
    reach: Array
    """(passages, pieces): times `trust`, this is a point's weight in a passage's width."""

    def weights(self, shares: Array) -> Array:
        """The weight of each of the `points` in a mean of the passages' widths."""
        return np.asarray((shares @ self.reach / shares.sum())[self.piece] * self.trust)


def passages(trees: Trees, widths: Widths, landmarks: LandmarkFrame, is_allowed: Mask) -> Passages:
    """Find and measure them, for the whole vessels that are allowed."""
    whole, curves = trees.whole, trees.tracing.curves
    radii = landmarks.disc_radii(whole.points)
    inner, outer = ZONE_B.radii
    near = np.flatnonzero((radii > _DIP) & (radii < outer) & whole.spread(is_allowed))
    goes_on = np.diff(near + whole.owner[near], prepend=-2) == 1
    runs, radii = (~goes_on).cumsum() - 1, radii[near]
    is_beyond = radii >= CIRCLES[:, None]
    circle, at = np.nonzero(goes_on & (is_beyond != np.roll(is_beyond, 1, axis=1)))
    # A vessel that wanders along a circle counts once.
    _, once = np.unique(circle * len(near) + runs[at], return_index=True)
    circle, at = circle[once], at[once]

    lasting = np.minimum(whole.lengths / (_SHORTEST * landmarks.unit), 1)
    is_new = ~goes_on | (np.diff(curves.owner[near], prepend=-1) != 0)
    piece = is_new.cumsum() - 1
    heights = _barriers(trees, widths, lasting)[curves.owner[near[is_new]]]
    trust = np.maximum(widths.trust[near], _FILLED_IN) * np.where(radii < inner, _TOO_NEAR, 1)
    reach = (runs[is_new] == runs[at, None]) * np.exp(-np.abs(heights - heights[piece[at], None]))
    reach /= (reach @ np.bincount(piece, trust))[:, None]
    vessel, bearing = whole.owner[near[at]], landmarks.bearings(whole.points[near[at]])
    width = reach @ np.bincount(piece, trust * widths.at_points[near]) * lasting[vessel]
    return Passages(circle, runs[at], vessel, bearing, width, near, piece, trust, reach)


def _barriers(trees: Trees, widths: Widths, lasting: Array) -> Array:
    """A height for each segment. It rises along a vessel at each branching, most at a major one."""
    tracing, curves = trees.tracing, trees.tracing.curves
    means = curves.mean(widths.at_points, curves.shares + 1e-9)
    widest, slightest = np.zeros(len(tracing.nodes)), np.full(len(tracing.nodes), np.inf)
    np.maximum.at(widest, tracing.ends, means[:, None])
    np.minimum.at(slightest, tracing.ends, (means * lasting[trees.vessel])[:, None])
    last = tracing.ends[:, 1]
    ratios = slightest[last] / widest[last] * (tracing.kinds[last] == "branching")
    rises = -np.log(np.clip((_MAJOR_BRANCH - ratios) / (_MAJOR_BRANCH - _MINOR_BRANCH), 1e-3, 1))
    return np.asarray(rises.cumsum() - rises)


@dataclass(frozen=True, eq=False)
class Choice:
    """The widest vessels of one type, chosen afresh on each circle."""

    count: int
    """How many a typical circle has."""
    series: list[tuple[float, ...]]
    """The completed widths of each circle that has enough. There are none if most do not."""
    shares: Array
    """How much each passage counts. Those of a vessel that is always chosen add up to 1."""

    def combined(self, formula: Callable[[Sequence[float]], float]) -> float:
        """The mean of the middle half of the circles' values, which a gap in one does not move."""
        values = sorted(map(cache(formula), self.series))
        quarter = len(values) // 4
        return sum(values[quarter : len(values) - quarter]) / (len(values) - 2 * quarter)


def choose(found: Passages, is_of_type: Mask, *, temporal: bool) -> Choice:
    """Choose among the passages of one type: all round the disc, or on its temporal side."""
    most, fewest = (MOST_TEMPORAL, FEWEST_TEMPORAL) if temporal else (MOST_VESSELS, FEWEST_VESSELS)
    order = np.flatnonzero(is_of_type)[np.argsort(-found.width[is_of_type], kind="stable")]
    limits = _TEMPORAL_BEARINGS if temporal else np.array([180])
    is_there = found.circle[order] == np.arange(len(CIRCLES))[:, None]
    is_there = np.vstack(is_there & (np.abs(found.bearing[order]) <= limits[:, None, None]))
    is_chosen = is_there & (is_there.cumsum(axis=1) <= most)
    counts = is_chosen.sum(axis=1)
    count = int(np.sort(counts)[len(counts) // 2])
    is_chosen = is_chosen[np.minimum(counts, count) >= fewest]
    shares, widths = np.zeros(len(found.width)), found.width[order]
    shares[order] = is_chosen.sum(axis=0) / max(len(is_chosen), 1)
    series = cache(lambda chosen: tuple(completed(chosen, most)))  # Most circles are alike.
    return Choice(count, [series(tuple(widths[row].tolist())) for row in is_chosen], shares)


@dataclass(frozen=True, eq=False)
class Trunk:
    """A vessel behind CRAE or CRVE, over the stretch of zone B where it was measured."""

    kind: str
    """"artery" or "vein"."""
    vessel: int
    segments: list[int]
    width_px: float
    share: float
    """On how many of the circles it is among the widest, from 0 to 1."""
    confidence: float | None
    """In its type, from 0 to 1, or None if a person gave it."""
    temporal: bool
    """Whether it counts for the temporal calibres alone."""
    centreline: Array
    """(n, 2) x and y."""
    edges: Array
    """(2, n, 2) x and y of its two sides."""
