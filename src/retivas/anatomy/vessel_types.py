"""From maps at the working size to the arteries and veins of the picture."""

import cv2
import numpy as np

from retivas.anatomy.type_maps import TypeMaps
from retivas.arrays import Mask, Pixels
from retivas.imaging.resample import ROWS_AT_ONCE

_DOUBT = 2.0
"""Log odds are divided by this, because a network that taught itself is too sure of itself."""
_EVEN = 128  # The level of even odds, when maps are enlarged as bytes.


def typed_vessels(maps: TypeMaps, vessels: Mask) -> tuple[Mask, Mask, Pixels]:
    """The arteries, the veins and the confidence, at the picture's size.

    Every vessel pixel is in one of the masks, or in both at a crossing. All the work is done in
    the three results, so that a large picture needs no other memory.
    """
    results = [np.zeros(vessels.shape, np.uint8) for _ in range(3)]
    box = maps.view.fundus.box
    height, width = vessels[maps.view.box].shape
    # Each type is joined to its crossings before it is enlarged, so that no gap opens between them.
    for result, logits in zip(results, (maps.artery, -maps.artery), strict=False):
        sureness = np.tanh(np.maximum(logits, maps.crossing) / np.float32(2 * _DOUBT))
        levels, large = cv2.convertScaleAbs(sureness, alpha=127.5, beta=127.5), result[box]
        cv2.resize(levels, (width, height), large[:height, :width])
        # A view may stop a few pixels short of the field of view.
        large[:height, width:] = large[:height, width - 1 : width]
        large[height:] = large[height - 1]
    for top in range(box[0].start, box[0].stop, ROWS_AT_ONCE):
        rows = np.s_[top : top + ROWS_AT_ONCE]
        (artery, vein, confidence), inside = (result[rows] for result in results), vessels[rows]
        # At most 254, so it is never taken for a type that a person gave.
        likelier = np.maximum(artery, vein)
        is_told = inside & (likelier > _EVEN)
        np.multiply(2 * (likelier - _EVEN), is_told.view(np.uint8), out=confidence)
        is_artery = artery >= _EVEN
        np.logical_and(inside, (vein > _EVEN) | ~is_artery, out=vein.view(bool))
        np.logical_and(inside, is_artery, out=artery.view(bool))
    return results[0].view(bool), results[1].view(bool), results[2]
