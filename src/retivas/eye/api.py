"""`analyse`, and the short calls into it."""

# Some annotations name classes that are slow to import, and `inspect` must not evaluate them.
from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from retivas.anatomy.record import Anatomy, Side
from retivas.errors import UsageError, unknown
from retivas.eye.corrections import Corrections
from retivas.eye.eye import Eye
from retivas.eye.findings import Findings
from retivas.eye.inputs import Subject
from retivas.eye.unaided import Request, Unaided
from retivas.io.cases import Source
from retivas.models.api import Image, load_fundus
from retivas.models.base import Model, Segmentation
from retivas.models.registry import DEFAULT, ModelSource, load_model

if TYPE_CHECKING:
    from retivas.morphometry.measures import Measures

_ANATOMY = "anatomy"


def analyse(
    image: Subject | None = None,
    model: ModelSource = DEFAULT,
    *,
    anatomy_model: ModelSource = _ANATOMY,
    fov: Source | None = None,
    modality: str | None = None,
    quality: Literal["fast", "best"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    labels: Source | None = None,
    disc: Source | None = None,
    anatomy: Anatomy | None = None,
    pixel_size_um: float | None = None,
    assume_scale: Literal["disc-fovea", "disc"] | None = None,
    laterality: Side | None = None,
    prune_px: float | None = None,
    despite_quality: bool = False,
    corrections: Corrections | str | os.PathLike[str] | None = None,
    findings: Findings | None = None,
    models: Callable[[str], Model] = load_model,
) -> Eye:
    """Read a picture of the retina. Everything else is computed when it is first asked for.

    Args:
        image: A photograph (a path, an RGB or grey array, or a `Fundus`), a `Segmentation`, or a
            mask of vessels. It may be left out if there are `labels`.
        model: The name of a bundled vessel model, the path of a `.rvm` file, or a `Model`.
        anatomy_model: Likewise for the disc, the fovea, the arteries and the veins.
        fov: A mask of the field of view, as a path or an array. By default it is found.
        modality: "colour", "red-free" or "angiogram". By default it is recognised.
        quality: For a network, "best" takes longer than "fast", the default.
        device: "cpu", the default, or "cuda".
        labels: The vessels, in place of a model's: a mask, or a picture with red arteries, blue
            veins and green crossings.
        disc: A mask of the optic disc, in place of the one that would be found.
        anatomy: The disc, arteries and veins, in place of those that would be found.
        pixel_size_um: The side of a pixel on the retina. By default a DICOM file's is used.
        assume_scale: Without a pixel size, take one from an average adult's distance between the
            disc and the fovea, or from the diameter of their disc.
        laterality: "left" or "right". By default it is a DICOM file's, or else the picture's.
        prune_px: Spurs shorter than this are ignored. By default it is a typical vessel's width.
        despite_quality: Measure the picture even if it is graded as poor.
        corrections: What a person did to this picture, or the path of their file.
        findings: What `Eye.findings` gave for this picture, so that no network needs to run.
        models: Gives the model that the corrections name, if they name one.

    Returns:
        The `Eye`, with its `quality`, `segmentation`, `anatomy`, `measures` and `row()`.

    Raises:
        InputError: A file cannot be read, or a mask or the corrections do not fit the picture.
        UsageError: An argument is unknown or out of range.

    Examples:
        >>> eye = retivas.analyse("eye.jpg")
        >>> eye.quality.grade, eye.anatomy.fovea, eye.row()["avr"]
    """
    if image is None and labels is None:
        raise UsageError("give a photograph, a mask or labels")
    if laterality not in (None, "left", "right"):
        raise UsageError(unknown("laterality", str(laterality), ["left", "right"]))
    if isinstance(corrections, str | os.PathLike):
        corrections = Corrections.load(corrections)
    if anatomy_model != _ANATOMY:  # Segmenting alone never loads the bundled one.
        anatomy_model = load_model(anatomy_model, output="arteries")
    running = {name: value for name, value in (("quality", quality), ("device", device)) if value}
    request = Request(
        image,
        load_model(model, output="vessels").run_with(**running),
        anatomy_model=anatomy_model,
        fov=fov,
        modality=modality,
        labels=labels,
        disc=disc,
        anatomy=anatomy,
        pixel_size_um=pixel_size_um,
        assume_scale=assume_scale,
        laterality=laterality,
        prune_px=prune_px,
        despite_quality=despite_quality,
        models=models,
    )
    chosen = corrections or Corrections()
    return Eye(Unaided(request, chosen.findings or findings, chosen.modality, chosen.model), chosen)


def segment(
    image: Image,
    model: ModelSource = DEFAULT,
    *,
    fov: Source | None = None,
    modality: str | None = None,
    quality: Literal["fast", "best"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
) -> Segmentation:
    """Find the vessels in any readable picture. `analyse` describes the arguments and errors.

    Returns:
        A `Segmentation`, whose `probability` and `mask` have the picture's height and width.

    Examples:
        >>> retivas.segment("eye.jpg").mask.mean()
    """
    fundus = load_fundus(image, fov=fov, modality=modality)
    return analyse(fundus, model, quality=quality, device=device).segmentation


def find_anatomy(source: Subject, model: ModelSource = _ANATOMY) -> Anatomy:
    """Find the disc, the fovea and the side, and sort the vessels into arteries and veins.

    Args:
        source: A path or an array, which is segmented first, or a `Segmentation`.
        model: An anatomy model: the bundled one, the path of a `.rvm` file, or a `Model`.

    Returns:
        An `Anatomy` at the picture's size.

    Examples:
        >>> retivas.find_anatomy("eye.jpg").fovea
    """
    image = source if isinstance(source, Segmentation) else load_fundus(source)
    return analyse(image, anatomy_model=model).anatomy


def measure(
    source: Subject,
    *,
    anatomy: Anatomy | None = None,
    fov: Source | None = None,
    pixel_size_um: float | None = None,
    assume_scale: Literal["disc-fovea", "disc"] | None = None,
    prune_px: float | None = None,
    despite_quality: bool = False,
) -> Measures:
    """Measure a photograph, a `Segmentation` or a mask. `analyse` describes the arguments.

    Returns:
        `Measures`. A value that cannot be measured is None, and `reasons` says why.

    Raises:
        UnusableImageError: The picture is too poor to measure, or shows no retina.

    Examples:
        >>> retivas.measure("eye.jpg", pixel_size_um=12).summary["crae_um"]
    """
    return analyse(
        source,
        anatomy=anatomy,
        fov=fov,
        pixel_size_um=pixel_size_um,
        assume_scale=assume_scale,
        prune_px=prune_px,
        despite_quality=despite_quality,
    ).measures
