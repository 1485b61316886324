"""Telling arteries from veins: the network's maps, and the masks that they give."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from retivas.anatomy.inputs import TYPE_DISC, colours, type_planes
from retivas.anatomy.landmarks import Landmarks
from retivas.anatomy.look import Network
from retivas.arrays import Floats, Mask
from retivas.imaging.fundus import Fundus, View

_DIAMETERS = (96, 1024)  # Of the FOV. Beyond the second, the vessels themselves are found no finer.
_ZOOM_STEP = 1.06
"""Sizes go in steps, so that a slightly different disc seldom moves the sampling grid."""
_NARROW = 130_000  # Working pixels: a field of up to about 35 degrees.


@dataclass(frozen=True, eq=False)
class TypeMaps:
    """Maps of a view's size."""

    view: View
    vessels: Floats
    """The share of each pixel that is vessel."""
    artery: Floats
    """Log odds that a vessel here is an artery, and not a vein."""
    crossing: Floats
    """Log odds that an artery and a vein lie here, one over the other."""

    def mirrored(self) -> TypeMaps:
        """With left and right exchanged in the maps, though not in the view."""
        maps = self.vessels, self.artery, self.crossing
        return TypeMaps(self.view, *(np.asarray(cv2.flip(plane, 1), np.float32) for plane in maps))


def type_view(fundus: Fundus, scale: float, size: float = 0) -> View:
    """The picture at `size` times the working size, for an eye of a `Landmarks.scale`.

    If no size is given it is 1, or a step more for a narrow field, which has fewer clues.
    """
    if not size:
        view = type_view(fundus, scale, 1)
        return type_view(fundus, scale, _ZOOM_STEP) if math.prod(view.shape) < _NARROW else view
    diameter = np.clip(fundus.diameter * TYPE_DISC / scale, *_DIAMETERS)
    return fundus.view(size * _ZOOM_STEP ** round(math.log(diameter, _ZOOM_STEP)), exact=True)


def type_maps(
    network: Network, view: View, vessels: Mask, landmarks: Landmarks, flips: int
) -> TypeMaps:
    """Every eye is shown as a left one, so that a mirrored picture gives mirrored maps."""
    cover = view.coverage(vessels)
    step = -1 if landmarks.laterality == "right" else 1
    results = network(type_planes(colours(view), view.fov, cover)[..., ::step], flips)
    artery, crossing = (results[0] if flips == 1 else np.mean(results, axis=0))[..., ::step]
    return TypeMaps(view, cover, np.ascontiguousarray(artery), np.ascontiguousarray(crossing))
