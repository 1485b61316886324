"""How much centrelines wind."""

import numpy as np
from numpy.typing import ArrayLike

from retivas.arrays import Array, Mask
from retivas.errors import InputError
from retivas.morphometry import kernels
from retivas.morphometry.curves import FINEST, Curves
from retivas.morphometry.records import Record

_LEAST_TURN = np.radians(10)
"""A bend that turns less than this is part of its neighbours: Grisan's hysteresis."""
_WINDOWS = (1 / 4, 1 / 8, 1 / 16, 1 / 32)  # Of the length.
_LEAST_STEPS, _MOST_STEPS = 200, 100_000


def tortuosity(centreline: ArrayLike) -> Record:
    """The length and the tortuosity indices of one vessel, named as in `Measures.segments`.

    Args:
        centreline: (n, 2) x and y in pixels, in order. They may be a chain of pixels or points
            clicked far apart: a spline is drawn through them, and smoothed as a segment is.

    Returns:
        `length_px`, `chord_px`, `arc_chord`, `winding_rad`, `total_curvature_rad`,
        `squared_curvature_per_px`, `inflections` and `tortuosity_density_per_px`.

    Raises:
        InputError: There are not two different points, or one is not finite.

    Examples:
        >>> round(tortuosity([(0, 0), (30, 40)])["arc_chord"], 3)
        1.0

    References:
        Grisan, Foracchia and Ruggeri 2008, https://doi.org/10.1109/TMI.2007.904657
    """
    from scipy.interpolate import CubicSpline  # Slow to import, and masks do not need it.

    xy = np.asarray(centreline, np.float64)
    if xy.ndim != 2 or xy.shape[1] != 2 or not np.isfinite(xy).all():
        raise InputError(f"a centreline must be (n, 2) finite x and y, not of shape {xy.shape}")
    points = xy @ [1, 1j]
    points = points[np.abs(np.diff(points, prepend=np.inf)) > 1e-9]
    if len(points) < 2:
        raise InputError("a centreline needs at least two different points")
    along = np.append(0, np.abs(np.diff(points)).cumsum())
    # A short curve that is not on the pixel grid has detail finer than a pixel.
    least = along[-1] if (xy == xy.round()).all() else _LEAST_STEPS
    zoom = min(max(along[-1], least), _MOST_STEPS) / along[-1]
    dense = CubicSpline(along, points * zoom, bc_type="natural")(
        np.linspace(0, along[-1], int(2 * along[-1] * zoom) + 2)
    )
    curve, _ = Curves(dense, np.array([len(dense)])).resampled()
    curve = curve.faired(np.array([FINEST]), np.ones(len(curve.points)))
    if abs(points[0] - points[-1]) < 1e-9:
        curve.points[-1] = curve.points[0]
    curve = Curves(curve.points / zoom, curve.sizes)
    return Record.rows(indices(curve, turning(curve)) | {"winding_rad": winding(curve)})[0]


def indices(curves: Curves, turns: Array) -> dict[str, Array]:
    """Each index but `winding`, given the `turning`. One that a closed curve lacks is NaN."""
    lengths = curves.lengths
    cuts = _cuts(curves, turns)
    is_bend = curves.owner[cuts[1:]] == curves.owner[cuts[:-1]]
    start, stop = cuts[:-1][is_bend], cuts[1:][is_bend]
    counts = np.bincount(curves.owner[start], minlength=len(lengths))
    spans = np.maximum(np.abs(curves.points[stop] - curves.points[start]), 1e-9)
    excess = np.maximum((curves.along[stop] - curves.along[start]) / spans - 1, 0)
    bulges = np.bincount(curves.owner[start], excess, len(lengths))
    return {
        "length_px": lengths,
        "chord_px": _chords(curves),
        "arc_chord": arc_chord(curves),
        "total_curvature_rad": curves.sum(np.abs(turns)),
        "squared_curvature_per_px": curves.sum(turns**2 / np.maximum(curves.shares, 1e-9)),
        "inflections": counts - 1,
        # Grisan, Foracchia and Ruggeri 2008.
        "tortuosity_density_per_px": (counts - 1) / counts * bulges / np.maximum(lengths, 1e-9),
    }


def turning(curves: Curves) -> Array:
    """By how much each curve turns at each of its points, in radians."""
    turns = np.empty(len(curves.points))
    turns[:-1] = np.angle(curves.steps[1:] * curves.steps[:-1].conj())
    turns[curves.tips] = 0
    turns[curves.tips] = turns[curves.inwards(np.ones_like(curves.tips))] / 2
    return np.asarray(turns)


def arc_chord(curves: Curves) -> Array:
    chords = _chords(curves)
    return np.asarray(np.maximum(curves.lengths / np.where(chords > 1e-6, chords, np.nan), 1))


def winding(curves: Curves) -> Array:
    """Each curve's mean `departures`, as a geometric mean over windows of shares of its length.

    So both wide bends and ripples count.
    """
    lengths = curves.spread(curves.lengths)
    means = [curves.mean(*departures(curves, share * lengths)) for share in _WINDOWS]
    return np.asarray(np.prod(means, axis=0) ** (1 / len(_WINDOWS)))


def departures(curves: Curves, window: Array | float) -> tuple[Array, Mask]:
    """How far the turn in a window about each point is from its curve's mean turn, in radians.

    Also gives the points at which the window fits on the curve.
    """
    if not len(curves.points):
        return np.zeros(0), np.zeros(0, bool)
    fits = np.minimum(*curves.from_tips) >= window / 2
    cosines, sines = corners = np.empty((2, len(curves.points)))
    kernels.corners(curves.points, curves.mileage, fits * (window / 2), corners)
    turns = np.arctan2(sines, cosines)
    return np.abs(turns - curves.spread(curves.mean(turns, fits))), fits


def _chords(curves: Curves) -> Array:
    return np.asarray(np.abs(curves.points[curves.last] - curves.points[curves.first]))


def _cuts(curves: Curves, turns: Array) -> Array:
    """The points that cut the curves into bends of one sense: their ends and inflections."""
    cuts = np.empty(len(turns) + len(curves.sizes), np.int64)
    return cuts[: kernels.inflections(turns, curves.sizes, _LEAST_TURN, cuts)]
