"""The values of an image and of its regions. One that cannot be measured is a `Missing`."""

import cmath
import math
from collections.abc import Collection

import numpy as np

from retivas.morphometry.biomarkers import BIOMARKERS, Biomarker, unit_columns
from retivas.morphometry.columns import GROUP, TYPE_PREFIXES, ZONE_PREFIXES
from retivas.morphometry.equivalents import Calibres
from retivas.morphometry.records import Missing, Row
from retivas.morphometry.regions import Region
from retivas.morphometry.scale import disc_to_fovea
from retivas.morphometry.selection import GROUPS, Selection
from retivas.morphometry.vessels import Vessels

NO_PROFILES = "the widths are the mask's"
_ARCADE_RING = (0.4, 0.8)
"""Of the way from the disc to the fovea."""
_ARCADE_BEARINGS = (10, 110)
_ARCADE_POWER = 6
"""Vessels are weighted by this power of their widths: the widest rules, but a tie does not jump."""


def regional(
    selection: Selection, names: Collection[str] = GROUP, first: int | None = None
) -> dict[tuple[Region, str], Row]:
    """Some of the `GROUP` columns, for each of the `first` regions and of the `GROUPS`."""
    vessels = selection.vessels
    regions = selection.regions[:first]
    rows: dict[tuple[Region, str], Row] = {(r, g): {} for r in regions for g in GROUPS}
    obstacles = [
        obstacle or (vessels.type_note if group != "all" else "")
        for obstacle in selection.obstacles[:first]
        for group in GROUPS
    ]
    for marker in BIOMARKERS:
        units = {n: vessels.pixels_in(u) for n, u in marker.columns().items() if n in names}
        if not units:
            continue
        values = marker.values(selection)[:first].ravel().tolist()
        untraced = "" if marker.of_area else vessels.untraced
        reasons = [
            obstacle or untraced or ("" if value == value else _lack(marker, *place))
            for place, obstacle, value in zip(rows, obstacles, values, strict=True)
        ]
        for name, (pixels, note) in units.items():
            size = pixels**marker.power
            for row, reason, value in zip(rows.values(), reasons, values, strict=True):
                if reason or note:
                    row[name] = Missing(reason or note)
                else:
                    row[name] = value / size if marker.power else value
    return rows


def _lack(marker: Biomarker, region: Region, group: str) -> str:
    among = {"all": "", "artery": " among the arteries", "vein": " among the veins"}[group]
    return f"there are {marker.lacking}{among}" + f" in {region.called}" * bool(region.about)


def summarise(selection: Selection, calibres: Calibres) -> Row:
    """All the `SUMMARY` columns but `notes`, from a selection that begins with their regions."""
    vessels = selection.vessels
    row: Row = {
        ZONE_PREFIXES[region] + TYPE_PREFIXES[group] + name: value
        for (region, group), values in regional(selection, first=len(ZONE_PREFIXES)).items()
        for name, value in values.items()
    }
    for region, share in zip(ZONE_PREFIXES, selection.visible.tolist(), strict=False):
        obstacle = region.obstacle(vessels.landmarks)
        row[f"{region.name}_visible"] = Missing(obstacle) if obstacle else share
    row |= calibres.row() | _landmarks(vessels) | _arcades(vessels) | _circumstances(vessels)
    lengths = "crae", "crve", "crae_temporal", "crve_temporal", "disc_diameter"
    for name in (*lengths, "disc_fovea_distance", "blur"):
        value = row[name]
        for column, unit in unit_columns(name, 1).items():
            pixels, note = vessels.pixels_in(unit)
            if isinstance(value, float):
                row[column] = Missing(note) if note else float(value) / pixels
            else:
                row[column] = value
    return row


def _landmarks(vessels: Vessels) -> Row:
    marks = vessels.landmarks
    names = "disc_x_px", "disc_y_px", "disc_diameter"
    row: Row = dict.fromkeys(names, Missing(marks.disc_note))
    if marks.disc is not None:
        row |= zip(names, (marks.disc.real, marks.disc.imag, marks.unit), strict=True)
    row |= dict.fromkeys(("fovea_x_px", "fovea_y_px"), Missing(marks.fovea_note))
    if marks.fovea is not None:
        row |= {"fovea_x_px": marks.fovea.real, "fovea_y_px": marks.fovea.imag}
    names_of_axis = "disc_fovea_distance", "disc_fovea_angle_deg"
    row |= dict.fromkeys(names_of_axis, Missing(marks.disc_note or marks.fovea_note))
    if (distance := disc_to_fovea(vessels.anatomy)) and marks.temporal:
        angle = cmath.phase(complex(abs(marks.temporal.real), marks.temporal.imag))
        row |= zip(names_of_axis, (distance, math.degrees(angle)), strict=True)
    return row


def _arcades(vessels: Vessels) -> Row:
    """The angle between the two temporal arcades, for each of the `GROUPS`."""
    marks, curves = vessels.landmarks, vessels.curves
    names = [f"{prefix}arcade_angle_deg" for prefix in TYPE_PREFIXES.values()]
    distance = disc_to_fovea(vessels.anatomy)
    if vessels.untraced or not distance or marks.disc is None:
        return dict.fromkeys(
            names, Missing(vessels.untraced or marks.disc_note or marks.fovea_note)
        )
    ways = marks.direction(np.linspace(-80, 80, 81))
    if vessels.sight.at(marks.disc + ways * distance * np.mean(_ARCADE_RING))[1].mean() < 0.9:
        return dict.fromkeys(names, Missing("the arcades are out of view"))
    radii = (2 * distance / marks.unit * np.array(_ARCADE_RING)).tolist()
    low, high = _ARCADE_BEARINGS
    halves = [Region("", "", "disc", tuple(radii), side) for side in ((low, high), (-high, -low))]
    at = np.flatnonzero(marks.disc_radii(curves.points) < radii[1])
    weights, bearings = np.zeros((2, len(curves.points)))
    weights[at] = (vessels.widths.at_points[at] / marks.unit) ** _ARCADE_POWER
    bearings[at] = marks.bearings(curves.points[at])
    upper, lower = Selection(vessels, halves).mean(bearings, weights)
    row: Row = {}
    for name, group, angle in zip(names, GROUPS, (upper - lower).tolist(), strict=True):
        reason = vessels.type_note * (group != "all") or "an arcade was not found" * math.isnan(
            angle
        )
        row[name] = Missing(reason) if reason else angle
    return row


def _circumstances(vessels: Vessels) -> Row:
    size, widths = vessels.pixel_size, vessels.widths
    areas = vessels.mean_widths * vessels.curves.lengths
    return {
        "fov_area_px2": int(np.count_nonzero(vessels.sight.fov)),
        "fov_source": vessels.fov_source,
        "pixel_size_um": size.microns or Missing(size.note),
        "pixel_size_source": size.source or Missing(size.note),
        "width_source": "profile" if widths.blur else "mask",
        "profile_share": float(areas[widths.sources == "profile"].sum() / max(areas.sum(), 1e-9)),
        "blur": widths.blur or Missing(NO_PROFILES),
        "prune_px": vessels.prune_px or Missing(vessels.untraced or "there are no segments"),
    }
