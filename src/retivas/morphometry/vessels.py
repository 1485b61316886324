"""All that is known of one eye's vessels, from which every value is worked out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retivas.anatomy.record import Anatomy
from retivas.arrays import Array, Mask
from retivas.morphometry import tortuosity
from retivas.morphometry.cells import Cells, Sight
from retivas.morphometry.curves import Curves
from retivas.morphometry.regions import LandmarkFrame
from retivas.morphometry.scale import PixelSize
from retivas.morphometry.trees import Trees
from retivas.morphometry.widths import Widths

WINDOWS = (0.1, 0.2, 0.4, 0.8)
"""Over which a region's `winding_rad` is taken, in disc diameters."""
_NEAR = 0.2  # Disc diameters.


@dataclass(frozen=True, eq=False)
class Vessels:
    """In the picture's pixels. A note says why something is not known, or is empty."""

    trees: Trees
    widths: Widths
    cells: Cells
    sight: Sight
    landmarks: LandmarkFrame
    anatomy: Anatomy
    pixel_size: PixelSize
    prune_px: float | None
    fov_source: str
    is_drawing: bool
    """Whether there is a mask and no photograph."""
    type_note: str
    untraced: str
    """Why the mask has no centrelines, if it is not a mask of vessels."""

    @property
    def curves(self) -> Curves:
        return self.trees.tracing.curves

    @cached_property
    def indices(self) -> dict[str, Array]:
        """The tortuosity of each segment."""
        return tortuosity.indices(self.curves, self.turns)

    @cached_property
    def turns(self) -> Array:
        return tortuosity.turning(self.curves)

    @cached_property
    def whole_arc_chord(self) -> Array:
        return tortuosity.arc_chord(self.trees.whole)

    @cached_property
    def whole_indices(self) -> dict[str, Array]:
        """The tortuosity of each whole vessel."""
        winding = tortuosity.winding(self.trees.whole)
        return {"arc_chord": self.whole_arc_chord, "winding_rad": winding}

    @cached_property
    def departures(self) -> list[tuple[Array, Mask]]:
        """`tortuosity.departures` along the whole vessels, for each of the `WINDOWS`."""
        return [tortuosity.departures(self.trees.whole, w * self.landmarks.unit) for w in WINDOWS]

    @cached_property
    def mean_widths(self) -> Array:
        """Of each segment."""
        return self.curves.mean(self.widths.at_points, self.curves.shares + 1e-9)

    def segment_at(self, point: complex) -> int | None:
        """The segment whose edge is nearest to a point, if any is near."""
        beyond = np.abs(self.curves.points - point) - self.widths.at_points / 2
        if not len(beyond) or beyond.min() > _NEAR * self.landmarks.unit:
            return None
        return int(self.curves.owner[beyond.argmin()])

    def pixels_in(self, unit: str) -> tuple[float, str]:
        """How many pixels make a "px", an "um" or a "dd", or NaN and the reason."""
        if unit == "um":
            return 1 / (self.pixel_size.microns or np.nan), self.pixel_size.note
        if unit == "dd":
            note = self.landmarks.disc_note
            return np.nan if note else self.landmarks.unit, note
        return 1.0, ""
