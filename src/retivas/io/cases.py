"""A labelled image: where its parts are, and the parts once read and checked."""

import os
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from retivas.arrays import Array, Mask, Pixels
from retivas.errors import InputError, naming
from retivas.imaging.labels import as_vessels
from retivas.imaging.pixels import as_mask, as_pixels
from retivas.io.anatomy_picture import Labels, read_labels
from retivas.io.images import image_stem, read_picture
from retivas.io.masks import read_mask, read_vessels

type Source = str | os.PathLike[str] | Array
type Output = Literal["vessels", "arteries", "veins", "disc", "fovea", "quality"]
"""What a model may find, and a case may have labels of."""

MOST_LABELLED = 0.5
"""The share of a picture that labels may cover. A field of view covers more."""


@dataclass(frozen=True)
class LoadedCase:
    """Pixels and masks of the same height and width."""

    name: str
    pixels: Pixels
    labels: Mask
    fov: Mask | None
    second_labels: Mask | None


@dataclass(frozen=True)
class LoadedAnatomy:
    """Pixels, and labels of the same height and width. What is not labelled is None."""

    name: str
    pixels: Pixels
    fov: Mask | None
    vessels: Mask | None
    arteries: Mask | None
    veins: Mask | None
    """Both are true at a crossing, and neither on a vessel of unknown type."""
    disc: Mask | None
    """It is empty if no disc is in view."""
    fovea: tuple[float, float] | None


@dataclass(frozen=True)
class Case:
    """An image with its labels. Each picture is a path or an array, and is read when it is needed.

    Args:
        image: The photograph.
        labels: A mask of its vessels. By default they are its arteries and veins.
        fov: A mask of its field of view. By default it is found.
        second_labels: A second observer's mask of its vessels.
        name: By default, the name of the image's file.
        artery_vein: A picture with red arteries, blue veins and green crossings.
        arteries: A mask of the arteries, to go with `veins` in place of `artery_vein`.
        veins: A mask of the veins.
        disc: A mask of the optic disc.
        fovea: Its x and y, in pixels.
        person: Whose eye it is. Cross-validation keeps a person's images together.

    Examples:
        >>> retivas.Case("a.jpg", "a_vessels.png", disc="a_disc.png").labelled
        ('vessels', 'disc')
    """

    image: Source
    labels: Source | None = None
    fov: Source | None = None
    second_labels: Source | None = None
    name: str = ""
    _: KW_ONLY
    artery_vein: Source | None = None
    arteries: Source | None = None
    veins: Source | None = None
    disc: Source | None = None
    fovea: tuple[float, float] | None = None
    person: str = ""

    def __post_init__(self) -> None:
        if not self.name and isinstance(self.image, str | os.PathLike):
            object.__setattr__(self, "name", image_stem(self.image))
        if (self.arteries is None) != (self.veins is None):
            raise InputError(f"{self.name or 'a case'}: label both arteries and veins, or neither")

    @property
    def labelled(self) -> tuple[Output, ...]:
        """What it has labels of."""
        types = self.arteries if self.artery_vein is None else self.artery_vein
        parts: dict[Output, object] = {
            "vessels": types if self.labels is None else self.labels,
            "arteries": types,
            "veins": types,
            "disc": self.disc,
            "fovea": self.fovea,
        }
        return tuple(output for output, part in parts.items() if part is not None)

    @property
    def labels_name(self) -> str:
        """What a message calls the labels: their path, if they have one."""
        sources = (self.labels, self.artery_vein, self.arteries)
        return self._describe(next((s for s in sources if s is not None), None), "labels")

    def load(self, *, allow_blank: bool = False) -> LoadedCase:
        """Read the image with its vessel labels, and check that they belong together.

        Labels without vessels teach nothing, and are refused unless `allow_blank` is set.
        """
        if "vessels" not in self.labelled:
            raise InputError(f"{self._describe(self.image, 'image')}: it has no vessel labels")
        pixels = self._pixels()
        fov = None if self.fov is None else self._fov(self.fov, pixels)
        if self.labels is None:
            labels = self._types(pixels).vessels
        else:
            labels = self._labels(self.labels, "labels", pixels, allow_blank)
        second_labels = None
        if self.second_labels is not None:
            second_labels = self._labels(self.second_labels, "second labels", pixels, allow_blank)
        if not allow_blank and fov is not None and not (labels & fov).any():
            raise InputError(
                f"{self.labels_name}: no vessels are labelled inside the "
                f"field of view ({self._describe(self.fov, 'field of view')})"
            )
        return LoadedCase(self.name, pixels, labels, fov, second_labels)

    def load_anatomy(self) -> LoadedAnatomy:
        """Read the image with whichever labels it has, and check that they belong together."""
        pixels = self._pixels()
        fov = None if self.fov is None else self._fov(self.fov, pixels)
        vessels, disc = (
            None if source is None else self._labels(source, part, pixels, allow_blank=True)
            for part, source in (("labels", self.labels), ("disc", self.disc))
        )
        arteries = veins = None
        if "arteries" in self.labelled:
            drawn, arteries, veins, _ = self._types(pixels)
            vessels = drawn if vessels is None else vessels
        height, width = pixels.shape[:2]
        if self.fovea and not (-1 < self.fovea[0] < width and -1 < self.fovea[1] < height):
            raise InputError(
                f"{self._describe(self.image, 'image')}: its fovea, at {self.fovea}, is outside "
                f"its {width}x{height} pixels. Leave out a fovea that is not in view"
            )
        return LoadedAnatomy(self.name, pixels, fov, vessels, arteries, veins, disc, self.fovea)

    def _types(self, pixels: Pixels) -> Labels:
        if (source := self.artery_vein) is None:
            assert self.arteries is not None
            assert self.veins is not None
            arteries = self._labels(self.arteries, "arteries", pixels, allow_blank=True)
            veins = self._labels(self.veins, "veins", pixels, allow_blank=True)
            return Labels(arteries | veins, arteries, veins)
        name, is_file = self._describe(source, "types"), isinstance(source, str | os.PathLike)
        with nullcontext() if is_file else naming(name):
            drawn = read_labels(source)
        self._of_same_size(drawn.vessels, source, "types", pixels)
        if drawn.arteries is None:
            raise InputError(f"{name}: it has one colour. Arteries must be red, and veins blue")
        return drawn

    def _pixels(self) -> Pixels:
        if isinstance(self.image, str | os.PathLike):
            return read_picture(self.image).pixels
        with naming(self._describe(self.image, "image")):
            return as_pixels(self.image)

    def _fov(self, source: Source, pixels: Pixels) -> Mask:
        fov = self._mask(source, "field of view", pixels)
        if not fov.any():
            raise InputError(f"{self._describe(source, 'mask')}: the field of view is empty")
        return fov

    def _labels(self, source: Source, part: str, pixels: Pixels, allow_blank: bool) -> Mask:
        labels = self._mask(source, part, pixels)
        share = np.count_nonzero(labels) / labels.size
        if share == 0 and not allow_blank:
            raise InputError(f"{self._describe(source, part)}: no vessels are labelled")
        if share > MOST_LABELLED:
            raise InputError(
                f"{self._describe(source, part)}: {share:.0%} of the picture is labelled. Is this "
                "a field-of-view mask, or drawn black on white? Labels must be light on black"
            )
        return labels

    def _mask(self, source: Source, part: str, pixels: Pixels) -> Mask:
        is_region = part in ("field of view", "disc")
        if isinstance(source, str | os.PathLike):
            mask = read_mask(source) if is_region else read_vessels(source)
        else:
            with naming(self._describe(source, part)):
                mask = as_mask(source) if is_region else as_vessels(source)
        return self._of_same_size(mask, source, part, pixels)

    def _of_same_size(self, mask: Mask, source: Source, part: str, pixels: Pixels) -> Mask:
        height, width = pixels.shape[:2]
        if mask.shape != (height, width):
            hint = "; draw on the picture as its EXIF orientation turns it"
            raise InputError(
                f"{self._describe(source, part)}: its size is {mask.shape[1]}x{mask.shape[0]}, "
                f"but that of {self._describe(self.image, 'image')} is {width}x{height}"
                + (hint if mask.shape == (width, height) else "")
            )
        return mask

    def _describe(self, source: Source | None, part: str) -> str:
        if isinstance(source, str | os.PathLike):
            return os.fspath(source)
        return f"the {part} of {self.name or 'the case'}"
