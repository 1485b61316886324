"""An eye's row of results, which is the same from the library, the commands and the app."""

from typing import TYPE_CHECKING, Any

from retivas import __version__
from retivas.anatomy.record import Anatomy
from retivas.eye.corrections import Corrections
from retivas.eye.findings import Provenance
from retivas.eye.quality import Doubts

if TYPE_CHECKING:
    from retivas.eye.eye import Eye

STATUS = ("status", "message")
FACTS = (
    *("grade", "flags", "review", "corrected"),
    *("image_width_px", "image_height_px", "modality", "laterality", "laterality_source"),
    *("fov_diameter_px", "pixel_size_um", "focus", "contrast", "visible_fraction"),
    "vessel_density",
)
MEASURED_ANYWAY = "measured_anyway"
PROVENANCE = ("version", *Provenance.model_fields)


def row_columns(*, measured: bool = True) -> tuple[str, ...]:
    """The keys of `Eye.row`, in order."""
    if not measured:
        return (*STATUS, *FACTS, *PROVENANCE)
    from retivas.morphometry.columns import SUMMARY_COLUMNS

    return tuple(dict.fromkeys((*STATUS, *FACTS, *SUMMARY_COLUMNS, *PROVENANCE)))


def row_of(eye: Eye, corrections: Corrections, *, measured: bool) -> dict[str, Any]:
    """See `Eye.row`."""
    row: dict[str, Any] = dict.fromkeys(row_columns(measured=measured))
    row |= _facts(eye) | {"review": corrections.review, "corrected": ";".join(corrections.changes)}
    if corrections.review == "excluded":
        row |= {"status": "excluded", "message": corrections.reason or "excluded in review"}
    else:
        row |= {"status": "unusable" if eye.obstacle else "ok", "message": eye.obstacle}
    is_measured = measured and row["status"] == "ok"
    if is_measured:
        row |= eye.measures.summary | _places(eye.anatomy)
        if not row["laterality"] and eye.anatomy.laterality:
            row |= {"laterality": eye.anatomy.laterality, "laterality_source": "picture"}
    if row["status"] == "ok" and not (is_measured and row["density"] is None):
        row["vessel_density"] = round(eye.density, 6) if eye.inputs.fundus else row.get("density")
    if eye.inputs.fundus:
        row |= _verdict(eye, row["status"] == "ok", eye.doubts(measured=is_measured))
    return row | {"version": __version__, **dict(eye.provenance(anatomy=is_measured))}


def _places(anatomy: Anatomy) -> dict[str, float]:
    """In the file's own pixels, which differ from those of the measures if it is squashed."""
    disc = anatomy.ellipse
    places = {"disc": disc and (disc.x, disc.y), "fovea": anatomy.fovea}
    return {
        f"{name}_{axis}_px": float(value)
        for name, point in places.items()
        for axis, value in zip("xy", point or (), strict=False)
    }


def _verdict(eye: Eye, is_ok: bool, doubted: Doubts) -> dict[str, str]:
    """The picture's grade and flags, with the doubts that its results raise."""
    quality = eye.quality
    is_overruled = is_ok and any(each.reason or each.withheld for each in (quality, doubted))
    anyway = [MEASURED_ANYWAY] if is_overruled and eye.is_vouched_for else []
    flags = dict.fromkeys([*quality.flags, *doubted.flags, *anyway])
    return {"grade": doubted.grade(quality.grade).value, "flags": ";".join(flags)}


def _facts(eye: Eye) -> dict[str, Any]:
    (height, width), (side, source) = eye.inputs.shape, eye.stated_side
    facts: dict[str, Any] = {
        "image_width_px": width,
        "image_height_px": height,
        "pixel_size_um": eye.pixel_size_um,
    }
    facts |= {"laterality": side, "laterality_source": source or None}
    if not (fundus := eye.inputs.fundus):
        return facts
    quality = eye.quality
    return facts | {
        "modality": fundus.modality.value,
        "fov_diameter_px": round(fundus.diameter, 1),
        "pixel_size_um": eye.pixel_size_um or fundus.pixel_size_um,
        "focus": round(quality.focus, 3),
        "contrast": round(quality.contrast, 4),
        "visible_fraction": round(quality.visible_fraction, 3),
    }
