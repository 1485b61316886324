"""`mosaic`: one picture from several fields of one eye."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from retivas.arrays import Array
from retivas.errors import InputError, RegistrationError, UsageError
from retivas.imaging.fundus import Fundus
from retivas.morphometry.points import as_xy
from retivas.progress import Progress, silent, track
from retivas.registration.adjusting import adjust
from retivas.registration.aligning import Photograph, Sketch, best_fit, is_accurate, refusal
from retivas.registration.blending import Layer, blend
from retivas.registration.centrelines import as_complex
from retivas.registration.refining import Alignment
from retivas.registration.transform import Transform

MOST_FIELDS = 9
LONGEST_SIDE = 6000
"""A mosaic has the scale of its middle field, unless that would make it longer than this."""
_MARGIN = 0.03
"""Of a field's diameter, left black on every side."""

type Fits = dict[tuple[int, int], Alignment]


@dataclass(frozen=True, eq=False)
class Placement:
    """Where one field lies in a mosaic."""

    fundus: Fundus = field(repr=False)
    transform: Transform = field(repr=False)
    error_px: float
    """A cautious estimate of its mean error against its worst neighbour, in the mosaic's pixels."""

    def to_mosaic(self, points: ArrayLike) -> Array:
        """Take (n, 2) x and y from the field to the mosaic."""
        return as_xy(self.transform(as_complex(self.fundus.points_to_square(points))))

    def to_field(self, points: ArrayLike) -> Array:
        """Take (n, 2) x and y from the mosaic to the field."""
        places = self.transform.inverse(as_complex(np.asarray(points)))
        return self.fundus.points_from_square(as_xy(places))


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Several fields as one picture. Fields are numbered from 0, in the order given."""

    fundus: Fundus
    """Its `pixels` and `fov`. `analyse` takes it, and measures it at the scale of one field."""
    placed: dict[int, Placement]
    left_out: dict[int, str]
    """Why each other field is not in it. The reason starts with the field's name."""


def mosaic(fields: Sequence[Photograph], *, progress: Progress = silent) -> Mosaic:
    """Join two to nine overlapping fields of one eye, given in any order.

    Args:
        fields: Paths, RGB or grey arrays, or `Eye`s.
        progress: Told of each step; see `progress_bars`.

    Returns:
        The `Mosaic` of the largest group of fields that fit together. It names any others.

    Raises:
        RegistrationError: No two of the fields fit.
        UsageError: There are fewer than two, or more than nine.

    Examples:
        >>> joined = retivas.mosaic(["disc.jpg", "macula.jpg", "temporal.jpg"])
        >>> joined.fundus.pixels.shape, joined.left_out
    """
    check_count(len(fields))
    traced, left_out, sizes = {}, {}, {}
    for number, photograph in enumerate(track(fields, "Finding vessels", progress)):
        try:
            sketch = Sketch(photograph, f"field {number}")
            sizes[number], traced[number] = len(sketch.coarse.points), sketch
        except InputError as error:
            left_out[number] = str(error)
    # An order that depends on the pictures alone, so that the mosaic does too.
    traced = {number: traced[number] for number in sorted(sizes, key=lambda n: -sizes[n])}
    fits = _link(traced, progress)
    group = _largest_group(list(traced), fits)
    left_out |= {n: _misfit(traced[n], traced[group[0]]) for n in traced if n not in group}
    if len(group) < 2:
        raise RegistrationError(f"no two fields fit together. {'; '.join(left_out.values())}")
    inner = {(group.index(a), group.index(b)): fit for (a, b), fit in fits.items() if a in group}
    fundus, placements = _assemble([traced[number] for number in group], inner)
    placed = dict(zip(group, placements, strict=True))
    return Mosaic(fundus, dict(sorted(placed.items())), dict(sorted(left_out.items())))


def check_count(count: int) -> None:
    """Raise a `UsageError` unless a mosaic takes so many fields."""
    if not 2 <= count <= MOST_FIELDS:
        raise UsageError(f"a mosaic takes 2 to {MOST_FIELDS} fields, not {count}")


def _link(traced: dict[int, Sketch], progress: Progress) -> Fits:
    """Fit every pair quickly, and then try harder for the fields that are not yet joined."""
    pairs = [(a, b) for a, b in combinations(traced, 2) if _is_alike(traced[a], traced[b])]
    fits: Fits = {}

    def try_pair(a: int, b: int, *, persist: bool) -> None:
        if (fit := best_fit(traced[a], traced[b], persist=persist)) and is_accurate(fit):
            fits[a, b] = fit

    for a, b in track(pairs, "Matching fields", progress):
        try_pair(a, b, persist=False)
    for a, b in pairs:
        if not {a, b} <= set(_largest_group(list(traced), fits)) and (a, b) not in fits:
            try_pair(a, b, persist=True)
    return fits


def _is_alike(a: Sketch, b: Sketch) -> bool:
    first, second = a.fundus, b.fundus
    return first.modality is second.modality and first.pixels.ndim == second.pixels.ndim


def _largest_group(numbers: list[int], fits: Fits) -> list[int]:
    """The most fields that are linked to each other, starting with the one that has most links."""
    if not numbers:
        return []
    lengths = np.array(
        [[fits[a, b].length if (a, b) in fits else 0 for b in numbers] for a in numbers]
    )
    _, groups = connected_components(lengths, directed=False)
    members = np.flatnonzero(groups == np.bincount(groups).argmax())
    order = np.argsort(-(lengths + lengths.T).sum(axis=0)[members], kind="stable")
    return [numbers[member] for member in members[order]]


def _misfit(sketch: Sketch, middle: Sketch) -> str:
    if not _is_alike(sketch, middle):
        kinds = sketch.fundus.modality, middle.fundus.modality
        reason = "it is another kind of picture ({}, not {})".format(*kinds)
    else:
        reason = refusal(middle, sketch, best_fit(middle, sketch, persist=False))
    return f"{sketch.name} does not fit with {middle.name} or its neighbours: {reason}"


def _assemble(sketches: list[Sketch], fits: Fits) -> tuple[Fundus, list[Placement]]:
    """The first field is the anchor."""
    lines, middle = [sketch.coarse for sketch in sketches], sketches[0].fundus
    transforms, errors = adjust(lines, fits, anchor=0)
    outlines = [as_xy(t(own.outline)) for t, own in zip(transforms, lines, strict=True)]
    margin = _MARGIN * middle.diameter
    low = np.floor(np.concatenate(outlines).min(axis=0) - margin)
    extent = np.concatenate(outlines).max(axis=0) + margin - low
    zoom = min(1.0, LONGEST_SIDE / float(extent.max()))
    size = (zoom * extent).astype(int)
    placements, layers = [], []
    for sketch, transform, error, outline in zip(
        sketches, transforms, errors, outlines, strict=True
    ):
        placed = Placement(sketch.fundus, transform.moved(-complex(*low), zoom), zoom * error)
        left, top = (zoom * (outline.min(axis=0) - low - margin / 2)).astype(int).tolist()
        right, bottom = (zoom * (outline.max(axis=0) - low + margin / 2)).astype(int).tolist()
        placements.append(placed)
        layers.append(Layer(placed.fundus, placed.to_field, np.s_[top:bottom, left:right]))
    pixels = blend(layers, (size[1], size[0]), zoom * middle.diameter)
    microns = sketches[0].eye.pixel_size_um or middle.pixel_size_um
    fundus = Fundus.of(
        pixels,
        field_diameter=zoom * middle.diameter,
        modality=middle.modality,
        pixel_size_um=microns and microns / zoom,
        laterality=sketches[0].eye.stated_side[0],
    )
    return fundus, placements
