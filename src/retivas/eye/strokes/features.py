"""What the stroke learner sees of each pixel. Sizes are in the pixels of its working scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from retivas.arrays import Array, Floats, Mask
from retivas.imaging.arcsinh import arcsinh
from retivas.imaging.fundus import View
from retivas.imaging.hessian import Hessian
from retivas.imaging.resample import blur
from retivas.papers.features.canvas import make_canvas
from retivas.papers.features.pixel import normalised_rows

_LINE_SCALES = (1.0, 1.8, 3.2)
_WIDEST_VESSEL = 17
_RIM_DEPTH = 8
_OUTLIER = 4
_USUAL_VESSEL_SHARE = 0.11


@dataclass(frozen=True)
class Ridges:
    """Maps of the lines of one polarity: brighter than their surroundings, or darker."""

    curvatures: list[Floats]
    """Across the line, at each scale."""
    height: Floats
    """Above the local background."""
    share: Floats
    """The height as a share of the nearest peak's, which finds the edge of a faint line too."""

    def strength(self, where: Mask) -> float:
        """How much of these lines lies under a mask. Cubes let a line outweigh its two flanks."""
        _, middle, coarse = self.curvatures
        return float((np.maximum(middle[where] + coarse[where], 0) ** 3).sum())

    def guess(self, region: Mask) -> Floats:
        """A rough probability of vessel, if vessels have this polarity and the usual density."""
        fine, middle, coarse = self.curvatures
        score = blur(fine + middle + 0.5 * coarse + 3 * self.share, 0.7)
        low, level = np.quantile(score[region][::7], [0.5, 1 - _USUAL_VESSEL_SHARE]).tolist()
        return np.asarray(0.5 + 0.5 * np.tanh((score - level) * (2 / max(level - low, 1e-3))))


@dataclass(frozen=True)
class Appearance:
    """A picture's features. They cover both polarities alike, so any modality will do."""

    region: Mask
    """The field of view and a pixel more, so that enlarging a result leaves no gap at its edge."""
    columns: Floats
    """(features, pixels of the region)."""
    polarities: tuple[Ridges, Ridges]


def describe(view: View) -> Appearance:
    """Lines, edges, contrast and brightness, and nearness to the aperture."""
    region = cv2.dilate(view.fov.view(np.uint8), _square(3)) > 0
    canvas = make_canvas(view.plane, view.fov, reach=12)
    bright, dark, planes = [], [], [canvas.picture]
    for scale in _LINE_SCALES:
        smooth = blur(canvas.image, scale)
        x, y = (cv2.Sobel(smooth, cv2.CV_32F, *order)[canvas.window] for order in ((1, 0), (0, 1)))
        larger, smaller = Hessian.of(smooth).at(canvas.window).eigenvalues()
        usual = float((larger - smaller)[region].mean()) + 2.5e-6
        bright.append(arcsinh(smaller / -usual))
        dark.append(arcsinh(larger / usual))
        planes.append(np.sqrt(np.sqrt(x**2 + y**2)))
    smooth, polarities = blur(canvas.image, 0.7), []
    for curvatures, operation in ((bright, cv2.MORPH_TOPHAT), (dark, cv2.MORPH_BLACKHAT)):
        height = cv2.morphologyEx(smooth, operation, _square(_WIDEST_VESSEL))[canvas.window]
        share = height / (cv2.dilate(height, _square(7)) + np.float32(0.01))
        polarities.append(Ridges(curvatures, np.asarray(height), share))
        planes += [*curvatures, np.sqrt(height), share]
    depth = cv2.distanceTransform(np.pad(view.fov, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    planes.append(np.exp(depth / -_RIM_DEPTH))
    return Appearance(region, standardised(planes, region), (polarities[0], polarities[1]))


def standardised(planes: list[Floats], region: Mask) -> Floats:
    """(planes, pixels of the region), each with zero mean, unit deviation and no outliers."""
    columns = normalised_rows(planes, region).T
    return np.clip(columns, -_OUTLIER, _OUTLIER, out=columns)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
