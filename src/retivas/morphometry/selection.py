"""The vessels of some regions, by type: what a biomarker is computed from.

Every answer is a (regions, 3) array, for all vessels, the arteries and the veins, with NaN where
there is nothing to measure.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry import fractals
from retivas.morphometry.cells import THIN
from retivas.morphometry.regions import Region, membership
from retivas.morphometry.tracing import ARTERY, VEIN
from retivas.morphometry.vessels import Vessels

GROUPS = ("all", "artery", "vein")
LEAST_VISIBLE = 0.5
"""The share of a region that must be readable for it to be measured."""
_CAPPED = 0.95


@dataclass(frozen=True, eq=False)
class Runs:
    """Neighbours in a list are mostly in the same regions, so each run of them is summed once."""

    starts: Array
    inside: Array
    """(regions, runs)"""

    @classmethod
    def of(cls, inside: Mask, breaks: Array | slice = np.s_[:1]) -> Self:
        """From (regions, n) membership. A run also starts at each of the `breaks`."""
        is_start = np.zeros(inside.shape[1], bool)
        is_start[1:] = (inside[:, 1:] != inside[:, :-1]).any(axis=0)
        is_start[breaks] = True
        starts = np.flatnonzero(is_start)
        return cls(starts, inside[:, starts].astype(float))

    def sums(self, values: Array, weights: Array | float = 1) -> Array:
        """(regions, k) sums, where the runs' sums of `values` times `weights` are (k, runs)."""
        return np.asarray(self.inside @ (np.add.reduceat(values, self.starts, axis=-1) * weights).T)


@dataclass(frozen=True, eq=False)
class Selection:
    vessels: Vessels
    regions: list[Region]
    computed: dict[str, Array] = field(default_factory=dict)
    """The values of the biomarkers that were asked for so far, by name."""

    @cached_property
    def at_points(self) -> Mask:
        """(regions, points of the centrelines)"""
        return membership(self.regions, self.vessels.landmarks, self.vessels.curves.points)

    @cached_property
    def of_segments(self) -> Mask:
        """(3, segments): which are of each group."""
        return _groups(self.vessels.trees.tracing.types)

    @cached_property
    def lengths(self) -> Array:
        """(regions, 3, segments): how much of each segment is there."""
        curves, runs = self.vessels.curves, self._along
        parts = runs.inside * np.add.reduceat(curves.shares, runs.starts)
        lengths = np.add.reduceat(parts, np.searchsorted(runs.starts, curves.first), axis=1)
        return np.asarray(lengths[:, None] * self.of_segments)

    @cached_property
    def whole_lengths(self) -> Array:
        """Of all the centrelines that are there."""
        return self.total(self.vessels.curves.shares)

    def total(self, values: Array) -> Array:
        """The sum of a value of each point."""
        return self._along.sums(values, self._of_runs)

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        """The mean of a value of each point along the centrelines."""
        shares = self.vessels.curves.shares
        if weights is None:
            return _ratio(self.total(values * shares), self.whole_lengths)
        shares = weights * shares
        return _ratio(self.total(values * shares), self.total(shares))

    def segment_mean(self, values: Array, *, capped: bool = False) -> Array:
        """The mean of a value of each segment, weighted by length, and winsorised if `capped`."""
        is_known = np.isfinite(values)
        if not (capped and is_known.any()):
            return _ratio(self.lengths @ np.where(is_known, values, 0), self.lengths @ is_known)
        order = np.flatnonzero(is_known)[values[is_known].argsort()]
        values, weights = values[order], self.lengths.take(order, axis=2)
        running = weights.cumsum(axis=2)
        caps = values[(running >= _CAPPED * running[..., -1:]).argmax(axis=2)]
        return _ratio(np.vecdot(weights, np.minimum(values, caps[..., None])), running[..., -1])

    def nodes(self, kind: str) -> Mask:
        """(regions, 3, nodes): the nodes of one kind that are there."""
        trees = self.vessels.trees
        chosen = _groups(trees.node_types) & (trees.tracing.kinds == kind)
        return np.asarray(self._at_nodes[:, None] & chosen)

    def branching_mean(self, values: Array) -> Array:
        known = self.nodes("branching")[..., self.vessels.trees.forks["node"]] & (values == values)
        return _ratio(known @ np.nan_to_num(values), known.sum(axis=2))

    @cached_property
    def areas(self) -> Array:
        """(regions,) of what can be read, in square pixels."""
        cells = self.vessels.cells
        areas = self._counts[:, 1] * cells.side**2
        return np.where([region.about is None for region in self.regions], cells.area, areas)

    @cached_property
    def visible(self) -> Array:
        """(regions,) the share that can be read, of a region or else of its part in the field."""
        cells, landmarks = self.vessels.cells, self.vessels.landmarks
        whole = np.array([region.area(landmarks) for region in self.regions]) / cells.side**2
        in_fov, seen = self._counts.T
        shares = np.nan_to_num(_ratio(seen, np.where(np.isinf(whole), in_fov, whole)))
        return np.asarray(np.minimum(shares, 1))

    @cached_property
    def obstacles(self) -> list[str]:
        """Why each region cannot be measured, or nothing."""
        return [
            region.obstacle(self.vessels.landmarks)
            or (
                f"most of {region.called} is out of view"
                if region.about and share < LEAST_VISIBLE
                else ""
            )
            for region, share in zip(self.regions, self.visible.tolist(), strict=True)
        ]

    def density(self) -> Array:
        return _ratio(self._occupants.astype(float) @ self._masses.T, self.areas[:, None])

    def sparsity(self) -> Array:
        cells = self.vessels.cells
        means = _ratio(self._over.sums(cells.gaps * cells.visible.ravel()), self._counts[:, 1:])
        return np.where(self._masses.any(axis=1), means, np.nan)

    @cached_property
    def dimensions(self) -> Array:
        """(regions, 3, 3): D0, D1 and D2 of each region's vessels, taken as a pattern alone."""
        vessels, cells = self.vessels, self.vessels.cells
        rows, columns = np.divmod(cells.occupied, cells.visible.shape[1])
        is_retina = vessels.fov_source in ("photograph", "given") or not vessels.landmarks.disc_note
        least = THIN * vessels.landmarks.unit * cells.side * (not vessels.is_drawing)
        seen = cells.visible if is_retina else None
        return fractals.dimensions(self._masses, rows, columns, self._occupants, seen, least)

    @cached_property
    def _along(self) -> Runs:
        return Runs.of(self.at_points, self.vessels.curves.first)

    @cached_property
    def _of_runs(self) -> Mask:
        return self.of_segments[:, self.vessels.curves.owner[self._along.starts]]

    @cached_property
    def _at_nodes(self) -> Mask:
        return membership(self.regions, self.vessels.landmarks, self.vessels.trees.tracing.nodes)

    @cached_property
    def _at_cells(self) -> Mask:
        return membership(self.regions, self.vessels.landmarks, self.vessels.cells.centres)

    @cached_property
    def _over(self) -> Runs:
        return Runs.of(self._at_cells)

    @cached_property
    def _counts(self) -> Array:
        """(regions, 2): how many cells are in the field of view, and how many can be read."""
        cells = self.vessels.cells
        return self._over.sums(np.array([cells.in_fov.ravel(), cells.visible.ravel()], np.float32))

    @cached_property
    def _occupants(self) -> Mask:
        return self._at_cells.take(self.vessels.cells.occupied, axis=1)

    @cached_property
    def _masses(self) -> Array:
        return self.vessels.cells.vessels.reshape(3, -1).take(self.vessels.cells.occupied, axis=1)


def _groups(types: Array) -> Mask:
    return np.array([types >= 0, types & ARTERY > 0, types & VEIN > 0])


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below > 0, below, np.nan))
