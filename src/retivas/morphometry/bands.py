"""The widths of all the profiles in one picture, which share a blur and a strength of reflex.

One profile seldom shows whether its edges are soft because the picture is blurred, or because the
vessel is thin. So the blur and the reflex are learnt from the wide vessels, and then held.

Lengths here are in disc diameters. The priors were chosen so that the widths of training and
validation photographs move least when those are blurred, shrunk or compressed, while rendered
vessels keep their true widths. benchmarks/measurements.py checks both.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from retivas.arrays import Array, Mask, Pixels
from retivas.morphometry.lookup import values_at
from retivas.morphometry.profiles import (
    BLUR,
    CENTRE,
    DEPTH,
    LEVEL,
    RADIUS,
    REFLEX,
    REFLEX_AREA,
    Fit,
    Profiles,
)

_PROBES = np.array([0.017, 0.03, 0.045, 0.06])
"""How far past a vessel's edge its neighbours are sought. The first must be free."""
_KEEP_OFF = 0.02
"""A profile stops this far short of the probe that met a neighbour."""
_FEWEST_CUTS = 3
_REFLEX_FROM, _REFLEX_FULL = 0.021, 0.051
"""The widths between which the reflex appears."""
_ARTERY_REFLEX, _VEIN_REFLEX = 0.575, 0.39
"""In a usual photograph, as shares of a vessel's depth."""
_FREE_REFLEX, _HELD_REFLEX, _FIRST_NOISE, _LEAST_NOISE = 0.32, 0.03, 0.03, 0.003
"""Standard deviations, as shares of a vessel's depth."""
_REFLEX_SHOWS = (6.5, 9.5)
"""Between these widths, in blurs, a profile begins to tell the strength of its reflex."""
_USUAL_SAY = 0.06
"""The weight of the usual reflex, against 1 for a picture that shows its own clearly."""
_FIRST_BLUR, _MARGIN = 0.012, 0.036
"""The blur from which a fit starts, and the background that is taken on each side of a vessel."""
_HELD_BLUR, _BLUR_QUANTILE = 0.1, 0.57
"""How far a profile's blur may stray, as a share of the picture's, and which profile gives that."""
_HIDDEN = 1.2
"""Blurs. Of a vessel with this radius, half the width is taken from the light that it absorbs."""
_WIDE = 0.7
"""Vessels above this quantile of width tell the picture's blur."""


@dataclass(frozen=True, eq=False)
class Cuts:
    """Each row is a short stretch of vessel, with the cuts across it that make one profile."""

    points: Array
    normals: Array
    is_clear: Mask
    """Whether a cut is outside any junction."""
    rough: Array
    """(rows,) widths in pixels."""
    is_artery: Mask


class Bands(NamedTuple):
    """What was fitted to each row of some `Cuts`."""

    widths: Array
    """In pixels, and NaN where no vessel shows or there is no room for a profile."""
    trust: Array
    """From 0 to 1. It falls with the misfit, and with the share of the cuts that had no room."""
    faintness: Array
    """The picture's usual misfit over the depth of this vessel's dip."""
    is_tried: Mask
    """Whether there was room for a profile."""
    blur: float | None


def fit_bands(
    grey: Pixels,
    fov: Mask,
    cuts: Cuts,
    is_vessel: Callable[[Array], Mask],
    disc: float,
    *,
    is_bright: bool,
) -> Bands:
    """Fit a band to each profile of a picture in which the disc is `disc` pixels across."""
    is_clear, limits = _room(cuts, fov, is_vessel, disc)
    is_tried = is_clear.sum(axis=1) >= _FEWEST_CUTS
    widths, (trust, faintness) = np.full(len(is_tried), np.nan), np.zeros((2, len(is_tried)))
    points, normals, is_clear, limits, rough, is_artery = (
        values[is_tried]
        for values in (cuts.points, cuts.normals, is_clear, limits, cuts.rough, cuts.is_artery)
    )

    def sampled(centres: Array, halves: Array) -> Profiles:
        spans = np.minimum(halves[:, None] + centres[:, None] * [-1, 1], limits) * [-1, 1]
        return Profiles.across(grey, points, normals, is_clear, spans, is_bright=is_bright)

    def usual_reflex(radii: Array) -> Array:
        growth = np.interp(2 * radii / disc, (_REFLEX_FROM, _REFLEX_FULL), (0, not is_bright))
        return np.asarray(np.where(is_artery, _ARTERY_REFLEX, _VEIN_REFLEX) * growth)

    # First everything is free, to learn how strong this eye's reflex is.
    profiles = sampled(0 * rough, 0.55 * rough + max(0.035 * disc, 3))
    start = profiles.guess(rough / 2, max(_FIRST_BLUR * disc, 0.7))
    start[:, REFLEX] = usual_reflex(rough / 2)
    spreads = np.full(start.shape, 1e3)
    spreads[:, [CENTRE, RADIUS, BLUR, REFLEX]] = 0.02 * disc, 0.05 * disc, 0.03 * disc, _FREE_REFLEX
    fit = profiles.fit(start, spreads, _FIRST_NOISE * start[:, DEPTH], 5)
    is_shown = _is_shown(fit, rough)
    if not is_shown.any():
        return Bands(widths, trust, faintness, is_tried, None)
    is_wide = is_shown & (rough >= _quantile(rough[is_shown], _WIDE))
    votes = is_wide / (1 + (fit.misfit / np.maximum(fit.values[:, DEPTH], 1e-3) / 0.05) ** 2)
    blur = _typical_blur(fit, votes)
    strength = _reflex_strength(fit, start[:, REFLEX], votes, blur)

    # Then the wide vessels are fitted with that reflex, to learn the blur.
    noise = np.hypot(fit.misfit, _LEAST_NOISE * start[:, DEPTH])
    start = np.where(is_shown[:, None], fit.values, start)
    start[:, REFLEX] = strength * usual_reflex(start[:, RADIUS])
    resolved = 0.4 * start[:, RADIUS] / blur
    spreads[:, REFLEX] = _HELD_REFLEX * resolved**0.6 + 1e-3
    wide = np.flatnonzero(votes)
    again = profiles[wide].fit(start[wide], spreads[wide], noise[wide], 6)
    start[wide], blur = again.values, _typical_blur(again, votes[wide])

    # Last, each profile is taken as far out as its own vessel needs, whatever the mask drew.
    squares = start[:, RADIUS] ** 2 + 1.5 * (start[:, BLUR] ** 2 - blur**2)
    start[:, RADIUS] = radii = np.sqrt(np.maximum(squares, (blur / 2) ** 2))
    profiles = sampled(start[:, CENTRE], radii + max(_MARGIN * disc + 0.6 * blur, 2.2 * blur))
    start[:, BLUR], spreads[:, BLUR] = blur, _HELD_BLUR * blur
    start[:, REFLEX] = strength * usual_reflex(radii)
    fit = profiles.fit(start, spreads, noise, 8)
    is_shown = _is_shown(fit, rough)
    widths[is_tried] = np.where(is_shown, 2 * _steadied(fit, is_shown, blur, is_artery), np.nan)
    clarity = 1 / (1 + (fit.misfit / np.maximum(fit.dip, 1e-3) / 0.15) ** 2)
    trust[is_tried] = is_shown * is_clear.mean(axis=1) * clarity
    faintness[is_tried] = _quantile(fit.misfit) / np.maximum(fit.dip, 1e-3)
    return Bands(widths, trust, faintness, is_tried, blur)


def _room(
    cuts: Cuts, fov: Mask, is_vessel: Callable[[Array], Mask], disc: float
) -> tuple[Mask, Array]:
    """The cuts that no neighbour crowds, and (rows, 2) how far a profile may reach each way."""
    reach = cuts.rough / 2 + disc * _PROBES[:, None, None]
    # The rows are the last axis, along which NumPy is quickest.
    probes = cuts.normals.T.copy() * (reach * [[-1], [1]] + 0j)[:, :, None]
    probes += cuts.points.T.copy()
    is_blocked = is_vessel(probes)
    is_blocked[2] |= ~values_at(fov, probes[2])
    is_clear = cuts.is_clear & ~is_blocked[0].any(axis=0).T
    is_met = (is_blocked & is_clear.T.copy()).any(axis=2)
    room = np.where(is_met, _PROBES[:, None, None] - _KEEP_OFF, np.inf).min(axis=0)
    return is_clear, cuts.rough[:, None] / 2 + disc * room.T


def _is_shown(fit: Fit, rough: Array) -> Mask:
    """Whether each fit found a vessel, and the one that was meant."""
    level, centre, radius, blur = fit.values[:, [LEVEL, CENTRE, RADIUS, BLUR]].T
    is_deep = fit.dip > np.maximum(2 * fit.misfit, np.maximum(0.01 * level, 0.5))
    return np.asarray(is_deep & (np.abs(centre) < rough / 3 + blur) & (radius < 1.2 * rough + blur))


def _reflex_strength(fit: Fit, usual: Array, votes: Array, blur: float) -> float:
    """This picture's reflex over the usual one. It stays near 1 if the blur hides the reflex.

    A fit moves from its prior only by the share of the prior's variance that its profile removes.
    """
    resolved = np.interp(2 * fit.values[:, RADIUS] / blur, _REFLEX_SHOWS, (0, 1))
    learnt = resolved * (1 - fit.reflex_variance / _FREE_REFLEX**2)
    moved = votes @ (resolved * usual * (fit.values[:, REFLEX] - usual))
    return float(max(0, 1 + moved / (votes @ (usual**2 * (learnt + _USUAL_SAY)) + 1e-9)))


def _typical_blur(fit: Fit, votes: Array) -> float:
    order = fit.values[:, BLUR].argsort()
    running = votes[order].cumsum()
    return float(fit.values[order[running.searchsorted(_BLUR_QUANTILE * running[-1])], BLUR])


def _quantile(values: Array, share: float = 0.5) -> float:
    """As `np.quantile`, which on a few hundred values takes ten times as long."""
    place, ordered = share * (len(values) - 1), np.sort(values)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(below + (above - below) * (place % 1))


def _steadied(fit: Fit, is_shown: Mask, blur: float, is_artery: Mask) -> Array:
    """The radii, with those that the blur hides taken from how much light each vessel absorbs.

    That does not change with blur, and in one picture it grows as a power of the radius.
    """
    level, depth, reflex, radii = fit.values[:, [LEVEL, DEPTH, REFLEX, RADIUS]].T
    absorbed = depth * radii * (1 - REFLEX_AREA * reflex) / np.maximum(level, 1)
    x, y, expected = np.log(np.maximum(absorbed, 1e-6)), np.log(radii), radii.copy()
    for is_alike in (is_shown & is_artery, is_shown & ~is_artery):
        if is_alike.sum() >= 10:
            strong = is_alike & (x >= _quantile(x[is_alike]))
            power = np.clip(y[strong].std() / (x[strong].std() + 1e-9), 0.5, 1)
            expected[is_alike] = np.exp(power * x + _quantile((y - power * x)[strong]))[is_alike]
    hidden = 1 / (1 + (np.maximum(radii, expected) / blur / _HIDDEN) ** 6)
    return np.asarray(radii + hidden * (expected - radii))
