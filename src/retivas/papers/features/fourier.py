"""Eight inverse FFTs at once, in place, on a line that stays in the processor's nearest cache.

A point of a line is a wide vector: eight real parts, then their eight imaginary parts. The method
is Cooley and Tukey's, by decimation in frequency. It leaves the points out of order, which costs
nothing, since interpolation looks each one up anyway.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from retivas.arrays import Array, Floats
from retivas.compiled import kernel
from retivas.papers.lanes import WIDE, Lanes, halves, joined, load, store

_SIN_THIRD = math.sin(math.tau / 3)
_COS_FIFTH, _COS_TWO_FIFTHS = math.cos(math.tau / 5), math.cos(2 * math.tau / 5)
_SIN_FIFTH, _SIN_TWO_FIFTHS = math.sin(math.tau / 5), math.sin(2 * math.tau / 5)


class Plan(NamedTuple):
    """For lines of one length."""

    radices: Array
    roots: Array
    """Of unity."""
    places: Array
    """Where each point of the result is left."""


@lru_cache(maxsize=256)
def plan_for(points: int) -> Plan:
    """The length must have no prime factor above 5."""
    radices: list[int] = []
    for radix in (4, 2, 3, 5):
        while points % (radix * math.prod(radices)) == 0:
            radices.insert(0, radix)
    places = np.arange(points).reshape(radices).T.ravel()
    roots = np.exp(2j * np.pi * np.arange(points) / points).astype(np.complex64)
    return Plan(np.array(radices), roots, places)


@kernel
def times_i(value: Lanes) -> Lanes:
    real, imaginary = halves(value)
    return joined(-1.0 * imaginary, real)


@kernel
def times(value: Lanes, factor: complex) -> Lanes:
    real, imaginary = halves(value)
    return joined(
        real * factor.real - imaginary * factor.imag, real * factor.imag + imaginary * factor.real
    )


@kernel
def inverse_fft(line: Floats, start: int, radices: Array, roots: Array) -> None:
    """Transform the points from `line.ravel()[start]` on, without dividing by their number."""
    stop, blocks = start + WIDE * len(roots), 1
    for radix in radices:
        length = len(roots) // (blocks * radix)
        gap = WIDE * length
        for offset in range(length):
            at, turn = start + WIDE * offset, offset * blocks
            w1 = roots[turn]
            if radix == 2:
                while at < stop:
                    a, b = load(line, at, WIDE), load(line, at + gap, WIDE)
                    store(line, at, a + b)
                    store(line, at + gap, times(a - b, w1))
                    at += 2 * gap
            elif radix == 3:
                w2 = roots[2 * turn]
                while at < stop:
                    a, b, c = (
                        load(line, at, WIDE),
                        load(line, at + gap, WIDE),
                        load(line, at + 2 * gap, WIDE),
                    )
                    even, odd = a - 0.5 * (b + c), _SIN_THIRD * times_i(b - c)
                    store(line, at, a + (b + c))
                    store(line, at + gap, times(even + odd, w1))
                    store(line, at + 2 * gap, times(even - odd, w2))
                    at += 3 * gap
            elif radix == 4:
                w2, w3 = roots[2 * turn], roots[3 * turn]
                while at < stop:
                    a, b = load(line, at, WIDE), load(line, at + gap, WIDE)
                    c, d = load(line, at + 2 * gap, WIDE), load(line, at + 3 * gap, WIDE)
                    a, b, c, d = a + c, b + d, a - c, times_i(b - d)
                    a, b, c, d = a + b, c + d, a - b, c - d
                    if offset:
                        b, c, d = times(b, w1), times(c, w2), times(d, w3)
                    store(line, at, a)
                    store(line, at + gap, b)
                    store(line, at + 2 * gap, c)
                    store(line, at + 3 * gap, d)
                    at += 4 * gap
            else:
                w2, w3, w4 = roots[2 * turn], roots[3 * turn], roots[4 * turn]
                while at < stop:
                    a, b, c = (
                        load(line, at, WIDE),
                        load(line, at + gap, WIDE),
                        load(line, at + 2 * gap, WIDE),
                    )
                    d, e = load(line, at + 3 * gap, WIDE), load(line, at + 4 * gap, WIDE)
                    b, c, d, e = b + e, c + d, times_i(c - d), times_i(b - e)
                    store(line, at, a + b + c)
                    even, odd = (
                        a + _COS_FIFTH * b + _COS_TWO_FIFTHS * c,
                        _SIN_FIFTH * e + _SIN_TWO_FIFTHS * d,
                    )
                    store(line, at + gap, times(even + odd, w1))
                    store(line, at + 4 * gap, times(even - odd, w4))
                    even, odd = (
                        a + _COS_TWO_FIFTHS * b + _COS_FIFTH * c,
                        _SIN_TWO_FIFTHS * e - _SIN_FIFTH * d,
                    )
                    store(line, at + 2 * gap, times(even + odd, w2))
                    store(line, at + 3 * gap, times(even - odd, w3))
                    at += 5 * gap
        blocks *= radix
