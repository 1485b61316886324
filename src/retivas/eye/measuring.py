"""Handing an eye to `morphometry`, which takes square pixels. Segmenting never imports this."""

from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from retivas.anatomy.record import Anatomy
from retivas.eye.corrections import Corrections
from retivas.eye.quality import Doubts, doubts
from retivas.eye.steps import LeaveOut
from retivas.eye.unaided import Request
from retivas.imaging.ellipse import Ellipse
from retivas.imaging.fundus import Fundus
from retivas.morphometry.api import measure_vessels
from retivas.morphometry.measures import Measures

if TYPE_CHECKING:
    from retivas.eye.eye import Eye

_OUTLINE_POINTS = 360


def measure_eye(eye: Eye, request: Request, corrections: Corrections) -> tuple[Measures, Doubts]:
    """The measures that the picture can bear, and the doubts that they raise.

    Those of a squashed picture are in the pixels of `fundus.squared()`.
    """
    mask, anatomy, fov, fundus = eye.mask, eye.anatomy, eye.inputs.fov, eye.inputs.fundus
    left_out = [step.point for step in corrections.live.values() if isinstance(step, LeaveOut)]
    # Whoever gave the vessels has seen them, whatever the grading took for hidden.
    is_graded = fundus and not eye.is_labelled
    readable = eye.readable if is_graded and eye.readable is not eye.fundus.fov else None
    if readable is not None and "mask" in corrections.changes:
        readable = readable | mask
    if fundus and (squared := fundus.squared()) is not fundus:
        mask, anatomy = fundus.to_square(mask), _squared(anatomy, fundus)
        left_out = [tuple(fundus.points_to_square(point)) for point in left_out]
        fov, fundus = None if fov is None else fundus.to_square(fov), squared
    measures = measure_vessels(
        mask,
        anatomy,
        fov=fov,
        fundus=fundus,
        readable=readable,
        pixel_size_um=eye.pixel_size_um,
        assume=request.assume_scale,
        left_out=left_out,
        prune_px=request.prune_px,
    )
    if not fundus:
        return measures, Doubts()
    size, disc = eye.pixel_size_um or fundus.pixel_size_um, anatomy.ellipse
    stated = {"density": eye.density, "disc_diameter_um": size and disc and 2 * disc.radius * size}
    doubted = doubts(measures.summary | stated)
    if eye.is_vouched_for:
        return measures, doubted
    return measures.withheld({**doubted.withheld, **eye.quality.withheld}), doubted


def _squared(anatomy: Anatomy, fundus: Fundus) -> Anatomy:
    disc, fovea, confidence = anatomy.ellipse, anatomy.fovea, anatomy.confidence
    if disc:
        outline = fundus.points_to_square(disc.outline(_OUTLINE_POINTS))
        disc = Ellipse.of_moments(cv2.moments(outline.astype(np.float32)))
    return replace(
        anatomy,
        ellipse=disc,
        fovea=fovea and tuple(fundus.points_to_square(fovea).tolist()),
        arteries=fundus.to_square(anatomy.arteries),
        veins=fundus.to_square(anatomy.veins),
        confidence=None if confidence is None else fundus.to_square(confidence),
    )
