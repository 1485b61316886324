"""The size at which vessels are traced, and the arteries and the veins as separate layers."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from retivas.anatomy.record import CERTAIN, Anatomy
from retivas.arrays import Array, Mask, Pixels
from retivas.imaging.ellipse import Ellipse
from retivas.morphometry.curves import Curves
from retivas.morphometry.lookup import values_at
from retivas.morphometry.tracing import ARTERY, UNTYPED, VEIN, Tracing

WORKING_UNIT = 96
"""A photograph is traced with its disc this many pixels across, whatever the camera."""
_LONGEST_ENLARGED, _LONGEST_SIDE = 1000, 2400
"""Unless the field is so wide that it would be enlarged past the first, or be over the second."""
_COVERED = 68
"""Of 255. Under a half, so that a vessel thinner than a pixel is not broken."""


@dataclass(frozen=True, eq=False)
class TracingCanvas:
    """A crop of the picture at another size. Points are x + iy."""

    box: tuple[slice, slice]
    zoom: float
    vessels: Mask
    cover: Pixels | None = None
    """If the mask was resampled, how much of each pixel is vessel, from 0 to 255."""

    @classmethod
    def whole(cls, mask: Mask) -> Self:
        """The mask as it is."""
        return cls(np.s_[0 : mask.shape[0], 0 : mask.shape[1]], 1.0, mask)

    @classmethod
    def fitted(cls, mask: Mask, box: tuple[slice, slice], unit: float) -> Self:
        """At the working size, for an eye whose disc is `unit` pixels across."""
        crop = mask[box].view(np.uint8)
        longest = min(max(_LONGEST_ENLARGED, *crop.shape), _LONGEST_SIDE)
        zoom = max(min(WORKING_UNIT / unit, longest / max(crop.shape)), 2 / min(crop.shape))
        if zoom > 0.5:
            cover = _resized(crop * np.uint8(255), zoom)
        else:  # Sampling first keeps the cost from growing with the picture.
            cover = _resized(_resized(crop, 2 * zoom) * np.uint8(255), 0.5)
        return cls(box, zoom, cover >= _COVERED, cover)

    def within(self, readable: Mask, shape: tuple[int, ...]) -> Self:
        """Without what is outside a mask, of any size, of a picture that has some shape."""
        zooms = np.divide(readable.shape, shape)[::-1]
        origin = (np.array([self._origin.real, self._origin.imag]) + 0.5) * zooms - 0.5
        inside = cv2.warpAffine(
            readable.view(np.uint8),
            np.column_stack([np.diag(zooms / self.zoom), origin]),
            self.vessels.shape[::-1],
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return replace(self, vessels=self.vessels & inside.view(bool))

    @property
    def _origin(self) -> complex:
        return complex(self.box[1].start, self.box[0].start) + (0.5 + 0.5j) * (1 / self.zoom - 1)

    def from_picture(self, points: Array) -> Array:
        return np.asarray((points - self._origin) * self.zoom)

    def to_picture(self, tracing: Tracing) -> Tracing:
        points, nodes = (
            p * (1 / self.zoom) + self._origin for p in (tracing.curves.points, tracing.nodes)
        )
        curves = Curves(points, tracing.curves.sizes)
        return replace(tracing, curves=curves, widths=tracing.widths / self.zoom, nodes=nodes)

    def is_vessel(self, points: Array) -> Mask:
        """Whether some points of the picture are on a vessel."""
        return values_at(self.vessels, points, self._origin, self.zoom)

    def is_certain(self, anatomy: Anatomy, points: Array) -> Mask:
        """Whether a person gave the type at some points of the canvas."""
        if (sure := anatomy.confidence) is None:
            return np.zeros(len(points), bool)
        return np.asarray(
            values_at(sure, points, -self._origin * self.zoom, 1 / self.zoom) == CERTAIN
        )

    def ellipse(self, disc: Ellipse) -> Ellipse:
        centre = complex(self.from_picture(np.array(complex(disc.x, disc.y))))
        radii = self.zoom * disc.radius_x, self.zoom * disc.radius_y
        return Ellipse(centre.real, centre.imag, *radii, disc.angle)

    def layers(self, anatomy: Anatomy, reach: int) -> dict[int, tuple[Mask, Pixels | None]]:
        """The mask and the cover of each type that is present, outside the disc.

        A type spreads by `reach` pixels into vessel that has none, as labels may be the thinner.
        """
        vessels = self.vessels
        if anatomy.ellipse:
            vessels = vessels > self.ellipse(anatomy.ellipse).mask(vessels.shape)
        types = self._types(anatomy)
        if not types.view(bool).any():
            layers = {UNTYPED: vessels}
        else:
            for _ in range(reach):
                types |= _grown(types) * (types == 0).view(np.uint8)
                if not (vessels & (types == 0)).any():
                    break
            layers = {ARTERY: types & ARTERY > 0, VEIN: types >= VEIN, UNTYPED: types == 0}
        found = {kind: vessels & part for kind, part in layers.items()}
        return {
            kind: (part, None if self.cover is None else self.cover * layers[kind].view(np.uint8))
            for kind, part in found.items()
            if part.any()
        }

    def _types(self, anatomy: Anatomy) -> Pixels:
        """At each pixel, the sum of `ARTERY` and `VEIN` if it is those."""
        masks = [mask[self.box].view(np.uint8) for mask in (anatomy.arteries, anatomy.veins)]
        height, width = self.vessels.shape
        if self.cover is None:
            return _packed(*masks)
        if self.zoom > 0.5:
            return _packed(*(cv2.resize(mask, (width, height)) for mask in masks))
        # A pixel has each type that is at any of four places in it.
        rows = _picked(np.arange(len(masks[0]), dtype=np.int32)[:, None], 2 * height, 1).ravel()
        types = _packed(*(mask[rows[::2]] | mask[rows[1::2]] for mask in masks))
        pairs = _picked(types, height, 2 * width).view(np.uint16)
        return np.asarray((pairs | pairs >> 8).astype(np.uint8))


def _packed(arteries: Array, veins: Array) -> Pixels:
    return np.asarray(arteries | veins * np.uint8(VEIN))


def _picked(image: Array, height: int, width: int) -> Array:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def _resized(image: Array, zoom: float) -> Pixels:
    return np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom), np.uint8)


def _grown(types: Pixels) -> Pixels:
    """The types that are at each pixel or at any of its eight neighbours."""
    padded = np.asarray(cv2.copyMakeBorder(types, 1, 1, 1, 1, cv2.BORDER_CONSTANT), np.uint8)
    flat = padded.ravel()  # Each pixel takes the two to its right, which undoes the left border.
    np.bitwise_or(flat[:-2] | flat[1:-1], flat[2:], out=flat[:-2])
    return np.asarray((padded[:-2] | padded[1:-1] | padded[2:])[:, :-2])
