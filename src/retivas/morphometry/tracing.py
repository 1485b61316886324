"""From a mask to smooth sub-pixel centrelines, their widths, and the nodes where they meet."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry.caps import free_ends
from retivas.morphometry.curves import DOUBTFUL, FINEST, PINNED, Curves
from retivas.morphometry.graph import Graph
from retivas.morphometry.nodes import arms, meeting_points
from retivas.morphometry.shape import Shape
from retivas.morphometry.skeleton import skeletonise

_TAPER = 0.2
"""A radius that grows faster than this along the skeleton belongs to a cap, not to the vessel."""
_TAPER_AT_FRAME = 0.08
"""The frame cuts a vessel that leaves at a shallow angle into a long wedge."""
_FITTED = 25  # A weight in smoothing.
UNTYPED, ARTERY, VEIN = 0, 1, 2
TYPE_NAMES = (None, "artery", "vein")


@dataclass(frozen=True, eq=False)
class Tracing:
    """Segments and their nodes. Arrays of shape (segments, 2) are for both ends."""

    curves: Curves
    widths: Array
    """The mask's, at each point. In a junction, where it has none, it is the segment's mean."""
    clear: Mask
    """The points at which the width was measured."""
    types: Array
    """Of each segment: `UNTYPED`, `ARTERY` or `VEIN`."""
    ends: Array
    """(segments, 2) indices of nodes."""
    headings: Array
    """(segments, 2) directions in which a segment leaves its nodes."""
    nodes: Array
    kinds: Array
    """Of each node: "end", "disc", "branching", "crossing" or "loop"."""

    @classmethod
    def empty(cls) -> Self:
        none, pairs = np.zeros(0, np.int64), np.zeros((0, 2), np.int64)
        curves, kinds = Curves(none + 0j, none), none.astype("U9")
        return cls(curves, none + 0.0, none > 0, none, pairs, pairs + 0j, none + 0j, kinds)

    @cached_property
    def mean_widths(self) -> Array:
        return self.curves.mean(self.widths, self.curves.shares + 1e-9)

    def __add__(self, other: Self) -> Self:
        """The segments of both, with no node in common."""
        other = replace(other, ends=other.ends + len(self.nodes))
        curves = Curves(
            np.append(self.curves.points, other.curves.points),
            np.append(self.curves.sizes, other.curves.sizes),
        )
        names = [field.name for field in fields(self)[1:]]
        arrays = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        return type(self)(curves, *arrays)

    def reordered(self, order: Array, is_reversed: Mask) -> Self:
        """The same segments in another order, with some of them running the other way."""
        points = self.curves.chained(order, is_reversed)
        sides = order[:, None], np.column_stack([is_reversed, ~is_reversed]).astype(np.int64)
        return replace(
            self,
            curves=Curves(self.curves.points[points], self.curves.sizes[order]),
            widths=self.widths[points],
            clear=self.clear[points],
            types=self.types[order],
            ends=self.ends[sides],
            headings=self.headings[sides],
        )


def trace(
    shape: Shape,
    kind: int,
    scale: float,
    finest: float,
    is_certain: Callable[[Array], Mask],
    *,
    is_drawing: bool,
) -> Tracing:
    """Trace the vessels of one type.

    Args:
        scale: Spurs shorter than this are pruned.
        finest: The least smoothing of a centreline, in pixels.
        is_certain: Tells which of some points a person has given this type.
        is_drawing: Whether the mask is all there is. Its ends are then fitted to the outline, and
            its centrelines are smoothed for as long as only the pixel grid is lost.
    """
    graph = Graph(skeletonise(shape), scale, lambda points: is_certain(points + shape.corner))
    if not graph.edges:
        return Tracing.empty()
    tips = [node for edge in graph.edges.values() for node in (edge.start, edge.end)]
    _, first, ends = np.unique([node.pixel for node in tips], True, True)
    found, ends = [tips[index] for index in first.tolist()], ends.reshape(-1, 2)
    kinds = np.array([graph.kind(node) for node in found], "U9")
    nodes = np.array([node.point for node in found])
    extents = np.array([node.radius + 1 for node in found])
    extents *= (kinds != "end") & (kinds != "loop")
    is_tip, is_ring = kinds[ends] == "end", kinds[ends] == "loop"

    curves, radii = _without_caps(shape, graph, is_tip, extents[ends])
    outside = _outside(curves, nodes[ends], extents[ends])
    curves, widths, clear = _centred(shape, curves, radii, outside, 1 + is_drawing)
    mean_widths = curves.mean(widths, clear)
    widths = np.where(clear, widths, curves.spread(mean_widths))

    anchors, headings = arms(curves, extents[ends], mean_widths)
    nodes = meeting_points(nodes, extents, ends, anchors, headings, mean_widths)
    nodes[ends[is_ring]] = curves.points[curves.tips[is_ring]]
    nodes[ends[is_tip]] = free_ends(shape, curves, widths, is_tip, is_fitted=is_drawing)

    # Inside a junction, a centreline runs straight to the node.
    keep = outside & _outside(curves, nodes[ends], extents[ends])
    keep[curves.tips] = keep[curves.middle[ends[:, 0] == ends[:, 1]]] = True
    curves = curves.ending_at(nodes[ends]).select(keep)
    is_end = np.zeros(len(curves.points))
    is_end[curves.tips[is_tip]] = 1
    curves, (widths, share, to_end) = curves.resampled(widths[keep], clear[keep] * 1.0, is_end)
    # The stretch up to a free end is left for the smoother to bend.
    weights = np.where(to_end > 0, DOUBTFUL, 1)
    weights[curves.tips] = np.where(is_tip, _FITTED, PINNED)
    smooth = curves.faired if is_drawing else curves.smoothed
    curves = smooth(np.maximum(_smoothing(mean_widths), finest), weights)
    nodes[ends[is_tip]] = curves.points[curves.tips[is_tip]]
    curves = Curves(curves.ending_at(nodes[ends]).points + shape.corner, curves.sizes)
    clear = _or_middle(curves, share > 0.99)
    types = np.full(len(ends), kind)
    return Tracing(curves, widths, clear, types, ends, headings, nodes + shape.corner, kinds)


def _smoothing(widths: Array) -> Array:
    return np.asarray(np.maximum(FINEST, widths / 4))


def _without_caps(shape: Shape, graph: Graph, is_tip: Mask, extents: Array) -> tuple[Curves, Array]:
    """The skeleton and its radii, less the free ends, where it may veer into a corner."""
    chains = [edge.chain for edge in graph.edges.values()]
    indices = np.concatenate(chains)
    curves = Curves(graph.skeleton.points[indices], np.array([len(chain) for chain in chains]))
    radii, spread = graph.skeleton.radii[indices], curves.spread
    keep = np.ones(len(indices), bool)
    for side, distance in enumerate(curves.from_tips):
        inside = shape.in_frame(
            curves.points[curves.tips[:, side]], radii[curves.tips[:, side]] + 1
        )
        taper = spread(np.where(inside, _TAPER, _TAPER_AT_FRAME))
        room = 0.4 * (curves.lengths - extents[:, 1 - side])
        score = np.where(distance <= spread(np.maximum(room, 0)), radii - taper * distance, -np.inf)
        is_knee = score == spread(np.maximum.reduceat(score, curves.first))
        cut = np.minimum(curves.mean(distance + 0.3 * radii + 1, is_knee), room)
        keep &= distance >= spread(cut * is_tip[:, side])
    keep |= spread(curves.sum(keep) < 2)
    curves, (radii,) = curves.select(keep).resampled(radii[keep])
    return curves, radii


def _outside(curves: Curves, nodes: Array, extents: Array) -> Mask:
    """The points that are clear of the junctions at both ends of their segment."""
    outside = np.ones(len(curves.points), bool)
    for side in range(2):
        distance = np.abs(curves.points - curves.spread(nodes[:, side]))
        outside &= distance >= curves.spread(extents[:, side])
    return outside


def _or_middle(curves: Curves, chosen: Mask) -> Mask:
    """Give a segment that has no chosen point its middle one."""
    chosen[curves.middle[curves.sum(chosen) == 0]] = True
    return chosen


def _centred(
    shape: Shape, curves: Curves, radii: Array, outside: Mask, rounds: int
) -> tuple[Curves, Array, Mask]:
    """Move each point midway between the edges along its normal, and measure the width there."""
    scales = _smoothing(2 * curves.mean(radii, outside + DOUBTFUL))
    skeleton, limits = curves.points, 1.3 * radii + 2.5
    curves = curves.smoothed(1.5 * scales, np.ones(len(radii)))
    for _ in range(rounds):
        normals = 1j * curves.tangents
        left, right = (shape.reach(curves.points, way, limits) for way in (normals, -normals))
        # A ray that meets no edge has gone up another vessel.
        clear = outside & (np.maximum(left, right) < limits) & (left + right > radii)
        middles = np.where(clear, curves.points + normals * ((left - right) / 2), skeleton)
        curves = Curves(middles, curves.sizes).smoothed(scales, np.where(clear, 1, DOUBTFUL))
    widths = np.where(clear, left + right, 2 * radii)
    # Vessels that part at a narrow angle overlap well beyond their junction.
    usual = curves.spread(curves.mean(widths, clear))
    for distance, is_free in zip(curves.from_tips, outside[curves.tips].T, strict=True):
        clear &= (widths < 1.1 * usual + 0.75) | (distance > 3 * usual) | curves.spread(is_free)
    return curves, widths, _or_middle(curves, clear)
