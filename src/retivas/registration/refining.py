"""From a few matching points to a transform of the whole overlap.

This is iterated closest points over a region that grows as the fit becomes sure of it, after
Stewart, Tsai and Roysam (2003), doi:10.1109/TMI.2003.819276. They step from simple transforms to
richer ones; here one transform starts stiff, by its prior, and bends as the evidence grows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry.points import as_xy
from retivas.registration.centrelines import Centrelines
from retivas.registration.textures import PATCH_SHARE, Patches
from retivas.registration.transform import Transform

# Lengths are in working pixels of whichever picture shows the retina smaller.
_SEED_ERROR, _SEEDS = 4.0, 6
"""Of a matched keypoint; and the most that count, since neighbours err together."""
_SURE = 4.0
"""A point is matched once its place across its vessel is known this well."""
_REACH = 2.5 * _SURE
_PARALLEL = np.cos(np.radians(20))
_CLOSE = 1.5
"""Centrelines nearer than this are the same."""
_STRETCH = 20
"""This much of a centreline errs together, and so counts as one observation."""
_TUKEY = 3.5
"""Standard deviations at which a match has no more weight."""
_SLACKS = (0.1, 0.3, 1.0, 3.0)
"""How far an eye and a camera may depart from the ideal. The evidence weighs them."""
_CAUTION = 2.0
"""The fit's own uncertainty leaves out shapes that no polynomial has. On rendered pairs with such
shapes, this multiple of it covers the true error at least nine times in ten."""
_LARGEST_ZOOM, _LARGEST_BEND = 3.3, 0.7
_LARGEST_DRIFT = 1.3
"""From the first guess's scale. A wrong fit may shrink until all its points lie on one vessel."""
_PATCH_SLACKS = (3.0, 3.0, 1.5, 0.7, 0.3)
"""Added to the error of every patch, less and less, so that the stray ones fall away."""
_PATCH_CLOSE, _HOPELESS = 2.5, 0.2
"""A patch this near bears a fit out. One with a smaller share of such patches is given up."""
_SQUARE, _BUSY, _DISPUTED = 80, 60, 0.25
"""A square with `_BUSY` of centreline in both pictures is disputed if less than this matches."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """A transform from the moving to the fixed picture, and the evidence for it."""

    transform: Transform
    length: float
    """Of the centrelines that coincide, in working pixels."""
    agreement: float
    """That length, as a share of the centrelines in the overlap of the picture that has fewer."""
    error: float
    """The expected distance from the truth over the overlap, in the fixed picture's pixels."""
    unit: float
    """A working pixel, in the fixed picture's pixels."""
    patches: tuple[int, int]
    """How many patches of texture bear the transform out, and how many were tried."""


class Equations(NamedTuple):
    """The normal equations of a least-squares problem in a transform's coefficients."""

    matrix: Array
    right: Array

    @classmethod
    def across(cls, terms: Array, targets: Array, normals: Array, weights: Array) -> Equations:
        """Each point should be mapped onto the line through its target with that normal."""
        design = _rows(terms, normals)
        weighted = design.T * weights
        return cls(weighted @ design, weighted @ (targets * normals.conj()).real)

    @classmethod
    def onto(cls, terms: Array, targets: Array, weight: float) -> Equations:
        """Each point should be mapped onto its target."""
        normals, weights = np.repeat([1, 1j], len(terms)), np.full(2 * len(terms), weight)
        return cls.across(np.tile(terms, (2, 1)), np.tile(targets, 2), normals, weights)

    def plus(self, other: Equations) -> Equations:
        return Equations(self.matrix + other.matrix, self.right + other.right)


def grow(
    fixed: Centrelines,
    moving: Centrelines,
    source: Array,
    target: Array,
    seek: Callable[[Transform], Patches] | None = None,
) -> Alignment | None:
    """Start from points of `moving` and their matches in `fixed`. None if that leads nowhere.

    Args:
        seek: Finds patches of texture near where a transform puts them. They then count too.
    """
    factor, middle = np.polyfit(source - source.mean(), target, 1)
    start = Transform.similarity(moving.circle, factor, middle - factor * source.mean())
    if not 1 / _LARGEST_ZOOM < moving.step * start.zoom / fixed.step < _LARGEST_ZOOM:
        return None
    growth = _Growth(fixed, moving, start)
    weight = min(1, _SEEDS / len(source)) / (_SEED_ERROR * growth.unit) ** 2
    seeds = Equations.onto(start.terms(source), target, weight)
    growth.solve(seeds)
    if seek:
        found = all(growth.pin(seek(growth.transform)) for _ in range(3))
        if found:  # However few centrelines there are to match.
            growth.iterate(4000, rounds=6)
    else:
        found = growth.iterate(1500, rounds=16, seeds=seeds) and growth.iterate(4000, rounds=6)
    return growth.fit() if found and growth.transform.bend() < _LARGEST_BEND else None


class _Growth:
    """A transform and its covariance, as they improve."""

    covariance: Array
    pins: Equations | None = None
    patches = 0, 0
    matched: Array = np.zeros(0, np.complex128)
    """The points of the moving picture that lie on a centreline of the fixed one."""
    spacing: float
    """Between the points that were tried, in working pixels."""

    def __init__(self, fixed: Centrelines, moving: Centrelines, start: Transform) -> None:
        self.fixed, self.moving, self.transform = fixed, moving, start
        self.unit = max(fixed.step, moving.step * start.zoom)
        self.noise, self.zoom = self.unit, start.zoom

    def pin(self, found: Patches) -> bool:
        """Fit to patches, and keep them for every later fit. False if too few of them agree."""
        terms = self.transform.terms(found.source)
        both, targets = np.tile(terms, (2, 1)), np.tile(found.target, 2)
        for slack in _PATCH_SLACKS:
            misses = found.target - terms @ self.transform.coefficients
            variances = found.variances + (slack * self.unit) ** 2
            squares = ((misses * found.normals.conj()).real ** 2 / variances).sum(axis=0)
            weights = PATCH_SHARE * np.maximum(1 - squares / _TUKEY**2, 0) ** 2 / variances
            if np.count_nonzero(weights[0]) < _SEEDS:
                return False
            self.pins = Equations.across(both, targets, found.normals.ravel(), weights.ravel())
            self.solve(self.pins, _SLACKS[:-1])
        self.patches = int((np.abs(misses) < _PATCH_CLOSE * self.unit).sum()), found.tried
        return self.patches[0] > _HOPELESS * found.tried

    def iterate(self, count: int, rounds: int, seeds: Equations | None = None) -> bool:
        """Match and solve in turn, with `count` points. False if too few of them match."""
        points, normals = self.moving.points[:count], self.moving.normals[:count]
        terms = self.transform.terms(points)
        tangents = self.transform.terms(points + 1j * normals) - terms
        whole = len(self.moving.points) * self.moving.step * self.transform.zoom / self.unit
        self.spacing = whole / len(points)
        for turn in range(rounds):
            before = terms @ self.transform.coefficients
            inside = np.flatnonzero(self.fixed.shows(before))
            equations, gaps = self._match(terms[inside], tangents[inside])
            close = gaps < _CLOSE * self.unit
            if close.sum() < 10 or (turn >= 5 and close.sum() < 0.25 * (~np.isnan(gaps)).sum()):
                return False
            if seeds is None:
                self.solve(equations.plus(self.pins) if self.pins else equations, _SLACKS)
                self.noise = max(1.5 * float(np.median(gaps[close])), 0.2 * self.unit)
            else:
                self.solve(equations.plus(seeds) if turn < 3 else equations, _SLACKS[-2:])
            if not 1 / _LARGEST_DRIFT < self.transform.zoom / self.zoom < _LARGEST_DRIFT:
                return False
            self.matched = points[inside[close]]
            moved = np.abs(terms[inside] @ self.transform.coefficients - before[inside]).max()
            if turn >= (3 if seeds else 1) and moved < 0.2 * self.unit:
                break
        return True

    def solve(self, equations: Equations, slacks: tuple[float, ...] = (1.0,)) -> None:
        """Average the solutions for each slack, weighted by how well it explains the matches."""
        priors = self.transform.precisions(self.fixed.circle, slacks)
        # Lines that are all parallel leave the shift along them open.
        matrices = priors + equations.matrix + 1e-9 * np.eye(priors.shape[1]) / self.unit**2
        covariances = np.linalg.inv(matrices)
        means = covariances @ equations.right
        evidence = means @ equations.right - np.linalg.slogdet(matrices)[1]
        evidence += np.linalg.slogdet(priors[:, 4:, 4:])[1]
        weights = np.exp((evidence - evidence.max()) / 2)
        weights /= weights.sum()
        mean = weights @ means
        self.covariance = np.tensordot(weights, covariances, 1)
        self.covariance += ((means - mean).T * weights) @ (means - mean)
        self.transform = replace(self.transform, coefficients=mean.view(np.complex128))

    def fit(self) -> Alignment | None:
        """Weigh the evidence for the transform as it stands."""
        fixed, moving, transform = self.fixed, self.moving, self.transform
        overlap = transform.terms(moving.grid[fixed.shows(transform(moving.grid))])
        if not len(overlap):
            return None
        ours, theirs = transform(moving.points[::3]), fixed.points[::3]
        ours, theirs = ours[fixed.shows(ours)], theirs[moving.shows(transform.inverse(theirs))]
        size = _SQUARE * self.unit
        edges = [np.arange(-size, side * fixed.step + size, size) for side in fixed.fov.shape[::-1]]

        def lengths(points: Array, spacing: float) -> Array:
            x, y = as_xy(points - fixed.origin).T
            return np.asarray(np.histogram2d(x, y, edges)[0] * spacing)

        in_moving = lengths(ours, 3 * moving.step * transform.zoom / self.unit)
        in_fixed = lengths(theirs, 3 * fixed.step / self.unit)
        fewer = np.minimum(in_moving, in_fixed)
        in_both = np.minimum(lengths(transform(self.matched), self.spacing), fewer)
        disputed = (in_both < _DISPUTED * fewer)[fewer > _BUSY]
        doubt = np.sqrt(self._variance(overlap, 1) + self._variance(overlap, 1j)).mean()
        error = np.hypot(_CAUTION * doubt, self.noise)
        error += _REACH * self.unit * disputed.sum() / max(len(disputed), 1)
        length = float(in_both.sum())
        agreement = length / max(min(in_moving.sum(), in_fixed.sum()), 1)
        return Alignment(transform, length, float(agreement), float(error), self.unit, self.patches)

    def _match(self, terms: Array, tangents: Array) -> tuple[Equations, Array]:
        """Also gives each point's gap: infinite with no partner, and NaN where none was sought."""
        across = tangents @ self.transform.coefficients
        across /= 1j * np.abs(across)
        variance = self._variance(terms, across)
        sure: Mask = variance < (_SURE * self.unit) ** 2
        terms, mapped = terms[sure], terms[sure] @ self.transform.coefficients
        nearest, found = self.fixed.nearest(mapped, _REACH * self.unit)
        targets, normals = self.fixed.points[nearest], self.fixed.normals[nearest]
        offsets = (targets - mapped) * normals.conj()
        found &= np.abs((normals * across[sure].conj()).real) > _PARALLEL
        found &= np.abs(offsets.imag) < 2 * self.unit  # Not past the end of the other line.
        gaps = np.full(len(sure), np.nan)
        gaps[sure] = np.where(found, np.abs(offsets.real), np.inf)
        limit = _TUKEY**2 * (self.noise**2 + variance[sure])
        weights = np.maximum(1 - gaps[sure] ** 2 / limit, 0) ** 2
        weights *= min(1, self.spacing / _STRETCH) / self.noise**2
        return Equations.across(terms, targets, normals, weights), gaps

    def _variance(self, terms: Array, directions: Array | complex) -> Array:
        """Of where each point is mapped to, along a direction."""
        design = _rows(terms, np.asarray(directions))
        return np.asarray(np.einsum("ij,ij->i", design @ self.covariance, design))


def _rows(terms: Array, normals: Array) -> Array:
    """(points, 2 TERMS): how far each coefficient's two parts move each point along its normal."""
    return np.asarray(terms.conj() * normals[..., None]).view(np.float64)
