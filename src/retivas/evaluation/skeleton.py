"""Counts that weigh a thin vessel like a thick one: along centrelines, and by vessel width."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retivas.arrays import Array, Mask
from retivas.compiled import kernel
from retivas.evaluation.thinning import thin

TOLERANCE = 3
"""Centreline pixels match when they are no further apart than this, in the picture's pixels."""
WIDTHS = ("1_2", "3_4", "5_8", "9_16", "17_up")
"""The classes of vessel width, in the picture's pixels."""

_WIDTH_LIMITS = np.array([2.5, 4.5, 8.5, 16.5])
_OFFSETS = np.arange(-TOLERANCE, TOLERANCE + 1)
_REACH = (np.hypot(_OFFSETS, _OFFSETS[:, None]) <= TOLERANCE).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Drawing:
    """The vessels inside the field of view according to a method or an observer."""

    mask: Mask

    @cached_property
    def skeleton(self) -> Mask:
        return thin(self.mask)

    @cached_property
    def centre(self) -> Array:
        """The skeleton's pixels, as indices into the flattened picture."""
        return np.flatnonzero(self.skeleton)

    @cached_property
    def near_skeleton(self) -> Mask:
        return cv2.dilate(self.skeleton.view(np.uint8), _REACH).view(np.bool_)

    @cached_property
    def by_width(self) -> tuple[Array, Array]:
        """Every vessel pixel's flat index, and the class of the centreline pixel nearest to it."""
        places = np.empty(np.count_nonzero(self.mask), np.int64)
        classes = np.empty(len(places), np.uint8)
        found = _spread_widths(self.mask, self.centre, self.mask.copy(), places, classes)
        return places[:found], classes[:found]

    def centre_counts(self, other: Drawing) -> list[int]:
        """Skeleton pixels: in all, near the other's skeleton, and inside the other's vessels."""
        targets = other.near_skeleton, other.mask
        return [len(self.centre), *(int(target.take(self.centre).sum()) for target in targets)]

    def width_counts(self, found: Mask) -> Array:
        """For each class of width, the pixels that are missed and the pixels that are found."""
        places, classes = self.by_width
        return np.bincount(2 * classes + found.take(places), minlength=2 * len(WIDTHS))


@kernel
def _spread_widths(mask: Mask, centre: Array, waiting: Mask, places: Array, classes: Array) -> int:
    """Measure the shortest of four chords at each centre, then spread outwards breadth first."""
    height, width = mask.shape
    for number, place in enumerate(centre):
        y, x = place // width, place % width
        shortest = _WIDTH_LIMITS[-1] + 1
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
            step = 2**0.5 if dy and dx else 1.0
            chord = step
            for sign in (-1, 1):
                v, u = y + sign * dy, x + sign * dx
                while chord < shortest and 0 <= v < height and 0 <= u < width and mask[v, u]:
                    chord, v, u = chord + step, v + sign * dy, u + sign * dx
            shortest = min(shortest, chord)
        places[number], classes[number], waiting[y, x] = place, 0, False
        for limit in _WIDTH_LIMITS:
            classes[number] += shortest > limit
    done, found = 0, len(centre)
    while done < found:
        y, x = places[done] // width, places[done] % width
        for v in range(max(y - 1, 0), min(y + 2, height)):
            for u in range(max(x - 1, 0), min(x + 2, width)):
                if waiting[v, u]:
                    places[found], classes[found] = v * width + u, classes[done]
                    waiting[v, u] = False
                    found += 1
        done += 1
    return found
