"""The things that a person can do to correct an eye. Each is small, checked and plain JSON."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from retivas.anatomy.record import Anatomy, Side
from retivas.arrays import Mask
from retivas.eye.packing import pack
from retivas.imaging.ellipse import Ellipse
from retivas.settings import Settings

_FARTHEST = 1e6
_DISC_RADII = (2, 5000)
Coordinate = Annotated[float, Field(ge=-_FARTHEST, le=_FARTHEST)]
type Point = tuple[Coordinate, Coordinate]
"""x and y, with the centres of pixels at whole numbers."""


class Stroke(Settings):
    """The path of a round brush. The top-left pixel spans (0, 0) to (1, 1), as on a canvas."""

    kind: Literal["vessel", "background"] = Field(description="What lies under the stroke")
    radius: float = Field(gt=0, le=2000, description="Of the brush, in the picture's pixels")
    points: tuple[tuple[Coordinate, Coordinate], ...] = Field(
        min_length=1, max_length=20_000, description="x and y, in the picture's pixels"
    )


class Mark(Settings):
    """A stroke that teaches the model, paints the mask, or gives the vessels under it a type."""

    action: Literal["teach", "paint", "artery", "vein"]
    stroke: Stroke
    under_paint: bool = False
    """Whether earlier painting still covers this teaching stroke, as in strokes of format 1."""


class NewMask(Settings):
    """A whole mask of the vessels. It replaces the model's, and every earlier stroke."""

    action: Literal["mask"] = "mask"
    vessels: str

    @classmethod
    def of(cls, vessels: Mask) -> Self:
        return cls(vessels=pack(vessels))


class NewTypes(Settings):
    """The types of some pixels, such as those of one vessel."""

    action: Literal["types"] = "types"
    where: str
    arteries: str
    veins: str

    @classmethod
    def of(cls, where: Mask, arteries: Mask, veins: Mask) -> Self:
        return cls(where=pack(where), arteries=pack(arteries & where), veins=pack(veins & where))

    @classmethod
    def between(cls, before: Anatomy, after: Anatomy) -> Self:
        """The step that changes the pixels in which two anatomies differ."""
        changed = (before.arteries != after.arteries) | (before.veins != after.veins)
        return cls.of(changed, after.arteries, after.veins)


class SetDisc(Settings):
    """The outline of the optic disc, or None if it is not in view."""

    action: Literal["disc"] = "disc"
    ellipse: Ellipse | None

    @field_validator("ellipse")
    @classmethod
    def _is_possible(cls, disc: Ellipse | None) -> Ellipse | None:
        least, most = _DISC_RADII
        if disc and not all(least <= radius <= most for radius in (disc.radius_x, disc.radius_y)):
            raise ValueError(f"a disc's radii must be from {least} to {most} pixels")
        if disc and not all(abs(value) <= _FARTHEST for value in (disc.x, disc.y, disc.angle)):
            raise ValueError("the disc is far outside any picture")
        return disc


class SetFovea(Settings):
    """The centre of the fovea, or None if it is not in view."""

    action: Literal["fovea"] = "fovea"
    point: Point | None


class SetSide(Settings):
    """Which eye it is."""

    action: Literal["side"] = "side"
    laterality: Side


class SetPixelSize(Settings):
    """The side of a pixel on the retina."""

    action: Literal["pixel_size"] = "pixel_size"
    microns: float = Field(gt=0)


class LeaveOut(Settings):
    """Keeps the vessel at a point out of the calibres."""

    action: Literal["leave_out"] = "leave_out"
    point: Point


class Forget(Settings):
    """Earlier steps, by their numbers from 0, that stop counting."""

    action: Literal["forget"] = "forget"
    steps: tuple[int, ...]


type Edit = Mark | NewMask | NewTypes | SetDisc | SetFovea | SetSide | SetPixelSize | LeaveOut
type Step = Annotated[Edit | Forget, Field(discriminator="action")]

CHANGES = {
    **dict.fromkeys(("teach", "paint", "mask"), "mask"),
    **dict.fromkeys(("artery", "vein", "types"), "types"),
    **{action: action for action in ("disc", "fovea", "side", "pixel_size", "leave_out")},
}
"""The word in the `corrected` column for each action."""
