"""Reading pictures, training and looking at features, from paths or arrays."""

import os
from dataclasses import replace

import numpy as np

from retivas.arrays import Array
from retivas.errors import naming
from retivas.imaging.fundus import Fundus
from retivas.io.cases import Source
from retivas.io.datasets import Dataset, labelled_with, load_dataset
from retivas.io.images import read_picture
from retivas.io.masks import read_mask
from retivas.models.base import Model
from retivas.models.cache import NO_CACHE, Cache
from retivas.models.registry import (
    ALL_METHODS,
    DEFAULT,
    METHODS,
    ModelSource,
    bundled_names,
    load_model,
    method_named,
    model_type,
)
from retivas.progress import Progress, silent

type Image = Source | Fundus


def load_fundus(image: Image, *, fov: Source | None = None, modality: str | None = None) -> Fundus:
    """Read a picture of the retina, so that several calls can share the work.

    Args:
        image: A path, an RGB or grey array, or a `Fundus`.
        fov: A mask of the field of view, as a path or an array. By default it is found.
        modality: "colour", "red-free" or "angiogram". By default it is recognised.

    Returns:
        Its 8-bit pixels, field of view and modality, with any pixel size and side from its file.

    Raises:
        InputError: The file cannot be read, or the mask does not fit it.

    Examples:
        >>> retivas.load_fundus(retivas.sample_path()).diameter
    """
    mask = read_mask(fov) if isinstance(fov, str | os.PathLike) else fov
    if isinstance(image, Fundus):
        if mask is None and modality is None:
            return image
        given = Fundus.of(image.pixels, fov=mask, modality=modality or image.modality)
        region = image if mask is None else given
        return replace(image, fov=region.fov, diameter=region.diameter, modality=given.modality)
    if not isinstance(image, str | os.PathLike):
        return Fundus.of(image, fov=mask, modality=modality)
    picture = read_picture(image)
    with naming(os.fspath(image)):
        return picture.fundus(fov=mask, modality=modality)


def train(
    dataset: Dataset, method: str = DEFAULT, *, progress: Progress = silent, **options: object
) -> Model:
    """Learn a model from labelled images.

    Args:
        dataset: A folder, a CSV list, or a list of those, of `Case`s or of (image, labels) pairs.
        method: The name of a method. "anatomy" learns from labels of types, discs and foveas.
        progress: Told of each step; see `progress_bars`.
        options: The method's settings, such as `samples`, `components`, `neighbours` or `seed`.

    Returns:
        The model. Its `save` writes it as a `.rvm` file.

    Raises:
        UsageError: The method or a setting is unknown, or a setting is out of range.
        InputError: A file cannot be read, or the labels do not fit their images.

    Examples:
        >>> retivas.train("DRIVE", "gmm", components=20).save("drive.rvm")
    """
    kind = model_type(method := method_named(method))
    settings = kind.Options.checked(options)
    cases = labelled_with(load_dataset(dataset, "train"), ALL_METHODS[method].outputs)
    Cache.of_user().trim()
    return kind.train(method, cases, settings, progress, NO_CACHE)


def pixel_features(
    image: Image,
    model: ModelSource = "gmm",
    *,
    fov: Source | None = None,
    modality: str | None = None,
    **options: object,
) -> dict[str, Array]:
    """The maps that a model computes on its way, such as its wavelet features.

    Args:
        image: A path, an RGB or grey array, or a `Fundus`.
        model: The name of a method, the path of a `.rvm` file, or a `Model`.
        fov: A mask of the field of view, as a path or an array. By default it is found.
        modality: "colour", "red-free" or "angiogram". By default it is recognised.
        options: Changes to the features, such as `scales`, `elongation` or `angle_step`.

    Returns:
        Float32 maps by name, at the model's working scale. They are cropped to the field of view,
        and are NaN outside it.

    Raises:
        UsageError: A setting is unknown or out of range.
        InputError: The picture cannot be read.

    Examples:
        >>> maps = retivas.pixel_features(retivas.sample_path(), "gmm", scales=[2, 4])
    """
    if model in METHODS and model not in bundled_names():
        model = "gmm"  # The pixel classifiers share their features, and only this one is bundled.
    loaded = load_model(model, output="vessels")
    view = loaded.view(load_fundus(image, fov=fov, modality=modality))
    stages = loaded.stages(view, **options)
    return {name: np.where(view.fov, stage, np.float32("nan")) for name, stage in stages.items()}
