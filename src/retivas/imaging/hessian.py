"""The Hessian matrix of a picture, which tells lines from spots and edges."""

from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from retivas.arrays import Array, Floats
from retivas.imaging.resample import blur

_SOBEL_GAIN = 4  # What a 3 by 3 Sobel kernel gives for a second derivative of 1.


class Hessian(NamedTuple):
    """The second derivatives at each pixel, in levels per pixel squared."""

    xx: Floats
    xy: Floats
    yy: Floats

    @classmethod
    def of(cls, image: Array, sigma: float = 0) -> Self:
        """Differentiate (height, width) levels, after a Gaussian of `sigma` pixels unless 0."""
        smooth = blur(image.astype(np.float32, copy=False), sigma) if sigma else image
        xx, xy, yy = (
            np.asarray(
                cv2.Sobel(smooth, cv2.CV_32F, 2 - down, down, scale=1 / _SOBEL_GAIN), np.float32
            )
            for down in range(3)
        )
        return cls(xx, xy, yy)

    def at(self, index: Any) -> Hessian:
        """Keep only the pixels that a NumPy index picks, so that what follows costs less."""
        return Hessian(self.xx[index], self.xy[index], self.yy[index])

    @property
    def trace(self) -> Floats:
        """The sum of the eigenvalues: positive on dark lines, and negative on bright ones."""
        return self.xx + self.yy

    @property
    def anisotropy(self) -> Array:
        """The difference of the eigenvalues, as a complex number at twice the larger's angle."""
        return np.asarray(self.xx - self.yy + 2j * self.xy)

    def eigenvalues(self) -> tuple[Floats, Floats]:
        """The larger and the smaller. A line has one far from zero, and a spot has two."""
        mean = self.trace / 2
        spread = np.sqrt(np.square((self.xx - self.yy) / 2) + np.square(self.xy))
        return np.asarray(mean + spread, np.float32), np.asarray(mean - spread, np.float32)
