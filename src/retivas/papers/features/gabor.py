"""The Gabor wavelet transform, and its maximum modulus over angles (equations 1.9 and 1.29).

A wavelet passes one small box of frequencies. Moving that box to the origin changes the phase of
the response but not its modulus, and what is left is smooth. So each response is computed by a
small inverse FFT and interpolated to the pixels. The maximum is taken only then: it has creases,
and interpolating it instead would be wrong by a tenth of its deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy import fft

from retivas.arrays import Array, Floats
from retivas.papers.features.canvas import Canvas
from retivas.papers.features.gridding import (
    Axis,
    Course,
    in_tiles,
    keep_extreme_parts,
    keep_greater_power,
    make_axis,
    scratch_for,
    strips_for,
    tiled_spectrum,
    unstripped,
)
from retivas.papers.features.wavelet import Wavelet
from retivas.threads import thread_count, thread_map

_PASSBAND = 3.1
"""Deviations of the wavelet's spectrum that are kept, on each side of its centre."""
_AROUND_ZERO = 1.0
"""Deviations kept around zero frequency, where the wavelet is weak but pictures are strongest."""
_CORRECTION_BAND = 2.8


def transform(image: Floats, wavelet: Wavelet) -> Array:
    """The complex response to one wavelet at every pixel. The image is taken as periodic."""
    y, x = np.meshgrid(*(fft.fftfreq(n, 1 / n) for n in image.shape), indexing="ij", sparse=True)
    spectrum = fft.fft2(wavelet.in_space(y, x)).real.astype(np.float32)
    return np.asarray(fft.ifft2(fft.fft2(image) * spectrum))


def maximum_moduli(
    canvas: Canvas,
    scales: Sequence[float],
    elongation: float = 4.0,
    frequency: float = 3.0,
    angle_step: float = 10.0,
) -> list[Floats]:
    """For each scale, the largest modulus over angles from 0 up to 180 degrees, in the window."""
    parts = thread_count()
    spectrum = tiled_spectrum(canvas.image)
    wavelets = [Wavelet(scale, 0, elongation, frequency) for scale in scales]
    banks = [_bank(canvas.image.shape, wavelet, angle_step) for wavelet in wavelets]

    def share(part: int) -> list[Floats]:
        return [_greatest_power(spectrum, bank[part::parts], canvas) for bank in banks]

    def modulus(powers: Sequence[Floats]) -> Floats:
        greatest = reduce(lambda a, b: np.maximum(a, b, out=a), powers)
        return unstripped(np.sqrt(greatest, out=greatest), len(canvas.picture))

    return thread_map(modulus, zip(*thread_map(share, range(parts)), strict=True))


class Parts(NamedTuple):
    """Extremes over angles. The real part sees lines, and the imaginary part sees steps."""

    ridge: Floats
    """The greatest real part."""
    flank: Floats
    """The size of the imaginary part at that angle: nothing where a line's two sides are alike."""
    trough: Floats
    """The least real part: well above zero only on a spot, which is a ridge in every direction."""
    edge: Floats
    """The greatest size of the imaginary part."""


def extreme_parts(canvas: Canvas, wavelets: Sequence[Wavelet], angle_step: float) -> list[Parts]:
    """The parts of each wavelet's response in the window, from 0 up to 180 degrees."""
    spectrum = tiled_spectrum(canvas.image)
    rows, columns = canvas.window

    def parts(wavelet: Wavelet) -> Parts:
        extremes = strips_for(canvas.picture.shape, 4)
        extremes[:] = np.reshape([-np.inf, 0, np.inf, 0], (4, 1, 1, 1))
        bank = _bank(canvas.image.shape, wavelet, angle_step)
        room = _scratch(bank)
        for band in bank:
            carriers = band.y.carrier[rows], band.x.carrier[columns]
            keep_extreme_parts(spectrum, *band.towards(canvas), *room, *carriers, extremes)
        return Parts(*(unstripped(part, len(canvas.picture)) for part in extremes))

    return thread_map(parts, wavelets)


def _scratch(filters: Sequence[_Filter]) -> tuple[Floats, Floats]:
    """Room for the largest of their grids."""
    sizes = [(band.y.points, band.x.points) for band in filters]
    return scratch_for(*np.max([(0, 0), *sizes], axis=0))


@dataclass(frozen=True)
class _Filter:
    """A wavelet's passband, ready to multiply the spectrum of an image of one shape."""

    y: Axis
    x: Axis
    gains: Floats

    def towards(self, canvas: Canvas) -> tuple[Floats, Course, Course]:
        """What the kernels need to give its response in the window."""
        rows, columns = canvas.window
        return self.gains, self.y.course(rows), self.x.course(columns)


@lru_cache(maxsize=24)
def _bank(shape: tuple[int, int], wavelet: Wavelet, angle_step: float) -> list[_Filter]:
    angles = np.deg2rad(np.arange(0, 180, angle_step))
    return [_filter(replace(wavelet, angle=angle), shape) for angle in angles]


def _filter(wavelet: Wavelet, shape: tuple[int, int]) -> _Filter:
    """Frequencies past Nyquist are kept and wrap around, which is what sampling in space does."""
    centre, spread = wavelet.passband()
    low, high = centre - _PASSBAND * spread, centre + _PASSBAND * spread
    for zero in 2 * np.pi * np.array([(0, 0), (1, 0), (-1, 0), (0, -1)]):  # With its aliases.
        if wavelet.in_frequency(*zero) > 1e-5 * wavelet.in_frequency(*centre):
            low = np.minimum(low, zero - _AROUND_ZERO * spread)
            high = np.maximum(high, zero + _AROUND_ZERO * spread)
    if wavelet.zero_mean:  # The correction term is a second Gaussian, about zero frequency.
        low = np.minimum(low, -_CORRECTION_BAND * spread)
        high = np.maximum(high, _CORRECTION_BAND * spread)
    y, x = (make_axis(*axis) for axis in zip(shape, low, high, strict=True))
    gains = wavelet.in_frequency(y.frequencies[:, None], x.frequencies)
    corrected = (gains * y.correction[:, None] * x.correction).astype(np.float32)
    return _Filter(y, x, in_tiles(corrected, x.first))


def _greatest_power(spectrum: Floats, filters: list[_Filter], canvas: Canvas) -> Floats:
    """The largest squared modulus among some filters, in strips."""
    greatest = strips_for(canvas.picture.shape)
    room = _scratch(filters)
    for band in filters:
        keep_greater_power(spectrum, *band.towards(canvas), *room, greatest)
    return greatest
