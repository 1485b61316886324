"""The compiled loops of Gaussian mixtures.

Samples are taken a block at a time, one feature to a row, so that every innermost loop runs
along the block in vector registers. Features are taken five at a time, padded with zeros, which
keeps partial sums in registers whatever the number of dimensions.
"""

from typing import Any

import numpy as np

from retivas.arrays import Array, Floats
from retivas.compiled import kernel
from retivas.papers.lanes import WIDE, load, maximum, store

GROUP = 5
BLOCK = 256

_ZERO = np.float32(0)
_FARTHEST = np.float32(1e6)
"""Standardised features are clipped here, so that their squares cannot overflow."""
_LOWEST_POWER = np.float32(-80)
"""Relative densities stop at 2 to this power, clear of slow subnormal numbers."""
# 2 ** f on [0, 1], interpolated at Chebyshev nodes: the relative error is about 1e-7.
_P0, _P1, _P2, _P3, _P4, _P5 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, (0, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)


@kernel
def _weigh_any(terms: Floats, k: int, block: Floats, powers: Floats, peak: Floats) -> None:
    """Put the log2 of Gaussian k's weighted density in `powers[k]`. `peak[BLOCK:]` is scratch."""
    width = len(block)
    height = terms[k, 0, width + 1]
    for t in range(BLOCK):
        powers[k, t] = height
    for i in range(terms.shape[1]):
        shift = terms[k, i, width]
        for j in range(0, i + 1, GROUP):
            a, b, c = terms[k, i, j], terms[k, i, j + 1], terms[k, i, j + 2]
            d, e = terms[k, i, j + 3], terms[k, i, j + 4]
            first, last = j == 0, j + GROUP > i
            for t in range(BLOCK):
                z = shift if first else peak[BLOCK + t]
                z += a * block[j, t] + b * block[j + 1, t] + c * block[j + 2, t]
                z += d * block[j + 3, t] + e * block[j + 4, t]
                if last:
                    powers[k, t] -= z * z
                else:
                    peak[BLOCK + t] = z


@kernel
def _weigh_five(terms: Floats, k: int, block: Floats, powers: Floats) -> None:
    """The same for the paper's five features, in one pass that skips the triangle's zeros."""
    w = terms[k]
    s0, s1, s2, s3, s4 = w[0, 5], w[1, 5], w[2, 5], w[3, 5], w[4, 5]
    a0, a1, a2, a3, a4 = w[0, 0], w[1, 0], w[2, 0], w[3, 0], w[4, 0]
    b1, b2, b3, b4, c2, c3, c4 = w[1, 1], w[2, 1], w[3, 1], w[4, 1], w[2, 2], w[3, 2], w[4, 2]
    d3, d4, e4, height = w[3, 3], w[4, 3], w[4, 4], w[0, 6]
    for t in range(BLOCK):
        a, b, c, d, e = block[0, t], block[1, t], block[2, t], block[3, t], block[4, t]
        z0, z1, z2 = s0 + a0 * a, s1 + a1 * a + b1 * b, s2 + a2 * a + b2 * b + c2 * c
        z3 = s3 + a3 * a + b3 * b + c3 * c + d3 * d
        z4 = s4 + a4 * a + b4 * b + c4 * c + d4 * d + e4 * e
        powers[k, t] = height - z0 * z0 - z1 * z1 - z2 * z2 - z3 * z3 - z4 * z4


@kernel
def _block_powers(
    columns: Floats,
    start: int,
    count: int,
    scaling: Floats,
    terms: Floats,
    block: Floats,
    powers: Floats,
    peak: Floats,
) -> None:
    """Standardise `count` samples into `block`, and weigh each under every Gaussian.

    The weighted density is `2 ** powers`, of which `peak` is the greatest. See
    `Mixture.terms` for the parameters.
    """
    dimensions = len(columns)
    for i in range(dimensions):
        centre, gain = scaling[0, i], scaling[1, i]
        for t in range(count):
            value = (columns[i, np.uint64(start + t)] - centre) * gain
            value = value if value < _FARTHEST else _FARTHEST
            block[i, t] = value if value > -_FARTHEST else -_FARTHEST
    for t in range(BLOCK):
        peak[t] = -np.inf
    for k in range(len(terms)):
        if dimensions == GROUP:
            _weigh_five(terms, k, block, powers)
        else:
            _weigh_any(terms, k, block, powers, peak)
        for t in range(0, BLOCK, WIDE):
            store(peak, t, maximum(load(peak, t, WIDE), load(powers, k * BLOCK + t, WIDE)))


@kernel
def _exp2(power: Any) -> Any:
    """Of a float32 that is not above zero."""
    power = power if power > _LOWEST_POWER else _LOWEST_POWER
    whole = np.floor(power)
    f = power - whole
    exponent = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return exponent * (_P0 + f * (_P1 + f * (_P2 + f * (_P3 + f * (_P4 + f * _P5)))))


@kernel
def density_share(
    columns: Floats,
    start: int,
    stop: int,
    scaling: Floats,
    terms: Floats,
    split: int,
    block: Floats,
    densities: Floats,
    peak: Floats,
    share: Floats,
) -> None:
    """Write to `share[start:stop]` the part of the density due to Gaussians from `split` on."""
    sums = np.empty((2, BLOCK), np.float32)
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        _block_powers(columns, first, count, scaling, terms, block, densities, peak)
        sums[:] = 0
        for k in range(len(terms)):
            into = 0 if k < split else 1
            for t in range(BLOCK):
                sums[into, t] += _exp2(densities[k, t] - peak[t])
        for t in range(count):
            share[np.uint64(first + t)] = sums[1, t] / (sums[0, t] + sums[1, t])


@kernel
def gather_moments(
    columns: Floats,
    start: int,
    stop: int,
    scaling: Floats,
    terms: Floats,
    means: Floats,
    block: Floats,
    densities: Floats,
    peak: Floats,
    centred: Floats,
    moments: Array,
    evidence: Floats,
) -> None:
    """The expectation step: add to `moments`, weighted by each Gaussian's responsibility.

    With D the padded width, `moments[k]` holds the lower triangle of second moments in [:D, :D],
    the first moments in [:D, D] and the mass in [D, D]. They are taken about `means[k]`, so that
    float32 resolves narrow Gaussians. A density is `evidence[0] * 2 ** evidence[1]`.
    """
    dimensions, width = len(columns), len(block)
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        _block_powers(columns, first, count, scaling, terms, block, densities, peak)
        for k in range(len(terms)):
            for t in range(BLOCK):
                densities[k, t] = _exp2(densities[k, t] - peak[t])
        for t in range(count):
            evidence[1, np.uint64(first - start + t)] = peak[t]
        for t in range(BLOCK):
            peak[t] = _ZERO
        for k in range(len(terms)):
            for t in range(BLOCK):
                peak[t] += densities[k, t]
        for t in range(count):
            evidence[0, np.uint64(first - start + t)] = peak[t]
        for t in range(BLOCK):
            peak[t] = np.float32(t < count) / peak[t]
        for k in range(len(terms)):
            mass = _ZERO
            for t in range(BLOCK):
                densities[k, t] *= peak[t]
                mass += densities[k, t]
            moments[k, width, width] += mass
            for i in range(dimensions):
                mean, total = means[k, i], _ZERO
                for t in range(BLOCK):
                    offset = block[i, t] - mean
                    centred[i, t] = offset
                    total += offset * densities[k, t]
                moments[k, i, width] += total
            for i in range(dimensions):
                for j in range(0, i + 1, GROUP):
                    a = b = c = d = e = _ZERO
                    for t in range(BLOCK):
                        weighted = densities[k, t] * centred[i, t]
                        a += weighted * centred[j, t]
                        b += weighted * centred[j + 1, t]
                        c += weighted * centred[j + 2, t]
                        d += weighted * centred[j + 3, t]
                        e += weighted * centred[j + 4, t]
                    moments[k, i, j] += a
                    moments[k, i, j + 1] += b
                    moments[k, i, j + 2] += c
                    moments[k, i, j + 3] += d
                    moments[k, i, j + 4] += e
