"""Ellipses, and fitting an upright one to points of which many may lie elsewhere."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from retivas.arrays import Array, Mask
from retivas.imaging.resample import bounding_box

_TRIALS = 96
_LEAST_SUPPORT = 0.35
_CLEARLY_MORE = 1.3
_LEAST_ARC = 0.4
"""The share of a cut shape's outline that must be free of the frame for the rest to be inferred."""


@dataclass(frozen=True)
class Ellipse:
    """In a picture's pixels, whose centres are at whole numbers."""

    x: float
    y: float
    radius_x: float
    radius_y: float
    angle: float = 0.0
    """By which the axis of `radius_x` is turned from x towards y, in radians."""

    @property
    def centre(self) -> Array:
        return np.array([self.x, self.y])

    @property
    def radius(self) -> float:
        """Of the circle with the same area."""
        return math.sqrt(self.radius_x * self.radius_y)

    def outline(self, count: int) -> Array:
        """(count, 2) points around it."""
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        upright = self.radius_x * np.cos(angles) + 1j * self.radius_y * np.sin(angles)
        turned = upright * np.exp(1j * self.angle)
        return np.asarray(self.centre + np.stack([turned.real, turned.imag], 1))

    def mask(self, shape: tuple[int, ...]) -> Mask:
        """The pixels of a (height, width) picture whose centres are inside it."""
        drawn, reach = np.zeros(shape[:2], bool), max(self.radius_x, self.radius_y) + 1
        rows, columns = (
            slice(*np.clip([middle - reach, middle + reach + 1], 0, side).astype(int))
            for middle, side in zip((self.y, self.x), drawn.shape, strict=True)
        )
        y, x = np.ogrid[rows, columns]
        offsets = (x - self.x + 1j * (y - self.y)) * np.exp(-1j * self.angle)
        drawn[rows, columns] = (
            np.hypot(offsets.real / self.radius_x, offsets.imag / self.radius_y) <= 1
        )
        return drawn

    @classmethod
    def of_moments(cls, moments: dict[str, float]) -> Self:
        """With the centroid, the area and the axes of a shape, given its `cv2.moments`."""
        area = moments["m00"]
        spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
        # A pixel's own variance keeps a shape that is one pixel wide from having no width.
        (least, most), axes = np.linalg.eigh(spread / area + np.eye(2) / 12)
        radius, stretch = math.sqrt(area / math.pi), float(most / least) ** 0.25
        x, y = moments["m10"] / area, moments["m01"] / area
        return cls(x, y, radius * stretch, radius / stretch, math.atan2(axes[1, 1], axes[0, 1]))

    @classmethod
    def of_mask(cls, mask: Mask) -> Ellipse | None:
        """The ellipse that a mask shows, with any part that the frame cuts off. None if empty."""
        if not mask.any():
            return None
        rows, columns = bounding_box(mask)
        drawn, corner = (
            np.ascontiguousarray(mask[rows, columns]).view(np.uint8),
            (columns.start, rows.start),
        )
        shown = cls.of_moments(cv2.moments(drawn, binaryImage=True))
        contours, _ = cv2.findContours(
            drawn, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=corner
        )
        points = np.concatenate(contours)[:, 0]
        is_free = ((points > 0) & (points < np.array(mask.shape[::-1]) - 1)).all(axis=1)
        if _LEAST_ARC < is_free.mean() < 0.9:
            whole, support = fit_ellipse(points[is_free], max(1.0, 0.04 * shown.radius))
            if whole and support > 0.7 and whole.radius < 2 * shown.radius:
                # The contour runs through the centres of the outermost pixels.
                return cls(whole.x, whole.y, whole.radius_x + 0.5, whole.radius_y + 0.5)
        return cls(
            shown.x + corner[0], shown.y + corner[1], shown.radius_x, shown.radius_y, shown.angle
        )


def fit_ellipse(points: Array, tolerance: float) -> tuple[Ellipse | None, float]:
    """Fit (points, 2) coordinates by RANSAC, giving None if too few follow any ellipse.

    Also gives the share of the points that lie on it.
    A circle is preferred, because short arcs pin it down better. A true ellipse, which comes from
    a picture resized unevenly, is taken only if clearly more points lie within `tolerance` of it.
    """
    if len(points) < 8:
        return None, 0.0
    origin, spread = points.mean(axis=0), float(points.std(axis=0).max()) + 1e-6
    x, y = ((points - origin) / spread).astype(np.float64).T
    # x^2 + y^2 = c0 + c1 x + c2 y + c3 (x^2 - y^2); without its last term, this is a circle.
    terms = np.stack([np.ones_like(x), x, y, x * x - y * y], axis=1)
    best, support = _consensus(terms[:, :3], tolerance / spread)
    if _CLEARLY_MORE * support < len(points):
        ellipse, on_ellipse = _consensus(terms, tolerance / spread)
        if on_ellipse > _CLEARLY_MORE * support:
            best, support = ellipse, on_ellipse
    if support < _LEAST_SUPPORT * len(points):
        return None, 0.0
    centre, radii = _geometry(best[None])
    found = Ellipse(*(centre[0] * spread + origin).tolist(), *(radii[0] * spread).tolist())
    return found, support / len(points)


def _consensus(terms: Array, tolerance: float) -> tuple[Array, int]:
    """The coefficients that most points agree with, refitted to those points, and their number."""
    points = terms[:, 1:3]
    target = (points**2).sum(axis=1)
    picks = np.random.default_rng(0).integers(len(terms), size=(_TRIALS, terms.shape[1]))
    trials = _least_squares(terms[picks], target[picks])
    near = _near(trials, points, tolerance)
    inliers = near[near.sum(axis=1).argmax()]
    for _ in range(2):
        best = _least_squares(terms[None, inliers], target[None, inliers])
        inliers = _near(best, points, tolerance)[0]
    return best[0], int(inliers.sum())


def _least_squares(terms: Array, target: Array) -> Array:
    """Four coefficients for each of a stack of systems; the ridge keeps repeated picks solvable."""
    count = terms.shape[2]
    solution = np.zeros((len(terms), 4))
    normal = terms.mT @ terms + 1e-9 * np.eye(count)
    solution[:, :count] = np.linalg.solve(normal, terms.mT @ target[..., None])[..., 0]
    return solution


def _geometry(coefficients: Array) -> tuple[Array, Array]:
    """Centres and radii. Squashing is limited to 3:1, which rules out other conics."""
    squash = 1 + np.clip(coefficients[:, 3:], -0.8, 0.8) * np.array([-1, 1])
    centre = coefficients[:, 1:3] / (2 * squash)
    level = coefficients[:, :1] + (squash * centre**2).sum(axis=1, keepdims=True)
    return centre, np.sqrt(np.maximum(level, 1e-9) / squash)


def _near(coefficients: Array, points: Array, tolerance: float) -> Array:
    """(ellipses, points): whether each point is within the tolerance of each ellipse."""
    centre, radii = _geometry(coefficients)
    points, centre, radii = (part.astype(np.float32) for part in (points, centre, radii))
    x, y = ((points[:, i] - centre[:, i, None]) / radii[:, i, None] for i in (0, 1))
    return np.asarray(np.abs(np.sqrt(x * x + y * y) - 1) * radii.mean(axis=1)[:, None] < tolerance)
