"""What is measured in every region: each biomarker computes, describes, cites and draws itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from retivas.arrays import Array
from retivas.morphometry.methods import GRISAN
from retivas.morphometry.points import as_xy

if TYPE_CHECKING:  # Listing the columns must not load the compiler.
    from retivas.morphometry.selection import Selection

FAMILIES = (
    *("calibre", "width", "density", "counts", "angles", "tortuosity", "curvature", "fractal"),
    *("types", "microns"),
)
"""Values that are withheld together. The last two cut across the others."""
UNITS = {"px": "pixels", "um": "microns", "dd": "disc diameters"}


@dataclass(frozen=True)
class Biomarker:
    name: str
    family: str
    meaning: str
    compute: Callable[[Selection], Array]
    """Gives (regions, 3) values in pixels, and NaN where there are none."""
    power: int = 0
    """Of length, in its unit: 1 for a length, and -1 for something per length."""
    unit: str = ""
    """If it is no power of length."""
    lacking: str = "no segments"
    """What a region has when there is no value."""
    nodes: str = ""
    """The kind of node that it is taken from, if not from the centrelines."""
    of_area: bool = False
    """Whether a mask that cannot be traced has it too."""
    reference: str = ""

    def columns(self) -> dict[str, str]:
        """The names of its columns, each with its unit of length, or with nothing."""
        return unit_columns(self.name, self.power)

    def values(self, selection: Selection) -> Array:
        """What `compute` gives, which is worked out once for a selection."""
        if self.name not in selection.computed:
            selection.computed[self.name] = self.compute(selection)
        return selection.computed[self.name]

    def marks(self, selection: Selection, group: int) -> list[Array]:
        """What it is taken from in a selection's first region: (n, 2) lines, or (1, 2) points."""
        curves, nodes = selection.vessels.curves, selection.vessels.trees.tracing.nodes
        if self.nodes:
            return list(as_xy(nodes[selection.nodes(self.nodes)[0, group]])[:, None])
        at = np.flatnonzero(selection.at_points[0] & selection.of_segments[group, curves.owner])
        breaks = np.flatnonzero(np.diff(at + curves.owner[at]) > 1) + 1
        return [line for line in np.split(as_xy(curves.points[at]), breaks) if len(line) > 1]


def unit_columns(name: str, power: int) -> dict[str, str]:
    """The columns of a quantity that is some power of length, each with its unit of length."""
    endings = {1: "_{}", -1: "_per_{}", -2: "_per_{}2"}
    return {name + endings[power].format(unit): unit for unit in UNITS} if power else {name: ""}


def _count(name: str, kind: str, meaning: str) -> Biomarker:
    return Biomarker(name, "counts", meaning, lambda s: s.nodes(kind).sum(axis=2), nodes=kind)


def _dimension(name: str, order: int, meaning: str) -> Biomarker:
    def compute(selection: Selection) -> Array:
        return selection.dimensions[..., order]

    lacking = "too few vessels for a dimension"
    return Biomarker(name, "fractal", meaning, compute, lacking=lacking, of_area=True)


def _per_length(selection: Selection, values: Array) -> Array:
    return selection.mean(values / np.maximum(selection.vessels.curves.shares, 1e-9))


def _winding(selection: Selection) -> Array:
    widths = selection.vessels.widths.at_points
    means = [selection.mean(turns, fits * widths) for turns, fits in selection.vessels.departures]
    return np.asarray(np.prod(means, axis=0) ** (1 / len(means)))


def _inflections(selection: Selection) -> Array:
    counts, lengths = selection.vessels.indices["inflections"], selection.vessels.curves.lengths
    return selection.segment_mean(counts / np.maximum(lengths, 1e-9))


def _whole_arc_chord(selection: Selection) -> Array:
    vessels = selection.vessels
    values = vessels.whole_arc_chord[vessels.trees.vessel]
    return selection.segment_mean(values, capped=True)


_NO_CHORD = "no segments but closed loops"
BIOMARKERS = (
    Biomarker(
        "density",
        "density",
        "The share of the readable retina that is vessel. In a photograph it is length times "
        "width, outside the disc, and a vessel under 0.035 disc diameters wide counts by the cube "
        "of its width over that. In a bare mask it is the share of the pixels.",
        lambda s: s.density(),
        lacking="no area",
        of_area=True,
    ),
    Biomarker(
        "sparsity",
        "counts",
        "The mean distance from the readable retina to the nearest vessel.",
        lambda s: s.sparsity(),
        power=1,
        lacking="no vessels",
        of_area=True,
    ),
    Biomarker("length", "counts", "Of all centrelines.", lambda s: s.whole_lengths, power=1),
    Biomarker(
        "width",
        "width",
        "The mean along all centrelines.",
        lambda s: s.mean(s.vessels.widths.at_points),
        power=1,
    ),
    Biomarker(
        "segments",
        "counts",
        "How many segments lie there, wholly or in part.",
        lambda s: np.count_nonzero(s.lengths, axis=2),
    ),
    _count("ends", "end", "How many free ends."),
    _count("branchings", "branching", "How many branchings."),
    _count(
        "crossings",
        "crossing",
        "How many crossings. One counts for a type if any of its vessels has that type.",
    ),
    Biomarker(
        "branching_angle_deg",
        "angles",
        "The mean angle of the branchings.",
        lambda s: s.branching_mean(s.vessels.trees.forks["angle_deg"]),
        unit="degrees",
        lacking="no branchings",
        nodes="branching",
    ),
    Biomarker(
        "arc_chord",
        "tortuosity",
        "The mean of the segments' values, weighted by length. The highest 5% of the length is "
        "lowered to the value below it, since one hairpin could swamp the rest.",
        lambda s: s.segment_mean(s.vessels.indices["arc_chord"], capped=True),
        lacking=_NO_CHORD,
    ),
    Biomarker(
        "vessel_arc_chord",
        "tortuosity",
        "The same for whole vessels.",
        _whole_arc_chord,
        lacking=_NO_CHORD,
    ),
    Biomarker(
        "winding_rad",
        "tortuosity",
        "How far the turning of whole vessels departs from that of even arcs, as for a segment, "
        "but in windows of 0.1, 0.2, 0.4 and 0.8 disc diameters, and weighted by width.",
        _winding,
        unit="radians",
        lacking="no long vessels",
    ),
    Biomarker(
        "curvature",
        "curvature",
        "Total curvature over length.",
        lambda s: _per_length(s, np.abs(s.vessels.turns)),
        power=-1,
    ),
    Biomarker(
        "squared_curvature",
        "curvature",
        "Squared curvature over length.",
        lambda s: s.mean((s.vessels.turns / np.maximum(s.vessels.curves.shares, 1e-9)) ** 2),
        power=-2,
    ),
    Biomarker("inflections", "curvature", "Inflections over length.", _inflections, power=-1),
    Biomarker(
        "tortuosity_density",
        "curvature",
        "The mean of the segments' values, weighted by length.",
        lambda s: s.segment_mean(s.vessels.indices["tortuosity_density_per_px"]),
        power=-1,
        reference=GRISAN,
    ),
    _dimension(
        "fractal_dimension", 0, "The capacity dimension, over boxes of 0.09 to 0.66 disc diameters."
    ),
    _dimension("multifractal_d0", 0, "The same number, under its name in the spectrum."),
    _dimension("multifractal_d1", 1, "The information dimension. It is never above D0."),
    _dimension("multifractal_d2", 2, "The correlation dimension. It is never above D1."),
)
