"""From a band of frequencies to pixels, through a grid only a little larger than the band.

This is the gridding of non-uniform FFTs. Four Kaiser-Bessel taps interpolate the grid, and the band
is divided by their spectrum beforehand, so their blur cancels exactly.

Everything is done to eight columns or rows at once. The band's columns are transformed first. Each
strip of eight rows of pixels is then interpolated from them, turned, transformed and interpolated
again without leaving the nearest cache. So maps are (strips, width, 8) until they are `unstripped`.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from retivas.arrays import Array, Floats
from retivas.compiled import kernel
from retivas.papers.features.fourier import inverse_fft, plan_for, times
from retivas.papers.lanes import (
    HALF,
    WIDE,
    Lanes,
    aligned_zeros,
    halves,
    if_greater,
    joined,
    load,
    maximum,
    store,
    transpose,
)
from retivas.threads import thread_count

type Points = tuple[Lanes, Lanes, Lanes, Lanes]

_OVERSAMPLING = 1.15  # With these three, the moduli are right to about 1% of their deviation.
_TAPS = 4
_BETA = 7.8  # The shape of the Kaiser-Bessel window.


class Course(NamedTuple):
    """What the kernels need of an `Axis`, to take its band to some of its pixels."""

    first: int
    start: int
    """Of the band, among the grid's frequencies."""
    radices: Array
    roots: Array
    taps: Array
    weights: Floats


@dataclass(frozen=True)
class Axis:
    """One direction of a band, and of the grid that holds it."""

    first: int
    """The index of the band's lowest frequency in the picture's spectrum."""
    frequencies: Floats
    """Radians per pixel."""
    correction: Floats
    """What to multiply each frequency by."""
    points: int
    band: slice
    """Where the band lies among the grid's frequencies."""
    taps: Array
    """(pixels, 4) places in a transformed line of the grid points that make up each pixel."""
    weights: Floats

    @cached_property
    def carrier(self) -> Array:
        """For each pixel, the factor that undoes the band's move to zero frequency."""
        pixels, moved = len(self.taps), self.first - self.band.start + self.points // 2
        return np.asarray(np.exp(2j * np.pi * moved * np.arange(pixels) / pixels), np.complex64)

    def course(self, pixels: slice) -> Course:
        radices, roots, _ = plan_for(self.points)
        return Course(
            self.first, self.band.start, radices, roots, self.taps[pixels], self.weights[pixels]
        )


def make_axis(pixels: int, low: float, high: float) -> Axis:
    """The axis for frequencies from `low` to `high` radians per pixel."""
    step = 2 * np.pi / pixels
    indices = np.arange(round(low / step), round(high / step) + 1)
    points = 2 * fft.next_fast_len(int(len(indices) * _OVERSAMPLING / 2) + _TAPS, real=True)
    start = (points - len(indices)) // 2
    cycles = (start + np.arange(len(indices))) / points - 0.5
    root = np.sqrt(_BETA**2 - (np.pi * _TAPS * cycles) ** 2)
    correction = root / (_TAPS * np.sinh(root) * pixels)
    return Axis(
        int(indices[0] % pixels),
        (indices * step).astype(np.float32),
        correction.astype(np.float32),
        points,
        slice(start, start + len(indices)),
        *_interpolation(pixels, points),
    )


@lru_cache(maxsize=256)
def _interpolation(pixels: int, points: int) -> tuple[Array, Floats]:
    position = np.arange(pixels)[:, None] * points / pixels
    taps = np.floor(position).astype(np.int64) + np.arange(-1, _TAPS - 1)
    weights = special.i0(_BETA * np.sqrt(np.maximum(1 - (2 * (position - taps) / _TAPS) ** 2, 0)))
    # The band sits in the middle of the grid's frequencies; alternating signs move it to zero.
    signed = np.where(taps % 2, -weights, weights).astype(np.float32)
    return (WIDE * plan_for(points).places[taps % points]).astype(np.uint32), signed


def in_tiles(plane: Floats, first: int = 0) -> Floats:
    """(tiles, height, 8) for a plane that starts at column `first`. Zeros fill the tiles up."""
    before, (height, width) = first % HALF, plane.shape
    padded = np.pad(plane, ((0, 0), (before, -(before + width) % HALF)))
    return np.ascontiguousarray(padded.reshape(height, -1, HALF).swapaxes(0, 1))


def tiled_spectrum(image: Floats) -> Floats:
    """(tiles, height, 16) for a picture whose width is a multiple of 16, as a canvas's is."""
    height, width = image.shape
    if width % WIDE:
        raise ValueError(f"a width of {width} is no multiple of {WIDE}")
    half, tiles = (
        fft.rfft2(image, workers=thread_count()),
        aligned_zeros(width // HALF, height, WIDE),
    )
    _fill_tiles(np.ascontiguousarray(half, np.complex64), tiles)
    return tiles


def strips_for(shape: tuple[int, ...], *maps: int) -> Floats:
    """Zeros for a map of this height and width, or for so many maps."""
    return aligned_zeros(*maps, -(-shape[0] // HALF), shape[1], HALF)


def unstripped(strips: Floats, height: int) -> Floats:
    """The (height, width) map, made in the strips' own memory."""
    _turn_strips(strips.reshape(len(strips), -1))
    return strips.reshape(-1, strips.shape[1])[:height]


def scratch_for(y_points: int, x_points: int) -> tuple[Floats, Floats]:
    """Room for the transformed columns of a grid up to this size, and for one of its strips."""
    return aligned_zeros((x_points // HALF + 2) * y_points * WIDE), aligned_zeros(
        (x_points + 2 * HALF) * WIDE
    )


_LINE = HALF * WIDE  # Where a strip's line starts. The band's first tile may start before it.


@kernel
def keep_greater_power(
    spectrum: Floats,
    gains: Floats,
    y: Course,
    x: Course,
    grid: Floats,
    line: Floats,
    greatest: Floats,
) -> None:
    """Filter a spectrum by some gains, and raise `greatest` to the result's squared modulus."""
    _transform_columns(spectrum, gains, y, x.first, grid)
    taps, weights, width = x.taps, x.weights, len(x.taps)
    for strip in range(len(greatest)):
        _transform_strip(grid, len(gains), strip, y, x, line)
        points = _points(line, _LINE, taps, 0)
        for column in range(width):
            if column and taps[column, 0] != taps[np.uint64(column - 1), 0]:  # Most share them.
                points = _points(line, _LINE, taps, column)
            real, imaginary = halves(_weighted(points, weights, column))
            at = HALF * (strip * width + column)
            power, best = real * real + imaginary * imaginary, load(greatest, at, HALF)
            store(greatest, at, maximum(power, best))


@kernel
def keep_extreme_parts(
    spectrum: Floats,
    gains: Floats,
    y: Course,
    x: Course,
    grid: Floats,
    line: Floats,
    y_carrier: Array,
    x_carrier: Array,
    extremes: Floats,
) -> None:
    """Filter a spectrum, restore the result's phase, and update the four maps of `gabor.Parts`."""
    _transform_columns(spectrum, gains, y, x.first, grid)
    taps, weights, width = x.taps, x.weights, len(x.taps)
    ridge, flank, trough, edge = extremes[0], extremes[1], extremes[2], extremes[3]
    phases = np.empty(WIDE, np.float32)
    for strip in range(len(ridge)):
        _transform_strip(grid, len(gains), strip, y, x, line)
        for lane in range(HALF):
            phase = y_carrier[min(HALF * strip + lane, len(y_carrier) - 1)]
            phases[lane], phases[HALF + lane] = phase.real, phase.imag
        cos, sin = halves(load(phases, 0, WIDE))
        for column in range(width):
            value = _weighted(_points(line, _LINE, taps, column), weights, column)
            a, b = halves(times(value, x_carrier[column]))
            real, imaginary = a * cos - b * sin, a * sin + b * cos
            size = maximum(imaginary, 0 - imaginary)
            at = HALF * (strip * width + column)
            top, low, most = load(ridge, at, HALF), load(trough, at, HALF), load(edge, at, HALF)
            store(ridge, at, maximum(real, top))
            store(flank, at, if_greater(real, top, size, load(flank, at, HALF)))
            store(trough, at, 0 - maximum(0 - real, 0 - low))
            store(edge, at, maximum(size, most))


@kernel
def _fill_tiles(half: Array, tiles: Floats) -> None:
    """From a real picture's spectrum up to Nyquist in x. The rest mirrors it, conjugated."""
    height, width = len(half), HALF * len(tiles)
    for tile in range(len(tiles)):
        left, is_given = HALF * tile, HALF * (tile + 1) <= half.shape[1]
        for y in range(height):
            for lane in range(HALF):
                if is_given:
                    value = half[y, np.uint64(left + lane)]
                else:
                    value = half[-y, np.uint64(width - left - lane)].conjugate()
                tiles[tile, y, lane], tiles[tile, y, HALF + lane] = value.real, value.imag


@kernel
def _turn_strips(strips: Floats) -> None:
    """`strips` is (strips, 8 x width). Each is turned from eight-pixel columns into rows."""
    width, columns = strips.shape[1] // HALF, np.empty(strips.shape[1], np.float32)
    for strip in range(len(strips)):
        for x in range(width):
            store(columns, HALF * x, load(strips, HALF * (strip * width + x), HALF))
        for lane in range(HALF):
            for x in range(width):
                strips[strip, np.uint64(lane * width + x)] = columns[np.uint64(HALF * x + lane)]


@kernel
def _transform_columns(spectrum: Floats, gains: Floats, y: Course, left: int, grid: Floats) -> None:
    """Fill `grid`, a tile after another, from the periodic spectrum's columns from `left` on."""
    tiles, height, _ = spectrum.shape
    points, rows = len(y.roots), gains.shape[1]
    for tile in range(len(gains)):
        source, target = height * ((left // HALF + tile) % tiles), WIDE * points * tile
        _clear(grid, target, y.start, y.start + rows, points)
        frequency = y.first
        for row in range(rows):
            gain = load(gains, HALF * (tile * rows + row), HALF)
            value = load(spectrum, WIDE * (source + frequency), WIDE) * joined(gain, gain)
            store(grid, target + WIDE * (y.start + row), value)
            frequency = frequency + 1 if frequency + 1 < height else 0
        inverse_fft(grid, target, y.radices, y.roots)


@kernel
def _transform_strip(
    grid: Floats, tiles: int, strip: int, y: Course, x: Course, line: Floats
) -> None:
    """Put eight rows of pixels into `line`, at the grid's points in x."""
    start, taps, weights = x.start - x.first % HALF, y.taps, y.weights
    _clear(line, _LINE, start, start + HALF * tiles, len(x.roots))
    for tile in range(tiles):
        at = _LINE + WIDE * (start + HALF * tile)
        for lane in range(HALF):
            row = min(HALF * strip + lane, len(taps) - 1)
            points = _points(grid, WIDE * len(y.roots) * tile, taps, row)
            store(line, at + WIDE * lane, _weighted(points, weights, row))
        transpose(line, at)
        transpose(line, at + HALF)
    inverse_fft(line, _LINE, x.radices, x.roots)


@kernel
def _clear(line: Floats, at: int, start: int, stop: int, points: int) -> None:
    """Set the points of a line to zero, but for those from `start` to `stop`."""
    for index in range(at, at + WIDE * start):
        line[np.uint64(index)] = 0
    for index in range(at + WIDE * stop, at + WIDE * points):
        line[np.uint64(index)] = 0


@kernel
def _points(line: Floats, at: int, taps: Array, pixel: int) -> Points:
    """The four that make up a pixel, in the line that starts at `at`."""
    n = np.uint64(pixel)
    a, b = load(line, at + taps[n, 0], WIDE), load(line, at + taps[n, 1], WIDE)
    return a, b, load(line, at + taps[n, 2], WIDE), load(line, at + taps[n, 3], WIDE)


@kernel
def _weighted(points: Points, weights: Floats, pixel: int) -> Lanes:
    (a, b, c, d), n = points, np.uint64(pixel)
    return weights[n, 0] * a + weights[n, 1] * b + weights[n, 2] * c + weights[n, 3] * d
