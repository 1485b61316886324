"""What `measure` returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from retivas.anatomy.record import CERTAIN, Anatomy
from retivas.arrays import Array, Mask
from retivas.errors import UsageError, unknown
from retivas.morphometry import ownership, tables
from retivas.morphometry.biomarkers import BIOMARKERS, FAMILIES
from retivas.morphometry.columns import GROUP, REGION_MEASURES, SUMMARY, Column
from retivas.morphometry.equivalents import Calibres
from retivas.morphometry.geojson import feature_collection
from retivas.morphometry.points import as_xy
from retivas.morphometry.records import Missing, Record, Row
from retivas.morphometry.regions import REGIONS, Region
from retivas.morphometry.selection import GROUPS, Selection
from retivas.morphometry.summary import regional
from retivas.morphometry.tracing import Tracing
from retivas.morphometry.trunks import Trunk
from retivas.morphometry.vessels import Vessels


@dataclass(frozen=True, eq=False, repr=False)
class Measures:
    """The measures of one picture. docs/measurements.md defines every column.

    Points are x and y in the picture's pixels, whose centres are at whole numbers. A value that
    cannot be measured is None.

    Examples:
        >>> measures = retivas.measure("eye.jpg")
        >>> measures.summary["avr"], measures.of("macula")["density"]
    """

    mask: Mask
    """The vessels that were measured."""
    _calibres: Calibres
    _regions: Selection
    _row: Row
    _withheld: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def summary(self) -> Record:
        """The picture's row."""
        row = {name: None if name in self.reasons else self._row.get(name) for name in SUMMARY}
        return Record(row, notes=tables.notes_of(self.reasons))

    @cached_property
    def reasons(self) -> dict[str, str]:
        """Why, for each column of the summary that is None."""
        found = ((name, self._why(self._row.get(name), column)) for name, column in SUMMARY.items())
        return {name: reason for name, reason in found if reason}

    @cached_property
    def segments(self) -> list[Record]:
        """A row for each stretch of vessel between two nodes."""
        return tables.segment_table(self._calibres, self._withheld)

    @cached_property
    def vessels(self) -> list[Record]:
        """A row for each whole vessel, from the disc or a branching to its end."""
        return tables.vessel_table(self._calibres, self._withheld)

    @cached_property
    def branchings(self) -> list[Record]:
        """A row for each branching."""
        return tables.branching_table(self._vessels, self._withheld)

    @cached_property
    def regions(self) -> list[Record]:
        """The rows of `regions.csv`: one for each region, group of vessels and measure."""
        has_microns = self._vessels.pixel_size.microns is not None
        names = [name for name in REGION_MEASURES if has_microns or not name.endswith("_um")]
        selection = self._regions
        rows, records = regional(selection, names), []
        columns = {group: [(name, _of_group(name, group)) for name in names] for group in GROUPS}
        for region, share in zip(selection.regions, selection.visible.tolist(), strict=True):
            cells = [("all", "visible", share, "", region.obstacle(self._vessels.landmarks))]
            for group in GROUPS:
                row = rows[region, group]
                cells += [
                    (group, name, row[name], column.unit, self._why(row[name], column))
                    for name, column in columns[group]
                ]
            records += [
                Record(
                    region=region.name,
                    vessels=group,
                    measure=name,
                    value=None if why else value,
                    unit=unit,
                    note=why,
                )
                for group, name, value, unit, why in cells
            ]
        return records

    def of(self, region: Region | str, vessels: str = "all") -> Record:
        """Every biomarker for one region.

        Args:
            region: A `Region` of your own, or a name from `regions.csv`.
            vessels: "all", "artery" or "vein".

        Returns:
            The columns that the summary has for the whole retina, with `notes`.

        Raises:
            UsageError: The region or the vessels are unknown.
        """
        selection = self._selection(region, vessels)
        row = regional(selection)[selection.regions[0], vessels]
        reasons = {name: self._why(row[name], _of_group(name, vessels)) for name in GROUP}
        values = {name: None if reasons[name] else row[name] for name in GROUP}
        return Record(values, notes=tables.notes_of(reasons))

    def marks(
        self, column: str, region: Region | str = "retina", vessels: str = "all"
    ) -> list[Array]:
        """What a column of `of` is taken from, to be drawn: (n, 2) lines, or (1, 2) points."""
        for marker in BIOMARKERS:
            if column in marker.columns():
                return marker.marks(self._selection(region, vessels), GROUPS.index(vessels))
        raise UsageError(unknown("biomarker", column, list(GROUP)))

    def withheld(self, reasons: Mapping[str, str]) -> Self:
        """The same measures with some families of values empty in every table.

        Args:
            reasons: Why, by family: "calibre", "width", "density", "counts", "angles",
                "tortuosity", "curvature", "fractal", "types" or "microns".
        """
        for family in reasons.keys() - set(FAMILIES):
            raise UsageError(unknown("family of values", family, list(FAMILIES)))
        return replace(self, _withheld={**reasons, **self._withheld}) if reasons else self

    @property
    def trunks(self) -> list[Trunk]:
        """The vessels behind CRAE and CRVE, with their measured edges."""
        return self._calibres.trunks

    @cached_property
    def outlines(self) -> dict[str, list[Array]]:
        """The edges of each region that can be placed, as (n, 2) lines."""
        landmarks, farthest = self._vessels.landmarks, float(np.hypot(*self.mask.shape))
        placed = (r for r in REGIONS.values() if r.about and not r.obstacle(landmarks))
        return {region.name: region.outline(landmarks, farthest) for region in placed}

    @property
    def fov(self) -> Mask:
        """The field of view."""
        return self._vessels.sight.fov

    @property
    def tracing(self) -> Tracing:
        """The graph, as arrays."""
        return self._vessels.trees.tracing

    @property
    def widths(self) -> Array:
        """The width at each point of the tracing, in pixels."""
        return self._vessels.widths.at_points

    @property
    def landmarks(self) -> Anatomy:
        """The anatomy as it was given. Unlike `anatomy`, it costs nothing."""
        return self._vessels.anatomy

    @cached_property
    def anatomy(self) -> Anatomy:
        """With one type for all the pixels of a segment."""
        return ownership.as_traced(self.tracing, self.mask, self._vessels.anatomy)

    @cached_property
    def centrelines(self) -> list[Array]:
        """For each segment, (n, 2) x and y, about a pixel apart."""
        curves, _ = self.tracing.curves.resampled() if self.segments else (self.tracing.curves, [])
        return curves.split(as_xy(curves.points))

    @cached_property
    def segment_map(self) -> Array:
        """The number of the segment that each pixel belongs to, or -1. A crossing is the vein's."""
        numbers = np.zeros(self.mask.shape, np.int32)
        for kind in np.unique(self.tracing.types).tolist():
            found = ownership.owners(self.tracing, kind, self.mask, self.anatomy)
            np.copyto(numbers, found, where=found > 0)
        return numbers - 1

    def segment_at(self, x: float, y: float) -> int | None:
        """The segment at a point or within a fifth of a disc diameter of it, if there is one."""
        return self._vessels.segment_at(complex(x, y))

    def segments_of(self, vessel: int) -> list[int]:
        """The segments of a whole vessel, outwards."""
        return [int(n) for n in np.flatnonzero(self._vessels.trees.vessel == vessel)]

    def pixels_of(self, segments: Iterable[int]) -> Mask:
        """The pixels of some segments, with those that they share with others at crossings."""
        numbers, pixels = np.array(list(segments), np.int64), np.zeros(self.mask.shape, bool)
        for number in numbers[(numbers < 0) | (numbers >= len(self.tracing.types))]:
            raise UsageError(f"there is no segment {number}")
        is_chosen = np.isin(np.arange(-1, len(self.tracing.types)), numbers)
        for kind in np.unique(self.tracing.types[numbers]).tolist():
            pixels |= is_chosen[ownership.owners(self.tracing, kind, self.mask, self.anatomy)]
        return pixels

    def retyped(self, segment: int, kind: str, *, whole: bool = False) -> Anatomy:
        """The anatomy with a segment made an "artery" or a "vein", to be measured again.

        Args:
            whole: Whether to retype all of the vessel that the segment is part of.
        """
        if kind not in ("artery", "vein"):
            raise UsageError(unknown("kind of vessel", kind, ["artery", "vein"]))
        if whole and 0 <= segment < len(self.segments):
            pixels = self.pixels_of(self.segments_of(self.segments[segment]["vessel"]))
        else:
            pixels = self.pixels_of([segment])
        anatomy = self.anatomy
        gains, loses = (anatomy.arteries, anatomy.veins)[:: 1 if kind == "artery" else -1]
        if self.segments[segment]["type"] != kind:
            gains, loses = gains | pixels, loses & ~pixels
        arteries, veins = (gains, loses) if kind == "artery" else (loses, gains)
        sure = None if anatomy.confidence is None else anatomy.confidence | pixels * CERTAIN
        return replace(anatomy, arteries=arteries, veins=veins, confidence=sure)

    def to_geojson(self) -> dict[str, Any]:
        """The graph, for `json.dump`: a line for each segment, then a point for each node."""
        branchings = {branching["node"]: branching for branching in self.branchings}
        nodes = [
            (point, Record({"node": node, "kind": str(kind)} | branchings.get(node, {})))
            for node, (point, kind) in enumerate(
                zip(as_xy(self.tracing.nodes), self.tracing.kinds, strict=True)
            )
        ]
        return feature_collection(list(zip(self.centrelines, self.segments, strict=True)), nodes)

    def __repr__(self) -> str:
        return f"<measures of {len(self.tracing.types)} segments>"

    @property
    def _vessels(self) -> Vessels:
        return self._calibres.vessels

    def _why(self, value: object, column: Column) -> str:
        if isinstance(value, Missing):
            return value.reason
        return tables.withheld_reason(column, self._withheld) if self._withheld else ""

    def _selection(self, region: Region | str, vessels: str) -> Selection:
        if vessels not in GROUPS:
            raise UsageError(unknown("group of vessels", vessels, list(GROUPS)))
        if isinstance(region, str) and region not in REGIONS:
            raise UsageError(unknown("region", region, list(REGIONS)))
        return Selection(self._vessels, [REGIONS[region] if isinstance(region, str) else region])


def _of_group(name: str, group: str) -> Column:
    return SUMMARY[name if group == "all" else f"{group}_{name}"]
