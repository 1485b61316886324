"""What an eye is made from: a photograph, a segmentation, labels, or a photograph with labels."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from retivas.anatomy.record import Anatomy
from retivas.arrays import Array, Mask
from retivas.errors import InputError, naming
from retivas.imaging.ellipse import Ellipse
from retivas.imaging.fundus import Fundus
from retivas.imaging.pixels import as_mask, is_mask
from retivas.io.anatomy_picture import Labels, read_labels
from retivas.io.cases import Source
from retivas.io.masks import read_mask
from retivas.models.api import Image, load_fundus
from retivas.models.base import Segmentation

type Subject = Image | Segmentation


@dataclass(frozen=True, eq=False)
class Pictures:
    """There is a photograph, or there are labels, or both. All masks are of one size."""

    fundus: Fundus | None
    labels: Labels | None
    fov: Mask | None
    """The field of view, if the user gave one."""
    disc: Mask | None

    @property
    def picture(self) -> Array:
        """The photograph or, without one, the labelled vessels."""
        if self.fundus:
            return self.fundus.pixels
        assert self.labels is not None
        return self.labels.vessels

    @property
    def shape(self) -> tuple[int, ...]:
        return self.picture.shape[:2]

    def fitting(self, mask: Mask, name: str) -> Mask:
        """The mask, or an `InputError` if it is not the picture's size."""
        if mask.shape != self.shape:
            sizes = [f"{shape[1]}x{shape[0]} pixels" for shape in (mask.shape, self.shape)]
            raise InputError(f"the {name} mask is {sizes[0]}, but the picture is {sizes[1]}")
        return mask

    def labelled(self, anatomy: Anatomy) -> Anatomy:
        """An anatomy with whatever the labels say in place of its own."""
        labels = self.labels
        arteries, veins = (labels.arteries, labels.veins) if labels else (None, None)
        if arteries is not None and veins is not None and (arteries.any() or veins.any()):
            anatomy = replace(
                anatomy, arteries=arteries, veins=veins, confidence=None, type_note=""
            )
        if self.disc is not None:
            disc = Ellipse.of_mask(self.disc)
            anatomy = replace(
                anatomy, ellipse=disc, disc_note="" if disc else "the disc mask is empty"
            )
        return anatomy


def read_inputs(
    subject: Subject | None,
    *,
    fov: Source | None,
    modality: str | None,
    labels: Source | None,
    disc: Source | None,
) -> Pictures:
    """Open the files. A picture that is plainly a mask counts as labels, not as a photograph."""
    region, outline = (None if part is None else _mask(part) for part in (fov, disc))
    drawn = None if labels is None else read_labels(labels)
    fundus = None
    if isinstance(subject, Segmentation):
        fundus = subject.fundus
    elif isinstance(subject, np.ndarray) and _is_mask_array(subject):
        if subject.ndim != 2 and subject.dtype == np.bool_:
            raise InputError(f"a mask must be 2-D, not {subject.shape}: is this a photograph?")
        drawn = read_labels(subject)
    elif subject is not None:
        fundus = load_fundus(subject, fov=region, modality=modality)
        if not isinstance(subject, Fundus) and drawn is None and is_mask(fundus.pixels):
            fundus, drawn = None, read_labels(subject)
    inputs = Pictures(fundus, drawn, region, drawn.disc if drawn and outline is None else outline)
    masks = {"FOV": region, "disc": outline, "vessel": drawn.vessels if drawn else None}
    with named(labels if subject is None else subject):
        for name, mask in masks.items():
            if mask is not None:
                inputs.fitting(mask, name)
        if region is not None and not region.any():
            raise InputError("the FOV mask is empty")
    return inputs


def named(source: object) -> AbstractContextManager[None]:
    """Errors raised inside name the source, if it is a file."""
    return naming(os.fspath(source)) if isinstance(source, str | os.PathLike) else nullcontext()


def _mask(source: Source) -> Mask:
    return read_mask(source) if isinstance(source, str | os.PathLike) else as_mask(source)


def _is_mask_array(array: Array) -> bool:
    """An array of zeros is a mask with no vessels, though a black file is a failed photograph."""
    return array.dtype == np.bool_ or is_mask(array) or (array.ndim == 2 and not array.any())
