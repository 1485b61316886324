"""A network's input: contrast with the local background, whatever the light and the exposure."""

import cv2
import numpy as np

from retivas.arrays import Floats, Mask
from retivas.imaging.arcsinh import arcsinh
from retivas.imaging.resample import blur, scaled_shape
from retivas.imaging.rim import without_rim

_RIM = 3
_DARK = 0.03
"""Added to the background before dividing by it, so that shadows do not turn into noise."""


def smooth_inside(planes: Floats, weights: Floats, sigma: float) -> Floats:
    """A Gaussian mean of the weighted pixels, computed on a coarse grid. It also fills gaps in.

    `planes` is one plane, or a stack of them.
    """
    step = max(1, int(sigma / 2))
    # Sampling misses no pixel if it shrinks by at most a half at a time.
    factors = [*(2**n for n in range(1, (step - 1).bit_length())), step]
    sizes = [scaled_shape(weights.shape, 1 / factor)[::-1] for factor in factors]

    def smooth(image: Floats) -> Floats:
        for size in sizes:
            image = np.asarray(cv2.resize(image, size))
        return blur(image, sigma / step)

    total, means = smooth(weights) + np.float32(1e-6), np.empty(planes.shape, np.float32)
    for index in np.ndindex(planes.shape[:-2]):
        mean = (smooth(planes[index] * weights) / total).astype(np.float32, copy=False)
        cv2.resize(mean, weights.shape[::-1], means[index])
    return means


def local_contrast(light: Floats, fov: Mask, sigma: float) -> Floats:
    """Of a plane, or a stack, from 0 to 1 with dark vessels. About 1 in size; 0 outside the FOV.

    The background is a Gaussian mean whose deviation is `sigma` pixels.
    """
    inside = without_rim(fov, _RIM).astype(np.float32)
    background = smooth_inside(light, inside, sigma)
    contrast = np.subtract(light, background, dtype=np.float32)
    background += np.float32(_DARK)
    contrast /= background
    contrast *= inside
    sampled = np.abs(contrast[..., ::2, ::2]).sum(axis=(-2, -1), keepdims=True)
    contrast *= 0.6 / np.maximum(sampled / max(inside[::2, ::2].sum(), 1), 1e-3)
    # Compressing keeps reflections and exudates from swamping their surroundings.
    return arcsinh(contrast)


def vessel_contrast(light: Floats, fov: Mask, diameter: float) -> Floats:
    """The vessel network's input, for a field of view `diameter` pixels across."""
    return local_contrast(light, fov, diameter / 48)
