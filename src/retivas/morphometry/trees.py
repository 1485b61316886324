"""Segments as trees: which way each runs, its parent, and the whole vessel that it is part of."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from retivas.arrays import Array, Mask
from retivas.imaging.ellipse import Ellipse
from retivas.morphometry.curves import Curves
from retivas.morphometry.points import near_pairs
from retivas.morphometry.tracing import ARTERY, VEIN, Tracing

_NEARLY_AS_WIDE = 0.85
_STRAIGHTNESS = 0.7
"""In choosing a vessel's way on, a right-angled turn is as bad as this fall in log width."""


@dataclass(frozen=True, eq=False)
class Trees:
    """The segments of a whole vessel follow each other, and run away from the disc."""

    tracing: Tracing
    vessel: Array
    """Of each segment. Vessels are numbered from the largest."""
    parent: Array
    """The segment that feeds each segment, or -1."""
    forks: dict[str, Array]
    """The `node`, the `parent` segment and the `angle_deg` of each branching."""

    @classmethod
    def of(cls, tracing: Tracing, disc: Ellipse | None) -> Self:
        """Root a tracing, whose points are about a pixel apart, and follow its vessels."""
        depths = _depths(tracing, disc)
        partners, forks = _pairings(tracing, depths if disc else None)
        order, is_reversed, counts = chains(partners)
        chain = np.repeat(np.arange(len(counts)), counts)
        rises = np.diff(depths[tracing.ends[order]])[:, 0] * (1 - 2 * is_reversed)
        is_backwards = (np.bincount(chain, rises) < 0)[chain]
        areas = np.bincount(chain, (tracing.mean_widths * tracing.curves.lengths)[order])
        place = np.lexsort([np.arange(len(order)) * (1 - 2 * is_backwards), chain, -areas[chain]])
        number = np.argsort(order[place])
        tracing = tracing.reordered(order[place], (is_reversed ^ is_backwards)[place])
        forks["parent"] = number[forks["parent"]]

        follows = np.diff(chain[place], prepend=-1) == 0
        feeder = np.full(len(tracing.nodes), -1)
        feeder[forks["node"]] = forks["parent"]
        segments = np.arange(len(order))
        parent = np.where(follows, segments - 1, feeder[tracing.ends[:, 0]])
        parent[parent == segments] = -1
        return cls(_with_crossings(tracing), (~follows).cumsum() - 1, parent, forks)

    @cached_property
    def whole(self) -> Curves:
        """The same points as whole vessels. That of a junction is there twice."""
        curves = self.tracing.curves
        return Curves(curves.points, np.bincount(self.vessel, curves.sizes).astype(np.int64))

    @cached_property
    def whole_types(self) -> Array:
        return np.asarray(self.tracing.types[self.tracing.curves.owner[self.whole.first]])

    @cached_property
    def node_types(self) -> Array:
        """`ARTERY`, `VEIN` or, where they cross, their sum."""
        types = np.full(len(self.tracing.nodes), ARTERY + VEIN)
        types[self.tracing.ends] = self.tracing.types[:, None]
        return types


def rooted(tracing: Tracing, disc: Ellipse) -> Tracing:
    """Mark the ends that lie on the disc's margin."""
    local = (tracing.nodes - complex(disc.x, disc.y)) * np.exp(-1j * disc.angle)
    beyond = (np.hypot(local.real / disc.radius_x, local.imag / disc.radius_y) - 1) * disc.radius
    widths = np.zeros(len(beyond))
    widths[tracing.ends] = tracing.mean_widths[:, None]
    is_root = (tracing.kinds == "end") & (beyond < 1.5 * widths + 2)
    return replace(tracing, kinds=np.where(is_root, "disc", tracing.kinds))


def components(tracing: Tracing) -> Array:
    """For each node, the number of the connected piece that it is in."""
    leaders = list(range(len(tracing.nodes)))
    for one, other in tracing.ends.tolist():
        while one != (above := leaders[one]):
            leaders[one] = one = leaders[above]
        while other != (above := leaders[other]):
            leaders[other] = other = leaders[above]
        leaders[one] = other
    found = np.array(leaders, np.int64)
    while (found != (higher := found[found])).any():
        found = higher
    return found


def chains(partners: Array) -> tuple[Array, Mask, Array]:
    """Follow segments whose ends, numbered 2 * segment + side, each have one partner or -1.

    Returns:
        The segments in order, whether each is entered at its last point, and each chain's count.
    """
    links, is_used = partners.tolist(), [False] * (len(partners) // 2)
    entries, counts = [], []
    for end in np.argsort(partners >= 0, kind="stable").tolist():  # Rings come last.
        count = 0
        while end >= 0 and not is_used[end // 2]:
            is_used[end // 2] = True
            entries.append(end)
            end, count = links[end ^ 1], count + 1
        if count:
            counts.append(count)
    segments, sides = np.divmod(np.array(entries, np.int64), 2)
    return segments, sides == 1, np.array(counts, np.int64)


def _distances(tracing: Tracing, roots: list[int]) -> Array:
    """The shortest way along the segments from any root to each node, by Dijkstra's method."""
    links: list[list[tuple[float, int]]] = [[] for _ in range(len(tracing.nodes))]
    lengths = tracing.curves.lengths + 1e-6
    for (one, other), length in zip(tracing.ends.tolist(), lengths.tolist(), strict=True):
        links[one].append((length, other))
        links[other].append((length, one))
    distances = [math.inf] * len(links)
    for root in roots:  # One at a time, which keeps the heap small.
        heap = [(0.0, root)]
        while heap:
            distance, node = heapq.heappop(heap)
            if distance < distances[node]:
                distances[node] = distance
                for length, other in links[node]:
                    if distance + length < distances[other]:
                        heapq.heappush(heap, (distance + length, other))
    return np.array(distances)


def _depths(tracing: Tracing, disc: Ellipse | None) -> Array:
    """The way along the vessels to each node from the disc, or else from its piece's widest end."""
    if not len(tracing.nodes):
        return np.zeros(0)
    claims = np.zeros(len(tracing.nodes))
    claims[tracing.ends] = -tracing.mean_widths[:, None]
    if disc:
        claims = np.abs(tracing.nodes - complex(disc.x, disc.y))
    is_root = tracing.kinds == "disc"
    order = np.lexsort([claims, tracing.kinds != "end", ~is_root])
    is_root[order[np.unique(components(tracing)[order], return_index=True)[1]]] = True
    return _distances(tracing, np.flatnonzero(is_root).tolist())


def _pairings(tracing: Tracing, depths: Array | None) -> tuple[Array, dict[str, Array]]:
    """Which end runs on into which at each junction, and the table of branchings."""
    nodes = tracing.ends.ravel()
    widths, headings = tracing.mean_widths.repeat(2).tolist(), tracing.headings.ravel().tolist()
    arrives = np.zeros(len(nodes), bool)
    if depths is not None:
        arrives = depths[tracing.ends[:, ::-1].ravel()] < depths[nodes]
    arms = defaultdict(list)
    for end, node in enumerate(nodes.tolist()):
        arms[node].append(end)

    def onward(end: int, others: list[int]) -> int:
        def merit(other: int) -> float:
            turn = (headings[end] * headings[other].conjugate()).real
            return float(math.log(widths[other] + 1e-9) - _STRAIGHTNESS * turn)

        return max(others, key=merit)

    pairs, forks = [], []
    for node in np.flatnonzero(tracing.kinds == "crossing").tolist():
        first, *rest = arms[node]
        facing = min(rest, key=lambda end: (headings[first] * headings[end].conjugate()).real)
        pairs += [[first, facing], [end for end in rest if end != facing]]
    for node in np.flatnonzero(tracing.kinds == "branching").tolist():
        feeding = [end for end in arms[node] if arrives[end]] or arms[node]
        widest = max(widths[end] for end in feeding)
        total = sum(headings[end] for end in arms[node])
        wide = [end for end in feeding if widths[end] >= _NEARLY_AS_WIDE * widest]
        parent = max(wide, key=lambda end: abs(total - headings[end]))
        one, other, *more = daughters = [end for end in arms[node] if end != parent]
        leaving = [end for end in daughters if not arrives[end]] or daughters
        pairs.append([parent, onward(parent, leaving)])
        forks.append(
            (node, parent // 2, np.nan if more else headings[one] / (headings[other] or 1))
        )
    partners, linked = np.full(len(nodes), -1), np.array(pairs, np.int64).reshape(-1, 2)
    partners[linked] = linked[:, ::-1]
    at, parents, angles = np.array(forks, complex).reshape(-1, 3).T
    return partners, {
        "node": at.real.astype(np.int64),
        "parent": parents.real.astype(np.int64),
        "angle_deg": np.abs(np.angle(angles, deg=True)),
    }


def _with_crossings(tracing: Tracing) -> Tracing:
    """Add a node, at which no segment ends, wherever an artery's centreline meets a vein's."""
    points, types = tracing.curves.points, tracing.curves.spread(tracing.types)
    arteries, veins = _close_together(points[types == ARTERY], points[types == VEIN])
    near = np.flatnonzero(np.bincount(near_pairs(arteries, veins, 1.0)[0]))
    if not len(near):
        return tracing
    # Vessels that meet at a shallow angle are close for a stretch.
    run = (np.abs(np.diff(arteries[near], prepend=np.inf)) > 6).cumsum() - 1
    sums = np.bincount(run, arteries[near].real) + 1j * np.bincount(run, arteries[near].imag)
    nodes = np.append(tracing.nodes, sums / np.bincount(run))
    return replace(tracing, nodes=nodes, kinds=np.append(tracing.kinds, ["crossing"] * len(sums)))


def _close_together(these: Array, those: Array) -> tuple[Array, Array]:
    """Leave out most of the points that are over a pixel from all of the other set."""
    points = np.append(these, those)
    x, y = (((at - at.min(initial=0)) * 0.25).astype(np.intp) for at in (points.real, points.imag))
    grids = np.zeros((2, y.max(initial=0) + 1, x.max(initial=0) + 1), np.uint8)
    cells = np.split(y * grids.shape[2] + x, [len(these)])
    for grid, own in zip(grids, cells, strict=True):
        grid.put(own, 1)
    first, second = (cv2.dilate(grid, np.ones((3, 3), np.uint8)) > 0 for grid in grids)
    return these[second.take(cells[0])], those[first.take(cells[1])]
