"""The methods by name, and the bundled models. Each is imported only when it is used."""

# Some annotations name classes that are slow to import, and `inspect` must not evaluate them.
from __future__ import annotations

import os
import pkgutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from retivas.errors import InputError, UsageError, naming, unknown

if TYPE_CHECKING:
    from retivas.io.cases import Output
    from retivas.models.base import Model

type ModelSource = str | os.PathLike[str] | Model


@dataclass(frozen=True)
class Method:
    """Where a method is implemented, what it is, and what its models may find."""

    implementation: str
    summary: str
    outputs: tuple[Output, ...] = ("vessels",)


METHODS = {
    "gmm": Method("papers.pixel:MixtureModel", "Gabor features, Bayesian Gaussian mixtures"),
    "knn": Method("papers.pixel:NeighbourModel", "Gabor features, k nearest neighbours"),
    "lmse": Method("papers.pixel:LeastSquaresModel", "Gabor features, linear least squares"),
    "svm": Method(
        "papers.thin_vessels:ThinVesselModel", "Local threshold, then an SVM for thin vessels"
    ),
    "gabor": Method("papers.filters:GaborFilter", "One Gabor wavelet scale, thresholded"),
    "matched": Method("papers.filters:MatchedFilter", "Chaudhuri's matched filter, thresholded"),
    "net": Method("networks.model:NetworkModel", "A small encoder-decoder network"),
}
"""The methods that find vessels."""
ALL_METHODS = METHODS | {
    "anatomy": Method(
        "anatomy.model:AnatomyModel",
        "Small networks, for the optic disc and fovea, and for the arteries and veins",
        ("arteries", "veins", "disc", "fovea"),
    ),
    "quality": Method(
        "eye.quality.network:QualityModel",
        "A small network for where, and how well, a retina can be read",
        ("quality",),
    ),
}
_OUTPUT_NAMES: dict[str, Output] = {
    "artery-vein": "arteries",
    **{output: output for method in ALL_METHODS.values() for output in method.outputs},
}
"""Each also names the bundled model that finds it."""
DEFAULT = "net"
"""The bundled model that segments, and the method that is trained, unless another is named."""

CACHE_GB = 5.0
"""The size above which a cache drops what has not been used for longest."""

BUNDLED = Path(__file__).parents[1] / "bundled"


def model_type(method: str) -> type[Model]:
    """The class that implements a method."""
    if method not in ALL_METHODS:
        raise UsageError(unknown("method", method, list(ALL_METHODS)))
    name = f"retivas.{ALL_METHODS[method].implementation}"
    return cast("type[Model]", pkgutil.resolve_name(name))


def method_named(name: str) -> str:
    """The method that a name stands for: itself, or the usual one for an output such as "disc"."""
    if name in ALL_METHODS or name not in _OUTPUT_NAMES:
        return name
    finders = (m for m in (DEFAULT, *ALL_METHODS) if _OUTPUT_NAMES[name] in ALL_METHODS[m].outputs)
    return next(finders)


def _is_bundled(name: str) -> bool:
    return name in ALL_METHODS and (BUNDLED / f"{name}.rvm").exists()


def bundled_names(output: Output | None = "vessels") -> list[str]:
    """The methods that find `output`, or anything if it is None, and come with a model."""
    return [
        name
        for name, method in ALL_METHODS.items()
        if output in (None, *method.outputs) and _is_bundled(name)
    ]


def load_model(source: ModelSource = DEFAULT, *, output: Output | None = None) -> Model:
    """Open a model.

    Args:
        source: The name of a bundled model, or of what it finds ("disc", "artery-vein"), or the
            path of a `.rvm` file. A `Model` is returned as it is.
        output: What the model must be able to find, such as "vessels".

    Returns:
        The model. Its `card` says what it finds and what it learnt from.

    Raises:
        UsageError: There is no model of that name, or it does not find `output`.
        InputError: The file is missing or damaged, or from a later retivas.

    Examples:
        >>> retivas.load_model("gmm").card.outputs
        ('vessels',)
    """
    model = _load(source)
    return model if output is None else model.require(output)


def _load(source: ModelSource) -> Model:
    from retivas.models.base import Model

    if isinstance(source, Model):
        return source
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"a model is a name, a path or a Model, not {type(source).__name__}")
    if isinstance(source, str):
        if _is_bundled(name := method_named(source)):
            return _load_bundled(name)
        if name in ALL_METHODS:
            raise UsageError(
                f"no {name} model is bundled; train one, and give the path of its file"
            )
        if source.isidentifier() and not Path(source).exists():
            raise UsageError(unknown("model", source, bundled_names(None)))
    return _load_file(source)


@cache
def _load_bundled(name: str) -> Model:
    model = _load_file(BUNDLED / f"{name}.rvm")
    model.file = f"retivas/bundled/{name}.rvm"
    return model


def _load_file(path: str | os.PathLike[str]) -> Model:
    from retivas.models import modelfile

    with naming(os.fspath(path)):
        card, contents = modelfile.read(path)
        try:
            model = model_type(card.method).from_contents(card, contents)
        except UsageError as error:
            raise InputError(f"this version of retivas cannot use it: {error}") from error
    model.file = str(Path(path).absolute())
    return model
