"""Scores of the vessel types, the disc and the fovea, from sums that add up over images."""

import math

import numpy as np

from retivas.anatomy.record import Anatomy
from retivas.arrays import Array, Mask
from retivas.io.cases import LoadedAnatomy
from retivas.models.threshold import dice

_SUMS = (
    *(f"{kind}_{part}" for kind in ("artery", "vein") for part in ("right", "found", "labelled")),
    *("disc_dice", "discs"),
    *("fovea_px", "foveas_found", "fovea_dd", "foveas_with_disc", "foveas"),
)
TYPE_METRICS = ("balanced_accuracy", "artery_sensitivity", "vein_sensitivity", "type_coverage")
FOVEA_METRICS = ("fovea_error_dd", "fovea_error_px", "fovea_found")
ANATOMY_METRICS = (*TYPE_METRICS, "disc_dice", *FOVEA_METRICS)
ANATOMY_HEADLINE = ("balanced_accuracy", "disc_dice", "fovea_error_dd")
REASONS = {
    **dict.fromkeys(TYPE_METRICS, "no labelled artery, or no labelled vein, was found as a vessel"),
    "disc_dice": "no disc is labelled",
    **dict.fromkeys(FOVEA_METRICS, "no fovea was found"),
    "fovea_error_dd": "no fovea was found, or no disc to measure its error by",
}
"""Why a score of something that is labelled may have no value."""


def anatomy_sums(found: Anatomy, vessels: Mask, labels: LoadedAnatomy, fov: Mask) -> Array:
    """All that the scores need to know of one image. `vessels` are those that were typed."""
    sums = dict.fromkeys(_SUMS, 0.0)
    if labels.arteries is not None and labels.veins is not None:
        # Labelled crossings have no one type, and so are not scored.
        typed = np.flatnonzero((labels.arteries ^ labels.veins) & fov)
        is_artery, is_found = labels.arteries.take(typed), vessels.take(typed)
        # A vessel pixel that is given both types, or neither, is as good as a guess.
        as_artery = (1.0 + found.arteries.take(typed) - found.veins.take(typed)) / 2
        kinds = {"artery": (is_artery, as_artery), "vein": (~is_artery, 1 - as_artery)}
        for kind, (is_kind, credit) in kinds.items():
            sums[f"{kind}_right"] = credit[is_kind & is_found].sum()
            sums[f"{kind}_found"] = int((is_kind & is_found).sum())
            sums[f"{kind}_labelled"] = int(is_kind.sum())
    if labels.disc is not None:
        sums |= {"disc_dice": dice(found.disc & fov, labels.disc & fov), "discs": 1}
    sums["foveas"] = labels.fovea is not None
    if labels.fovea is not None and found.fovea is not None:
        sums |= {"fovea_px": math.dist(found.fovea, labels.fovea), "foveas_found": 1}
        if area := np.count_nonzero(found.disc if labels.disc is None else labels.disc):
            diameter = 2 * math.sqrt(area / math.pi)
            sums |= {"fovea_dd": sums["fovea_px"] / diameter, "foveas_with_disc": 1}
    return np.array(list(sums.values()), np.float64)


def anatomy_ratios(sums: Array) -> dict[str, Array]:
    """Each of `ANATOMY_METRICS`, for sums along the last axis. NaN stands for no value."""
    of = dict(zip(_SUMS, np.moveaxis(sums, -1, 0), strict=True))
    with np.errstate(invalid="ignore"):
        arteries = of["artery_right"] / of["artery_found"]
        veins = of["vein_right"] / of["vein_found"]
        labelled = of["artery_labelled"] + of["vein_labelled"]
        return {
            "balanced_accuracy": (arteries + veins) / 2,
            "artery_sensitivity": arteries,
            "vein_sensitivity": veins,
            "type_coverage": (of["artery_found"] + of["vein_found"]) / labelled,
            "disc_dice": of["disc_dice"] / of["discs"],
            "fovea_error_dd": of["fovea_dd"] / of["foveas_with_disc"],
            "fovea_error_px": of["fovea_px"] / of["foveas_found"],
            "fovea_found": of["foveas_found"] / of["foveas"],
        }


def labelled_metrics(sums: Array) -> tuple[str, ...]:
    """Those of `ANATOMY_METRICS` for which there are labels."""
    of = dict(zip(_SUMS, sums, strict=True))
    return (
        TYPE_METRICS * bool(of["artery_labelled"] + of["vein_labelled"])
        + ("disc_dice",) * bool(of["discs"])
        + FOVEA_METRICS * bool(of["foveas"])
    )
