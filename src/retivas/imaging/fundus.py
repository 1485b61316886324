"""A picture of the retina with what is known about it, and its view at a working scale."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from retivas.arrays import Array, Floats, Mask, Pixels
from retivas.errors import InputError, UsageError
from retivas.imaging.examination import examine
from retivas.imaging.flags import Flags
from retivas.imaging.modality import Modality, green_channel, recognise_modality
from retivas.imaging.pixels import as_mask, flagged_pixels
from retivas.imaging.resample import (
    ROWS_AT_ONCE,
    bounding_box,
    halve,
    resize,
    resize_floats,
    resize_mask,
)

SMALLEST_SIDE = 32
CLOSE_ENOUGH = 1.15
"""A picture within this factor of a model's diameter is not resampled."""
_SQUARE = (1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Fundus:
    """Pixels, field of view (FOV) and modality. `Fundus.of` works out whatever is not given."""

    pixels: Pixels
    fov: Mask
    diameter: float
    """Of the camera's aperture, in pixels."""
    modality: Modality
    pixel_size_um: float | None = None
    laterality: str | None = None
    flags: Flags = ()
    """Short fixed words for what was repaired in reading the picture, or is doubtful in it."""
    stretch: tuple[float, float] = _SQUARE
    """The width and height of a pixel, of which the smaller is 1. Both are, unless the picture is
    squashed. `diameter` and `pixel_size_um` count in the smaller."""
    fault: str = ""
    """Why the picture must not be measured, if reading it showed that."""

    @classmethod
    def of(
        cls,
        image: Array,
        *,
        fov: Array | None = None,
        modality: str | None = None,
        pixel_size_um: float | None = None,
        laterality: str | None = None,
        pixel_aspect: float = 1.0,
        field_diameter: float | None = None,
        flags: Flags = (),
    ) -> Self:
        """Examine a picture, and repair it where the intent is plain.

        Args:
            image: An RGB or grey array, or a Pillow image.
            fov: A mask of the field of view, of the picture's height and width.
            modality: "colour", "red-free" or "angiogram".
            pixel_size_um: The shorter side of a pixel, on the retina.
            laterality: "left" or "right".
            pixel_aspect: A pixel's height over its width, for a picture that shows no aperture.
            field_diameter: For a mosaic on pure black, the diameter of one field in pixels.
            flags: What was repaired before.

        Raises:
            InputError: The array is no picture or is too small, or the mask does not fit it.
            UsageError: The modality is unknown.
        """
        if modality is not None and modality not in list(Modality):
            raise UsageError(f"unknown modality {modality!r}; choose from {', '.join(Modality)}")
        pixels, repairs = flagged_pixels(image)
        if min(pixels.shape[:2]) < SMALLEST_SIDE:
            raise InputError(f"the picture is {_size(pixels)}, too small to show vessels")
        region = None if fov is None else _checked_fov(fov, pixels)
        seen = examine(pixels, region, pixel_aspect, field_diameter)
        if not math.isclose(seen.stretch[1] / seen.stretch[0], pixel_aspect, rel_tol=0.01):
            pixel_size_um = None  # The header is wrong about a pixel's shape.
        return cls(
            seen.pixels,
            seen.fov,
            seen.diameter,
            Modality(modality) if modality else recognise_modality(seen.pixels, seen.fov),
            pixel_size_um,
            laterality,
            tuple(dict.fromkeys((*flags, *repairs, *seen.flags))),
            seen.stretch,
            seen.fault,
        )

    @cached_property
    def box(self) -> tuple[slice, slice]:
        """The rows and columns that hold the field of view."""
        return bounding_box(self.fov)

    def view(self, diameter: float, *, exact: bool = False, last_step: float = 1) -> View:
        """The field of view at the scale that makes it about, or exactly, `diameter` across.

        A large picture is first halved for as long as it stays `last_step` times too large.
        """
        zoom = diameter / self.diameter
        if not exact and 1 / CLOSE_ENOUGH <= zoom <= CLOSE_ENOUGH:
            zoom = 1.0
        zooms = zoom * self.stretch[1], zoom * self.stretch[0]
        sides = self.fov[self.box].shape
        halvings = max(0, int(min(-math.log2(max(zooms) * last_step), math.log2(min(sides)))))
        # Less than one of the view's pixels is trimmed, so that halving leaves nothing over.
        height, width = (side >> halvings << halvings for side in sides)
        top, left = self.box[0].start, self.box[1].start
        shape = max(1, round(height * zooms[0])), max(1, round(width * zooms[1]))
        return View(self, np.s_[top : top + height, left : left + width], shape, halvings)

    def halved(self, times: int) -> Pixels:
        """The pixels in `box` at 1 / 2**times of their size. All views share these copies."""
        if times == 0:
            return self.pixels[self.box]
        if times not in self._halves:
            self._halves[times] = halve(self.halved(times - 1))
        return self._halves[times]

    @cached_property
    def _halves(self) -> dict[int, Pixels]:
        return {}

    def squared(self) -> Fundus:
        """The same picture with square pixels: itself, unless it is squashed."""
        if self.stretch == _SQUARE:
            return self
        pixels, fov = self.to_square(self.pixels), self.to_square(self.fov)
        return replace(self, pixels=pixels, fov=fov, stretch=_SQUARE)

    def to_square(self, image: Array) -> Array:
        """Bring a picture, map or mask of this one's size to the size of `squared()`."""
        shape = self._square_size[::-1]
        return resize_mask(image, shape) if image.dtype == np.bool_ else resize(image, shape)

    def points_to_square(self, points: ArrayLike) -> Array:
        """Take (..., 2) x and y from this picture to `squared()`."""
        return np.asarray(np.add(points, 0.5) * self._square_size / self.fov.shape[::-1] - 0.5)

    def points_from_square(self, points: ArrayLike) -> Array:
        """Take (..., 2) x and y from `squared()` to this picture."""
        return np.asarray(np.add(points, 0.5) * self.fov.shape[::-1] / self._square_size - 0.5)

    @property
    def _square_size(self) -> tuple[int, int]:
        height, width = self.fov.shape
        return round(width * self.stretch[0]), round(height * self.stretch[1])


@dataclass(frozen=True, eq=False)
class View:
    """A fundus cropped to its field of view and resampled to square pixels: what a model sees."""

    fundus: Fundus
    box: tuple[slice, slice]
    """The crop, in the fundus's pixels."""
    shape: tuple[int, int]
    halvings: int = 0
    """Which of the fundus's halved copies it is resampled from."""

    @property
    def diameter(self) -> float:
        """Of the aperture, in this view's pixels."""
        width = int(self.box[1].stop - self.box[1].start) * self.fundus.stretch[0]
        return self.fundus.diameter * self.shape[1] / width

    @cached_property
    def fov(self) -> Mask:
        """The field of view."""
        # It has no thin parts, so sampling serves as well as averaging, in a tenth of the time.
        return cv2.resize(self.fundus.fov[self.box].view(np.uint8), self.shape[::-1]).view(bool)

    @cached_property
    def pixels(self) -> Pixels:
        """The picture, grey or RGB."""
        source = self._source
        if source.shape[0] > self.shape[0]:  # By less than 2, so that sampling misses no pixel.
            return np.asarray(cv2.resize(source, self.shape[::-1]), np.uint8)
        return np.ascontiguousarray(resize(source, self.shape))

    @cached_property
    def plane(self) -> Floats:
        """The green or grey channel from 0 to 1, inverted if need be so that vessels are bright."""
        return np.asarray(1 - self.green)

    @cached_property
    def green(self) -> Floats:
        """The green or grey channel from 0 to 1, inverted if need be so that vessels are dark."""
        green = self._from_bytes(green_channel(self._source))
        return 1 - green if self.fundus.modality is Modality.ANGIOGRAM else green

    @cached_property
    def red(self) -> Floats:
        """The red channel from 0 to 1, or `green` unless the picture is a colour photograph."""
        if self.fundus.pixels.ndim == 2 or self.fundus.modality is not Modality.COLOUR:
            return self.green
        return self._from_bytes(cv2.extractChannel(self._source, 0))

    def take(self, image: Array) -> Floats:
        """Bring an array of the fundus's size into this view, without rounding."""
        floats = image[self.box].astype(np.float32, copy=False)
        return resize_floats(self._halved(floats), self.shape, self.halvings)

    def coverage(self, mask: Mask) -> Floats:
        """The share of each of this view's pixels that a mask of the fundus's size covers."""
        return self._from_bytes(self._halved(mask[self.box].view(np.uint8) * np.uint8(255)))

    def take_mask(self, mask: Mask) -> Mask:
        """Bring a mask of the fundus's size into this view."""
        return resize_mask(mask[self.box], self.shape)

    def to_picture(self, points: Array) -> Array:
        """Take (points, 2) x and y from this view to the fundus's pixels."""
        start, stop = np.array([(side.start, side.stop) for side in self.box[::-1]]).T
        return np.asarray((points + 0.5) * (stop - start) / self.shape[::-1] - 0.5 + start)

    def from_picture(self, points: Array) -> Array:
        """Take (points, 2) x and y from the fundus's pixels to this view."""
        start, stop = np.array([(side.start, side.stop) for side in self.box[::-1]]).T
        return np.asarray((points + 0.5 - start) * self.shape[::-1] / (stop - start) - 0.5)

    def restore(self, probability: Floats) -> Floats:
        """Take a map from this view back to the fundus's size: 0 to 1, and 0 outside the FOV."""
        restored = np.zeros(self.fundus.fov.shape, np.float32)
        part, inside = restored[self.box], self.fundus.fov[self.box]
        resize(probability.astype(np.float32, copy=False), part.shape, out=part)
        for top in range(0, len(part), ROWS_AT_ONCE):
            rows = part[top : top + ROWS_AT_ONCE]
            np.clip(rows, 0, 1, out=rows)
            np.copyto(rows, 0, where=~inside[top : top + ROWS_AT_ONCE])
        return restored

    @property
    def _source(self) -> Pixels:
        return self.fundus.halved(self.halvings)

    def _halved(self, image: Array) -> Array:
        for _ in range(self.halvings):
            image = halve(image)
        return image

    def _from_bytes(self, levels: Array) -> Floats:
        plane = resize_floats(levels, self.shape, self.halvings)
        plane *= np.float32(1 / 255)
        return plane


def _checked_fov(fov: Array, pixels: Pixels) -> Mask:
    region = np.ascontiguousarray(as_mask(fov))
    if region.shape != pixels.shape[:2]:
        raise InputError(f"the FOV mask is {_size(region)}, but the picture is {_size(pixels)}")
    if not region.any():
        raise InputError("the FOV mask is empty")
    return region


def _size(image: Array) -> str:
    return f"{image.shape[1]}x{image.shape[0]} pixels"
