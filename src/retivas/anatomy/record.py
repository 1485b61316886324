"""What is known of one eye's anatomy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from retivas.arrays import Array, Mask, Pixels
from retivas.imaging.ellipse import Ellipse
from retivas.imaging.pixels import as_mask

type Side = Literal["left", "right"]
CERTAIN = np.uint8(255)
"""The confidence of a type that a person gave. Measuring never overrules it."""


@dataclass(frozen=True, eq=False, init=False)
class Anatomy:
    """The optic disc, the fovea, and which vessels are arteries and which veins.

    Masks are bool, of the picture's height and width. What was not found is all False, or None,
    and its note says why.

    Args:
        disc: A mask of the disc, to which `ellipse` is then fitted.

    Examples:
        >>> anatomy = retivas.Anatomy(disc=disc, arteries=arteries, veins=veins)
        >>> retivas.measure(arteries | veins, anatomy=anatomy).summary["avr"]
    """

    ellipse: Ellipse | None
    """The outline of the optic disc, which may reach past the frame."""
    arteries: Mask
    veins: Mask
    """Where an artery and a vein cross, both masks are True."""
    confidence: Pixels | None
    """How sure the type of each vessel pixel is, from 0 to 255. None if a person gave them all."""
    fovea: tuple[float, float] | None
    """Its x and y."""
    laterality: Side | None
    disc_note: str
    type_note: str
    """Why the vessels have no types or, if a few have, why the rest have none."""
    fovea_note: str

    def __init__(
        self,
        disc: Array | None = None,
        arteries: Array | None = None,
        veins: Array | None = None,
        disc_note: str = "",
        type_note: str = "",
        *,
        ellipse: Ellipse | None = None,
        confidence: Pixels | None = None,
        fovea: tuple[float, float] | None = None,
        fovea_note: str = "",
        laterality: Side | None = None,
    ) -> None:
        if arteries is None or veins is None:
            raise TypeError("an Anatomy needs masks of the arteries and the veins, even if empty")
        if disc is not None:
            vars(self)["disc"] = _bool(disc)
            ellipse = Ellipse.of_mask(self.disc)
        vars(self).update(
            ellipse=ellipse,
            arteries=_bool(arteries),
            veins=_bool(veins),
            confidence=confidence,
            fovea=fovea,
            laterality=laterality,
            disc_note=disc_note,
            type_note=type_note,
            fovea_note=fovea_note,
        )

    @cached_property
    def disc(self) -> Mask:
        """The pixels of the optic disc."""
        shape = self.arteries.shape
        return self.ellipse.mask(shape) if self.ellipse else np.zeros(shape, bool)


def _bool(mask: Array) -> Mask:
    is_ready = isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.ndim == 2
    return np.ascontiguousarray(mask if is_ready else as_mask(mask))
