"""Joining the pieces of a vessel: across gaps, under crossings and through wrong types."""

import math
from dataclasses import replace

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry.curves import DOUBTFUL, FINEST, PINNED, Curves
from retivas.morphometry.lookup import values_at
from retivas.morphometry.points import near_pairs, unit
from retivas.morphometry.tracing import UNTYPED, Tracing
from retivas.morphometry.trees import chains, components

_LONGEST_GAP, _LONGEST_HIDDEN, _LONGEST_MISTYPED = 0.2, 0.6, 1.0
"""In disc diameters: with no vessel in it, under another vessel, and with the wrong type."""
_FACING = math.cos(math.radians(35))
_WIDTH_RATIO = 2.2
"""Two ends are not one vessel's if one is this many times as wide as the other."""


def mended(
    tracing: Tracing, vessels: Mask, disc_size: float, is_certain: Mask, *, is_drawing: bool
) -> Tracing:
    """Join the free ends that face each other. A drawing's gaps are taken to be meant.

    Args:
        vessels: The mask of all types together.
        disc_size: The disc's diameter, in the mask's pixels.
        is_certain: The segments whose type a person gave. It stands, and no other runs through it.
    """
    pairs, gaps, is_covered = _facing(tracing, vessels, _LONGEST_HIDDEN * disc_size)
    segments = pairs // 2
    touches = gaps < 1.5 * tracing.mean_widths[segments].max(axis=1) + 2
    touches &= is_covered
    types = _voted(tracing, segments[touches], _LONGEST_MISTYPED * disc_size, is_certain)
    is_linked = is_covered & (types[segments[:, 0]] != UNTYPED)
    if not is_drawing:
        is_linked |= gaps < _LONGEST_GAP * disc_size
    is_one_type = types[segments[:, 0]] == types[segments[:, 1]]
    stopped = pairs[touches & ~is_one_type & is_certain[segments].any(axis=1)]
    is_linked &= is_one_type & ~np.isin(pairs, stopped).any(axis=1)

    partners = np.full(tracing.ends.size, -1)
    # The other end of each chain, so that none closes.
    far = (np.arange(len(partners)) ^ 1).tolist()
    for one, other in pairs[is_linked].tolist():
        if partners[one] < 0 and partners[other] < 0 and far[one] != other:
            partners[one], partners[other] = other, one
            start, stop = far[one], far[other]
            far[start], far[stop] = stop, start
    tracing = replace(tracing, types=types)
    return _joined(tracing, partners) if (partners >= 0).any() else tracing


def _facing(tracing: Tracing, vessels: Mask, longest: float) -> tuple[Array, Array, Mask]:
    """Pairs of free ends, likeliest first, with their gaps and whether those lie on vessels.

    An end is numbered 2 * segment + side.
    """
    nodes = tracing.ends.ravel()
    tips = np.flatnonzero(tracing.kinds[nodes] == "end")
    places = tracing.nodes[nodes[tips]]
    pairs = tips[np.column_stack(near_pairs(places, places, longest))]
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    points, inwards = tracing.nodes[nodes[pairs]], tracing.headings.ravel()[pairs]
    widths = tracing.mean_widths[pairs // 2]
    # Between points that are set back from the tips, even a tiny gap has a direction.
    across = unit(np.diff(points + inwards * np.maximum(widths, 3)))
    facing = (inwards.conj() * across * [-1, 1]).real.min(axis=1)
    gaps = np.abs(np.diff(points))[:, 0]
    is_alike = widths.max(axis=1) < _WIDTH_RATIO * widths.min(axis=1) + 1
    order = np.flatnonzero((facing > _FACING) & is_alike)
    order = order[np.argsort((gaps[order] + 3) / facing[order] ** 4, kind="stable")]
    path = points[order, :1] + np.diff(points[order]) * np.linspace(0, 1, 16)
    return pairs[order], gaps[order], values_at(vessels, path).mean(axis=1) > 0.8


def _voted(tracing: Tracing, touching: Array, longest: float, is_certain: Mask) -> Array:
    """The segments' types, once each short piece has that of the larger one that it continues."""
    piece = components(tracing)[tracing.ends[:, 0]]
    lengths = np.bincount(piece, tracing.curves.lengths)
    sizes = np.bincount(piece, tracing.curves.lengths * tracing.mean_widths)
    rooted = piece[(tracing.kinds[tracing.ends] == "disc").any(axis=1)]
    sizes[rooted] += sizes.sum()
    settled = {*rooted.tolist(), *piece[is_certain].tolist()}
    types = np.zeros(len(sizes), np.int64)
    types[piece] = tracing.types
    # From the largest down, so that a type is handed on along a row of pieces.
    for pair in sorted(piece[touching].tolist(), key=lambda pair: -sizes[pair].max()):
        lesser, greater = sorted(pair, key=lambda one: (types[one] != UNTYPED, sizes[one]))
        if lengths[lesser] < longest and lesser not in settled:
            types[lesser], sizes[lesser] = types[greater], sizes[greater]
    return np.asarray(types[piece])


def _joined(tracing: Tracing, partners: Array) -> Tracing:
    order, is_reversed, counts = chains(partners)
    parts = tracing.reordered(order, is_reversed)
    last = counts.cumsum() - 1
    first = last - counts + 1
    is_seam = np.zeros(len(parts.widths))
    is_seam[parts.curves.tips] = 1
    is_seam[parts.curves.first[first]] = is_seam[parts.curves.last[last]] = 0
    curves = Curves(parts.curves.points, np.add.reduceat(parts.curves.sizes, first))
    curves, (widths, clear, seams) = curves.resampled(parts.widths, parts.clear * 1.0, is_seam)
    weights = np.where(seams > 0, DOUBTFUL, 1)
    weights[curves.tips] = PINNED
    smooth = curves.smoothed(np.full(len(counts), FINEST), weights)
    smooth = smooth.ending_at(curves.points[curves.tips])
    points = np.where(curves.spread(counts > 1), smooth.points, curves.points)
    kept, ends = np.unique([parts.ends[first, 0], parts.ends[last, 1]], return_inverse=True)
    return Tracing(
        Curves(points, curves.sizes),
        widths,
        (clear > 0.5) & (seams == 0),
        parts.types[first],
        ends.T,
        np.column_stack([parts.headings[first, 0], parts.headings[last, 1]]),
        tracing.nodes[kept],
        tracing.kinds[kept],
    )
