"""An eye's measurements in the form that the page draws: on a canvas, and with labels."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from retivas.arrays import Array
from retivas.eye.eye import Eye
from retivas.gui.layers import on_canvas
from retivas.morphometry.columns import SEGMENT_COLUMNS, SUMMARY_COLUMNS, VESSEL
from retivas.morphometry.trunks import Trunk

REGION_GROUPS = {
    "zones": "Zones B and C",
    "halves": "Superior and inferior",
    "quadrants": "Quadrants",
    "macula": "The macula's rings",
}
_REGIONS = {
    "zone_b": ("zones", "B"),
    "zone_c": ("zones", "C"),
    "superior": ("halves", "superior"),
    "inferior": ("halves", "inferior"),
    "superotemporal": ("quadrants", "ST"),
    "superonasal": ("quadrants", "SN"),
    "inferotemporal": ("quadrants", "IT"),
    "inferonasal": ("quadrants", "IN"),
    "etdrs_centre": ("macula", "centre"),
    "etdrs_inner": ("macula", "inner"),
    "etdrs_outer": ("macula", "outer"),
}
"""The group and the label of each."""
_SHOWN = (
    "segment",
    "vessel",
    "type",
    "width_px",
    "width_um",
    "length_px",
    "length_um",
    "arc_chord",
)
"""Of a segment. The rest would be most of the answer."""


def for_page(eye: Eye) -> dict[str, Any]:
    measures, disc, fovea = eye.measures, eye.anatomy.ellipse, eye.anatomy.fovea
    side, source = eye.stated_side
    of_vessels = {name: column.meaning for name, column in VESSEL.items()}
    return {
        "summary": measures.summary,
        "reasons": measures.reasons,
        "meanings": {"summary": SUMMARY_COLUMNS, "segment": SEGMENT_COLUMNS, "vessel": of_vessels},
        "segments": [{name: row.get(name) for name in _SHOWN} for row in measures.segments],
        "vessels": measures.vessels,
        "centrelines": shown_lines(eye, measures.centrelines),
        "trunks": list(_trunks(eye)),
        "regions": list(_regions(eye)),
        "disc": disc and asdict(replace(disc, x=disc.x + 0.5, y=disc.y + 0.5)),
        "fovea": fovea and [fovea[0] + 0.5, fovea[1] + 0.5],
        "side": eye.anatomy.laterality,
        "side_source": source if side else "picture",
    }


def _in_picture(eye: Eye, points: ArrayLike) -> Array:
    """A squashed picture is measured with square pixels."""
    fundus = eye.inputs.fundus
    return fundus.points_from_square(points) if fundus else np.asarray(points)


def shown_lines(eye: Eye, lines: list[Array]) -> list[Any]:
    return on_canvas(_in_picture(eye, line) for line in lines)


def _trunks(eye: Eye) -> Iterator[dict[str, Any]]:
    """Each is labelled beyond its outer end: A1 is the widest artery."""
    numbers = Counter[str]()
    for trunk in eye.measures.trunks:
        numbers[trunk.kind] += 1
        inner, outer = _in_picture(eye, trunk.centreline[[0, -1]]) + 0.5
        yield {
            "kind": trunk.kind,
            "label": f"{trunk.kind[0].upper()}{numbers[trunk.kind]}",
            "vessel": trunk.vessel,
            "segments": trunk.segments,
            "width_px": trunk.width_px,
            "counts_fully": trunk.share > 1 - 1e-6 and not trunk.temporal,
            "note": _note(trunk),
            "edges": shown_lines(eye, list(trunk.edges)),
            "ends": [inner.tolist(), outer.tolist()],
        }


def _note(trunk: Trunk) -> str:
    calibre = "the temporal " * trunk.temporal + ("CRAE" if trunk.kind == "artery" else "CRVE")
    sure = "" if trunk.confidence is None else f" Its type is {trunk.confidence:.0%} sure."
    return f"It counts {trunk.share:.0%} in {calibre}.{sure}"


def _regions(eye: Eye) -> Iterator[dict[str, Any]]:
    outlines = eye.measures.outlines
    for name, (group, label) in _REGIONS.items():
        if name in outlines:
            lines = shown_lines(eye, outlines[name])
            yield {"group": group, "label": label, "lines": lines, "at": _place(eye, name)}


def _place(eye: Eye, name: str) -> list[float]:
    """For a region's label: just inside its outer edge, where that is nearest to the middle."""
    arcs = [_in_picture(eye, line) for line in eye.measures.outlines[name] if len(line) > 2]
    middle = np.array(eye.inputs.shape[::-1]) / 2
    if not arcs:  # A half has no edge but the axis.
        return [middle[0], middle[1] * (0.15 if name == "superior" else 1.85)]
    arc, centre = arcs[-1], np.mean(arcs[-1], axis=0)
    is_ring = np.allclose(arc[0], arc[-1])
    point = arc[np.hypot(*(arc - middle * [1, 0.7]).T).argmin() if is_ring else len(arc) // 2]
    return list(point + (0.08 if is_ring else 0.5) * (centre - point))
