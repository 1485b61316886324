"""The landmarks of an eye, and the regions that are laid out from them."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry.points import as_xy

DISCS_ACROSS_A_FIELD = 7
"""Of a usual photograph. This sets the scale where there is no disc."""
_TINY = 1e-30


@dataclass(frozen=True)
class LandmarkFrame:
    """Points are x + iy, in the picture's pixels. What is not known is None, and has a note."""

    disc: complex | None
    unit: float
    """The disc's diameter, or what stands in for it. It sets every smoothing and box size."""
    fovea: complex | None
    temporal: complex | None
    """The direction from the disc to the fovea or, with only the side known, the horizontal."""
    pixels_per_mm: float | None
    disc_note: str
    fovea_note: str

    @property
    def side_note(self) -> str:
        return self.disc_note or ("" if self.temporal else "it is not known which eye this is")

    def disc_radii(self, points: Array) -> Array:
        """How far some points are from the disc's centre."""
        return np.asarray(np.abs(points - self.disc) * (2 / self.unit))

    def bearings(self, points: Array) -> Array:
        """Degrees about the disc: 0 is temporal, 90 superior, -90 inferior, and 180 nasal."""
        way = self.temporal or 1 + 0j
        return np.asarray(
            np.angle((points - self.disc) * way.conjugate(), deg=True) * self._upwards
        )

    def turns(self, points: Array) -> Array:
        """Numbers in the order of the `bearings`, which are quicker to find: 1 is 90 degrees."""
        offsets = (points - self.disc) * (self.temporal or 1 + 0j).conjugate()
        across = np.abs(offsets.imag)
        cosines = (offsets.real + _TINY) / (np.abs(offsets.real) + across + _TINY)
        return np.asarray(np.copysign(1 - cosines, offsets.imag) * self._upwards)

    def direction(self, bearings: Array) -> Array:
        """The inverse of `bearings`."""
        return np.asarray((self.temporal or 1) * np.exp(1j * np.radians(bearings) * self._upwards))

    @property
    def _upwards(self) -> int:
        return -1 if (self.temporal or 1).real > 0 else 1


@dataclass(frozen=True)
class Region:
    """A ring, or a sector of one, about the disc or the fovea.

    Examples:
        >>> near = Region("near", "Within a radius of the margin.", "disc", radii=(1, 2))
        >>> measures.of(near, "artery")["width_px"]
    """

    name: str
    meaning: str = ""
    about: Literal["disc", "fovea"] | None = None
    """With neither, it is all the retina in view."""
    radii: tuple[float, float] = (0, math.inf)
    """From and to: in disc radii about the disc, and in millimetres about the fovea."""
    bearings: tuple[float, float] | None = None
    """From and to, in degrees about the disc: 0 is temporal, 90 superior and -90 inferior."""

    @property
    def called(self) -> str:
        """Its name in a sentence."""
        is_zone = self.name.startswith("zone_")
        return f"zone {self.name[5:].upper()}" if is_zone else f"the {self.name} region"

    def obstacle(self, landmarks: LandmarkFrame) -> str:
        """Why it cannot be placed, or nothing if it can."""
        if self.about == "fovea" and not landmarks.pixels_per_mm:
            return landmarks.fovea_note or landmarks.disc_note
        if self.bearings and self.bearings not in ((0, 180), (-180, 0)):
            return landmarks.side_note
        return {"disc": landmarks.disc_note, "fovea": landmarks.fovea_note, None: ""}[self.about]

    def contains(self, distances: Array, turns: Array) -> Mask:
        """From points' distances to its centre, in the units of `radii`, and their `turns`."""
        inside = (distances >= self.radii[0]) & (distances < self.radii[1])
        if self.bearings:
            start, stop = map(_turn, self.bearings)
            inside &= (turns > start) & (turns <= stop)
        return np.asarray(inside)

    def area(self, landmarks: LandmarkFrame) -> float:
        """In square pixels. It is infinite if the region has no outer edge."""
        share = (self.bearings[1] - self.bearings[0]) / 360 if self.bearings else 1
        ring = math.pi * (self.radii[1] ** 2 - self.radii[0] ** 2)
        return share * ring * self.frame(landmarks)[1] ** 2

    def frame(self, landmarks: LandmarkFrame) -> tuple[complex, float]:
        """Its centre, and the pixels in a unit of `radii`."""
        if self.about == "fovea":
            return landmarks.fovea or 0j, landmarks.pixels_per_mm or 1
        return landmarks.disc or 0j, landmarks.unit / 2

    def outline(self, landmarks: LandmarkFrame, farthest: float) -> list[Array]:
        """(n, 2) lines along its edges. Those that have no end are `farthest` pixels long."""
        centre, scale = self.frame(landmarks)
        start, stop = self.bearings or (-180, 180)
        ways = landmarks.direction(np.linspace(start, stop, 121))
        radii = np.minimum(np.array(self.radii) * scale, farthest)
        lines = [radius * ways for radius in radii if 0 < radius < farthest]
        if self.bearings:
            lines += [radii * way for way in ways[[0, -1]]]
        return [as_xy(centre + line) for line in lines]


def _turn(bearing: float) -> float:
    """What `LandmarkFrame.turns` gives for a bearing."""
    if bearing % 90 == 0 or abs(bearing) > 180:
        return bearing / 90
    x, y = math.cos(math.radians(bearing)), math.sin(math.radians(bearing))
    return math.copysign(1 - x / (abs(x) + abs(y)), y)


def membership(regions: list[Region], landmarks: LandmarkFrame, points: Array) -> Mask:
    """(regions, points): which points are in each region. One that cannot be placed has none."""
    inside = np.zeros((len(regions), len(points)), bool)
    has_sectors = landmarks.disc is not None and any(region.bearings for region in regions)
    turns = landmarks.turns(points) if has_sectors else points
    distances: dict[str | None, Array] = {None: np.zeros(len(points), np.float32)}
    for row, region in zip(inside, regions, strict=True):
        if not region.obstacle(landmarks):
            if region.about not in distances:
                centre, scale = region.frame(landmarks)
                distances[region.about] = np.abs(points - centre) / scale
            row[:] = region.contains(distances[region.about], turns)
    return inside


RETINA = Region("retina", "All the retina that can be read.")
ZONE_B = Region("zone_b", "From 2 to 3 disc radii from the disc's centre.", "disc", (2, 3))
ZONE_C = Region("zone_c", "From 2 to 5 disc radii.", "disc", (2, 5))
_AXIS = "the line through the disc and the fovea, or the horizontal if there is no fovea"
_QUADRANTS = {
    "superotemporal": (0, 90),
    "superonasal": (90, 180),
    "inferotemporal": (-90, 0),
    "inferonasal": (-180, -90),
}
REGIONS = {
    region.name: region
    for region in (
        RETINA,
        ZONE_B,
        ZONE_C,
        Region("superior", f"All that is above {_AXIS}.", "disc", bearings=(0, 180)),
        Region("inferior", "All that is below that line.", "disc", bearings=(-180, 0)),
        *(
            Region(name, "That quarter of zone C.", "disc", ZONE_C.radii, bearings)
            for name, bearings in _QUADRANTS.items()
        ),
        Region("macula", "Within 3 mm of the fovea: the whole ETDRS grid.", "fovea", (0, 3)),
        Region("etdrs_centre", "Within 0.5 mm of the fovea.", "fovea", (0, 0.5)),
        Region("etdrs_inner", "From 0.5 to 1.5 mm.", "fovea", (0.5, 1.5)),
        Region("etdrs_outer", "From 1.5 to 3 mm.", "fovea", (1.5, 3)),
    )
}
"""The regions of `regions.csv`, by name."""
