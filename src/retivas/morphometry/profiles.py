"""Profiles of brightness across vessels, and the fit of a blurred band to each.

The model of a profile is a sloping background, less a band that a Gaussian has blurred, plus a
narrow bright reflex along the band's middle. The band's width does not grow with the blur.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from retivas.arrays import Array, Mask, Pixels
from retivas.compiled import kernel

SAMPLES = 28
"""Across each profile."""
LEVEL, SLOPE, DEPTH, CENTRE, RADIUS, BLUR, REFLEX = range(7)
"""The columns of a fit. The reflex is a share of the depth, and the blur a standard deviation."""
_REFLEX_SPREAD = 0.28
"""The reflex's standard deviation before blurring, as a share of the vessel's radius."""
REFLEX_AREA = _REFLEX_SPREAD * math.sqrt(math.pi / 2)
"""The share of a band's area that a reflex of 1 takes away."""
_TABLE, _TAIL = 4096, 4.0
"""The normal distribution is looked up in so many steps, out to so many deviations."""
_MIDDLE = _TABLE / 2 + 1e-6
"""Some samples lie exactly between two steps, and rounding must not choose for them."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """Row i is sampled evenly from `spans[i, 0]` to `spans[i, 1]` pixels along the normal."""

    values: Array
    """(n, SAMPLES) brightness, turned over if need be so that the vessel is dark."""
    spans: Array

    @classmethod
    def across(
        cls,
        grey: Pixels,
        points: Array,
        normals: Array,
        is_used: Mask,
        spans: Array,
        *,
        is_bright: bool,
    ) -> Self:
        """Average the brightness over each row of (n, m) complex points and their normals."""
        values, pixels = np.zeros((len(points), SAMPLES)), np.ascontiguousarray(grey).ravel()
        work = np.empty(SAMPLES, np.uint32), np.empty((2, SAMPLES))
        _sample(pixels, grey.shape[1], points, normals, is_used, spans, *work, values)
        values /= is_used.sum(axis=1)[:, None]
        return cls(255 - values if is_bright else values, spans)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.values[rows], self.spans[rows])

    def guess(self, radii: Array, blur: float) -> Array:
        """(n, 7) values from which to start a fit."""
        start = np.zeros((len(radii), 7))
        start[:, LEVEL] = np.maximum(self.values[:, :3].mean(1), self.values[:, -3:].mean(1))
        start[:, DEPTH] = np.maximum(start[:, LEVEL] - self.values.min(axis=1), 1)
        start[:, RADIUS], start[:, BLUR] = radii, blur
        return start

    def fit(self, start: Array, spreads: Array, noise: Array, rounds: int) -> Fit:
        """Fit by Gauss and Newton.

        Args:
            start: (n, 7) first values, which are also the means of the priors.
            spreads: (n, 7) standard deviations of the priors.
            noise: (n,) the error to be expected in a sample.
            rounds: The most steps to take.
        """
        values, (misfits, errors) = start.copy(), np.zeros((2, len(start)))
        priors = (noise[:, None] / spreads) ** 2
        _fit(self.values, self.spans, values, priors, rounds, _normal(), misfits, errors)
        return Fit(values, misfits, errors * noise**2)


@dataclass(frozen=True, eq=False)
class Fit:
    values: Array
    misfit: Array
    """The root mean square of what the model leaves."""
    reflex_variance: Array

    @property
    def dip(self) -> Array:
        """How much darker each vessel looks, once it is blurred."""
        depth, radius, blur = self.values[:, [DEPTH, RADIUS, BLUR]].T
        return np.asarray(depth * np.minimum(1, 0.8 * radius / blur))


@cache
def _normal() -> Array:
    """The normal distribution's integral and its bell, of height 1."""
    z = ((np.arange(_TABLE) + 0.5) / _TABLE * 2 - 1) * _TAIL
    integral = [math.erfc(-value / math.sqrt(2)) / 2 for value in z.tolist()]
    return np.column_stack([integral, np.exp(-z * z / 2)])


@kernel
def _sample(
    grey: Pixels,
    width: int,
    points: Array,
    normals: Array,
    is_used: Mask,
    spans: Array,
    corners: Array,
    shares: Array,
    out: Array,
) -> None:
    """Add up the cuts of each row. `corners` and `shares` are room for the places along one."""
    right, bottom, samples = width - 1.001, len(grey) // width - 1.001, out.shape[1]
    beside, below = np.uintp(1), np.uintp(width)
    for row in range(len(out)):
        first, step = spans[row, 0], (spans[row, 1] - spans[row, 0]) / (samples - 1)
        for along in range(points.shape[1]):
            if not is_used[row, along]:
                continue
            point, normal = points[row, along], normals[row, along]
            for sample in range(samples):
                away = first + np.int32(sample) * step  # In this order, `max` turns NaN into 0.
                x = min(max(0.0, point.real + normal.real * away), right)
                y = min(max(0.0, point.imag + normal.imag * away), bottom)
                i, j = np.int32(y), np.int32(x)
                corners[sample], shares[0, sample], shares[1, sample] = i * width + j, x - j, y - i
            for sample in range(samples):
                at, u, v = corners[sample], shares[0, sample], shares[1, sample]
                a, b = float(grey[at]), float(grey[at + beside])
                c, d = float(grey[at + below]), float(grey[at + below + beside])
                upper, lower = a + u * (b - a), c + u * (d - c)
                out[row, sample] += upper + v * (lower - upper)


@kernel
def _fit(
    profiles: Array,
    spans: Array,
    fits: Array,
    priors: Array,
    rounds: int,
    table: Array,
    misfits: Array,
    errors: Array,
) -> None:
    """Improve `fits` in place. `errors` gets each reflex's variance for unit noise."""
    # The loops over samples vectorise if their length is no constant and the lookups are apart.
    samples, scale = profiles.shape[1], _TABLE / (2 * _TAIL)
    slopes, system = np.empty((8, SAMPLES)), np.empty((7, 8))
    found, means = np.empty((4, SAMPLES)), np.empty(7)
    at = np.empty((3, SAMPLES), np.uint32)
    for row in range(len(profiles)):
        first, step = spans[row, 0], (spans[row, 1] - spans[row, 0]) / (samples - 1)
        for i in range(7):
            means[i] = fits[row, i]
        for _ in range(rounds):
            level, slope, depth = fits[row, LEVEL], fits[row, SLOPE], fits[row, DEPTH]
            centre, radius = fits[row, CENTRE], fits[row, RADIUS]
            blur, reflex = fits[row, BLUR], fits[row, REFLEX]
            narrow = _REFLEX_SPREAD * radius
            spread = math.sqrt(blur * blur + narrow * narrow)
            edge = depth / (blur * math.sqrt(2 * math.pi))
            for sample in range(samples):
                u = first + np.int32(sample) * step - centre
                a, b, c = (u + radius) / blur, (u - radius) / blur, u / spread
                at[0, sample] = np.int32(min(max(0.0, a * scale + _MIDDLE), _TABLE - 1.0))
                at[1, sample] = np.int32(min(max(0.0, b * scale + _MIDDLE), _TABLE - 1.0))
                at[2, sample] = np.int32(min(max(0.0, c * scale + _MIDDLE), _TABLE - 1.0))
            for sample in range(samples):
                ia, ib, ic = at[0, sample], at[1, sample], at[2, sample]
                found[0, sample], found[1, sample] = table[ia, 1], table[ib, 1]
                found[2, sample], found[3, sample] = table[ic, 1], table[ia, 0] - table[ib, 0]
            for sample in range(samples):
                x = first + np.int32(sample) * step
                u = x - centre
                a, b, c = (u + radius) / blur, (u - radius) / blur, u / spread
                left, right = found[0, sample], found[1, sample]
                bell = found[2, sample] * narrow / spread
                band, shine = found[3, sample] - reflex * bell, depth * reflex * bell
                widening = shine * (c * c - 1) / (spread * spread)
                slopes[LEVEL, sample], slopes[SLOPE, sample] = 1.0, x
                slopes[DEPTH, sample], slopes[REFLEX, sample] = -band, depth * bell
                slopes[CENTRE, sample] = edge * (left - right) + shine * c / spread
                slopes[RADIUS, sample] = (shine + widening * narrow * narrow) / radius - edge * (
                    left + right
                )
                slopes[BLUR, sample] = edge * (left * a - right * b) + widening * blur
                slopes[7, sample] = profiles[row, sample] - (level + slope * x - depth * band)
            for i in range(7):
                for j in range(i, 8):
                    total = 0.0
                    for sample in range(samples):
                        total += slopes[i, sample] * slopes[j, sample]
                    system[i, j] = total
                system[i, i] += priors[row, i]
                system[i, 7] += priors[row, i] * (means[i] - fits[row, i])
            # Gaussian elimination, on the upper half of a symmetric system.
            for i in range(7):
                for k in range(i + 1, 7):
                    factor = system[i, k] / system[i, i]
                    for j in range(k, 8):
                        system[k, j] -= factor * system[i, j]
            for i in range(6, -1, -1):
                for j in range(i + 1, 7):
                    system[i, 7] -= system[i, j] * system[j, 7]
                system[i, 7] /= system[i, i]
            errors[row] = 1 / system[REFLEX, REFLEX]  # It is the last to be eliminated.
            # No step changes a size by over a third, so that sizes stay positive.
            change = max(
                abs(system[RADIUS, 7]) / radius,
                abs(system[BLUR, 7]) / blur,
                abs(system[CENTRE, 7]) / (radius + blur),
            )
            for i in range(7):
                fits[row, i] += system[i, 7] / max(1.0, 3 * change)
            fits[row, REFLEX] = min(max(fits[row, REFLEX], -0.5), 1.0)
            if change < 0.01:
                break
        total = 0.0
        for sample in range(samples):
            total += slopes[7, sample] * slopes[7, sample]
        misfits[row] = math.sqrt(total / samples)
