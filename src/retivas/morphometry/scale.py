"""From pixels to microns and disc diameters."""

from dataclasses import dataclass
from typing import Literal

from retivas.anatomy.record import Anatomy
from retivas.errors import UsageError, unknown
from retivas.imaging.fundus import Fundus

type Assumption = Literal["disc-fovea", "disc"]

PIXEL_SIZES_UM = (0.5, 100.0)
FIELD_SIZES_MM = (1.0, 80.0)
"""The retina is about 40 mm from edge to edge, and the widest cameras stretch its periphery."""
DISC_SIZES_UM = (700, 4000)
"""A premature infant's disc is about 1 mm across, and an adult's macrodisc under 3.2 mm."""
ASSUMPTIONS = {"disc-fovea": 4760.0, "disc": 1800.0}
"""Microns: the mean distance from the disc's centre to the fovea in 2,836 adults, and that over
its mean ratio of 2.65 to the disc's diameter. Jonas et al. 2015, doi:10.1371/journal.pone.0138701.
"""
NO_PIXEL_SIZE = "the pixel size is not known"


@dataclass(frozen=True)
class PixelSize:
    """The side of a pixel on the retina, or the reason why it is not known."""

    microns: float | None = None
    source: str | None = None
    note: str = ""


def check_pixel_size(microns: float, fov_diameter: float | None = None) -> float:
    """Return a pixel size, or raise a `UsageError` if no picture of a retina can have it."""
    low, high = PIXEL_SIZES_UM
    if not low <= microns <= high:
        raise UsageError(
            f"a pixel size of {microns:g} microns is not plausible: "
            f"it must be from {low:g} to {high:g} (is it in millimetres?)"
        )
    if fov_diameter and not FIELD_SIZES_MM[0] <= microns * fov_diameter / 1000 <= FIELD_SIZES_MM[1]:
        raise UsageError(
            f"a pixel size of {microns:g} microns is not plausible: "
            f"the field of view would be {microns * fov_diameter / 1000:.3g} mm across"
        )
    return float(microns)


def pixel_size(
    given: float | None, assume: str | None, fundus: Fundus | None, anatomy: Anatomy
) -> PixelSize:
    """The user's pixel size, else the file's, else one from an assumed distance."""
    if assume is not None and assume not in ASSUMPTIONS:
        raise UsageError(unknown("distance to assume", assume, list(ASSUMPTIONS)))
    size, disc = PixelSize(note=NO_PIXEL_SIZE), anatomy.ellipse
    if given is not None:
        size = PixelSize(check_pixel_size(given, fundus.diameter if fundus else None), "given")
    elif fundus and fundus.pixel_size_um is not None:
        try:
            size = PixelSize(check_pixel_size(fundus.pixel_size_um, fundus.diameter), "dicom")
        except UsageError as error:
            size = PixelSize(note=f"the file's pixel size is ignored: {error}")
    if fundus and disc and size.microns:
        across = 2 * disc.radius * size.microns
        if not DISC_SIZES_UM[0] <= across <= DISC_SIZES_UM[1]:
            why = f"the disc would be {across / 1000:.2g} mm across"
            size = PixelSize(note=f"the pixel size of {size.microns:g} microns is ignored: {why}")
    if size.microns or not assume:
        return size
    pixels = disc_to_fovea(anatomy) if assume == "disc-fovea" else disc and 2 * disc.radius
    if not pixels:
        return PixelSize(note=f"there is no {'fovea' if disc else 'disc'} to assume a scale from")
    return PixelSize(ASSUMPTIONS[assume] / pixels, f"assumed {assume}")


def disc_to_fovea(anatomy: Anatomy) -> float | None:
    """In pixels."""
    disc, fovea = anatomy.ellipse, anatomy.fovea
    return abs(complex(*fovea) - complex(disc.x, disc.y)) if disc and fovea else None
