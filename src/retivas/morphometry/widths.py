"""The widths of vessels, from the photograph at its own resolution."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from retivas.arrays import Array, Mask
from retivas.imaging.fundus import Fundus
from retivas.imaging.modality import Modality
from retivas.morphometry.bands import Bands, Cuts, fit_bands
from retivas.morphometry.canvas import TracingCanvas
from retivas.morphometry.curves import Curves
from retivas.morphometry.regions import ZONE_B, LandmarkFrame
from retivas.morphometry.tracing import ARTERY, TYPE_NAMES
from retivas.morphometry.trees import Trees

_STRETCH, _FAR_STRETCH, _CUTS = 0.1, 0.25, 8
"""A profile is the mean of so many cuts across a stretch of so many disc diameters, which is
longer beyond zone B."""
_LEAST_SHOWN = 0.4
"""A segment is in the photograph if it shows in this share of the profiles that had room."""
_MOST_RATIO = 1.7
"""A profile that differs this much from the scaled mask has fitted something else."""
_FAINT = 0.05
"""At this `Bands.faintness`, a profile and the mask have an equal say in a width."""
_MOST_SWING = 1.15
"""A width is kept within this factor of the median of five along its segment."""
_MASKS_SAY = 0.1
"""The weight of the scaled mask in a segment's width, against 1 for each perfect profile."""
_MOST_UNMEASURED = 1.25
"""Of the widest measured segment of the same vessel. Crowded vessels merge in a mask."""


@dataclass(frozen=True, eq=False)
class Widths:
    """In the picture's pixels."""

    at_points: Array
    trust: Array
    """At each point: from 1 where it was measured well, to 0 where it was filled in."""
    sources: Array
    """Of each segment: "profile", "scaled" or "mask"."""
    blur: float | None
    """The standard deviation of the Gaussian that best explains the vessels' edges."""


def mask_widths(trees: Trees) -> Widths:
    tracing = trees.tracing
    return Widths(tracing.widths, tracing.clear * 1.0, np.full(len(tracing.types), "mask"), None)


def photograph_widths(
    trees: Trees, fundus: Fundus, canvas: TracingCanvas, landmarks: LandmarkFrame
) -> Widths:
    """Fit profiles along every segment, and fill in between them.

    A segment with no room for a profile has the mask's width, scaled as in the rest of the picture.
    One that does not show in the photograph has the mask's width.
    """
    tracing, curves = trees.tracing, trees.tracing.curves
    places, at = _stations(curves, landmarks)
    owner, count = curves.owner[at[:, 0]], len(curves.sizes)
    rough, is_artery = tracing.widths[at].mean(axis=1), tracing.types[owner] == ARTERY
    cuts = Cuts(curves.points[at], 1j * curves.tangents[at], tracing.clear[at], rough, is_artery)
    widths, trust, faintness, is_tried, blur = _fitted(
        fundus, cuts, canvas.is_vessel, landmarks.unit
    )
    tried, shown = (np.bincount(owner, chosen, count) for chosen in (is_tried, trust > 0))
    is_seen = shown >= _LEAST_SHOWN * tried
    trust, widths = trust * is_seen[owner], np.nan_to_num(widths, nan=1)
    if not trust.any():
        return mask_widths(trees)
    # People and networks alike may draw the paler arteries in another style than the veins.
    kind, overall = tracing.types[owner], (trust @ widths) / (trust @ rough)
    found, drawn = (np.bincount(kind, trust * w, len(TYPE_NAMES)) for w in (widths, rough))
    scales = ((found + overall) / (drawn + 1))[tracing.types]
    trust *= np.abs(np.log(widths / (scales[owner] * rough))) < np.log(_MOST_RATIO)
    good = np.flatnonzero(trust)
    if not len(good):
        return mask_widths(trees)
    tempered = _tempered(*(values[good] for values in (widths, rough, kind, trust, faintness)))
    widths = _evened(tempered, owner[good])

    says = np.bincount(owner, trust, count)
    means = np.bincount(owner[good], trust[good] * widths, count) / (says + 1e-9)
    widest = np.maximum.reduceat(means, curves.owner[trees.whole.first])[trees.vessel]
    cap = np.where(widest > 0, _MOST_UNMEASURED * widest, np.inf)[curves.owner]
    scaled = np.minimum(scales[curves.owner] * tracing.widths, cap)
    drawn = np.where(is_seen[curves.owner], scaled, tracing.widths)
    measured = _between(curves, places, good + 0.5, owner[good], widths)
    return Widths(
        drawn + (measured - drawn) * (says / (says + _MASKS_SAY))[curves.owner],
        trust[places.astype(np.int64)],
        np.select([says > 0, is_seen], ["profile", "scaled"], "mask"),
        blur,
    )


def _between(curves: Curves, places: Array, known: Array, owner: Array, widths: Array) -> Array:
    """Interpolate from the `known` places, level past the first and the last on each segment."""
    segments = np.arange(len(curves.sizes))
    first, stop = (np.searchsorted(owner, segments, side) for side in ("left", "right"))
    limits = known.take([first, stop - 1], mode="clip")[:, curves.owner]
    return np.asarray(np.interp(np.clip(places, *limits), known, widths))


def _stations(curves: Curves, landmarks: LandmarkFrame) -> tuple[Array, Array]:
    """Divide the segments into stretches, which are numbered through all of them.

    Returns:
        The place of each point, which is 2.5 in the middle of stretch 2, and the (stretches, cuts)
        indices of the points at which to cut.
    """
    is_near = landmarks.disc is None or landmarks.disc_radii(curves.points) < ZONE_B.radii[1]
    steps = (curves.shares + 1e-9) / (landmarks.unit * np.where(is_near, _STRETCH, _FAR_STRETCH))
    totals = curves.sum(steps)
    steps *= (np.ceil(totals) / totals)[curves.owner]
    places = steps.cumsum() - steps / 2
    wanted = (np.arange(int(np.ceil(totals).sum()) * _CUTS) + 0.5) / _CUTS
    return places, np.searchsorted(steps.cumsum(), wanted).reshape(-1, _CUTS)


def _tempered(widths: Array, rough: Array, kind: Array, trust: Array, faintness: Array) -> Array:
    """Draw the widths of faint vessels towards what the mask says, on the profiles' own scale.

    A faint profile's width is noisy, and choosing the widest vessels would pick out that noise.
    """
    expected = widths.copy()
    for is_alike in (kind == each for each in np.unique(kind)):
        weights = (trust / (1 + (faintness / _FAINT) ** 2))[is_alike]
        x, y = rough[is_alike], widths[is_alike]
        middle, level = (np.average(values, weights=weights) for values in (x, y))
        ridge = 1e-3 * middle * weights.sum()  # If all are alike, the line goes through zero.
        slope = (weights @ ((x - middle) * (y - level)) + ridge * level) / (
            weights @ (x - middle) ** 2 + ridge * middle
        )
        expected[is_alike] = np.maximum(level + slope * (x - middle), y / 2)
    return np.asarray(expected + (widths - expected) / (1 + (faintness / _FAINT) ** 2))


def _evened(widths: Array, owner: Array) -> Array:
    """Pull in any width that stands out from its neighbours, as where a lesion lies alongside."""
    first, stop = (np.searchsorted(owner, owner, side) for side in ("left", "right"))
    starts = np.clip(np.arange(len(widths)) - 2, first, np.maximum(stop - 5, first))
    sizes = np.minimum(stop - starts, 5)
    fives = np.where(
        np.arange(5) < sizes[:, None],
        widths.take(starts[:, None] + np.arange(5), mode="clip"),
        np.inf,
    )
    fives.sort(axis=1)
    rows = np.arange(len(widths))
    medians = (fives[rows, (sizes - 1) // 2] + fives[rows, sizes // 2]) / 2
    return np.asarray(np.clip(widths, medians / _MOST_SWING, medians * _MOST_SWING))


def _fitted(fundus: Fundus, cuts: Cuts, is_vessel: Callable[[Array], Mask], disc: float) -> Bands:
    """Of a colour picture this takes the luma, the one channel that JPEG keeps in full."""
    pixels, is_bright = fundus.pixels, fundus.modality is Modality.ANGIOGRAM
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return fit_bands(np.asarray(grey), fundus.fov, cuts, is_vessel, disc, is_bright=is_bright)
