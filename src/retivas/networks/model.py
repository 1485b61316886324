"""The `net` method."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, Self

import cv2
import numpy as np
from pydantic import Field

from retivas.arrays import Array, Floats
from retivas.errors import InputError, UsageError
from retivas.imaging.fundus import Fundus, View
from retivas.imaging.resample import blur
from retivas.io.cases import Case
from retivas.models.base import Model
from retivas.models.cache import Cache
from retivas.models.card import Card
from retivas.models.examples import TrainingOptions
from retivas.models.modelfile import Contents
from retivas.networks import runtime
from retivas.networks.contrast import vessel_contrast
from retivas.progress import Progress
from retivas.threads import thread_count

_LARGEST = 4 / 3
"""Times the model's diameter. Validation images gained nothing from more."""
_ZOOM_STEP = 1.02
"""Zooms go in steps, so that an aperture found a pixel wider seldom moves the sampling grid."""
_BEST_FLIPS = 2
"""Upright and upside down. On validation images, all four flips gain under 0.001 more of Dice."""
_EDGE_DOUBT, _SOFT_SHARE = 1.0, 0.25
"""Observers place an edge a pixel or two apart, so a blurred map is mixed into the network's."""


def can_train() -> bool:
    """Whether the `train` extra is installed."""
    return all(map(find_spec, ("torch", "onnx", "onnxscript")))


def require_training() -> None:
    """Raise a `UsageError` unless the `train` extra is installed."""
    if not can_train():
        raise UsageError(
            "training a network needs the `train` extra: in the folder that you installed "
            'retivas from, run: pip install ".[train]". Or choose another method, such as gmm'
        )


class NetworkOptions(TrainingOptions):
    minutes: float = Field(10.0, gt=0, le=10_000, description="How long to train")
    from_scratch: bool = Field(False, description="Start from nothing, not the bundled weights")
    augment: float = Field(
        0.25, ge=0, le=1, description="Share of pictures degraded to look like other cameras"
    )
    thin_weight: float = Field(
        1.0, ge=1, le=10, description="How much a thin vessel's pixels count"
    )


class NetworkModel(Model):
    Options = NetworkOptions

    def __init__(self, card: Card, contents: Contents) -> None:
        super().__init__(card)
        names = runtime.NETWORK, runtime.INTEGER_NETWORK
        if missing := [name for name in names if name not in contents]:
            raise InputError(f"it has no {missing[0]}")
        self._contents = contents
        self._exact, self._integer = (contents[name].tobytes() for name in names)

    @classmethod
    def train(
        cls, method: str, cases: Sequence[Case], options: Any, progress: Progress, cache: Cache
    ) -> Self:
        require_training()
        from retivas.networks.training import train_vessel_network

        return cls(*train_vessel_network(method, cases, options, progress, cache))

    @classmethod
    def from_contents(cls, card: Card, contents: Contents) -> Self:
        model = cls(card, contents)
        runtime.session(model._integer, "cpu", thread_count())  # A damaged one fails here.
        return model

    def contents(self) -> Contents:
        return self._contents

    def view(self, fundus: Fundus) -> View:
        """A picture over twice the model's diameter has more to show, so its view is larger.

        The size grows slowly, so that an enlarged copy of a picture gives much the same mask.
        """
        excess = max(1, fundus.diameter / self.card.diameter / 2)
        zoom = self.card.diameter * min(excess**0.4, _LARGEST) / fundus.diameter
        return fundus.view(fundus.diameter * _ZOOM_STEP ** round(math.log(zoom, _ZOOM_STEP)))

    def predict(self, view: View) -> Floats:
        light, fov = view.green, view.fov
        if is_mirrored := towards_left(view) < 0:
            light, fov = _mirrored(light), _mirrored(fov.view(np.uint8)).view(bool)
        planes = vessel_contrast(light, fov, view.diameter)[None]
        is_best, device = self.running.quality == "best", self.running.device
        network = self._exact if is_best or device == "cuda" else self._integer
        logits = runtime.run(network, planes, device, flips=_BEST_FLIPS if is_best else 1)
        sharp = runtime.logistic(_mirrored(logits) if is_mirrored else logits)
        soft = blur(sharp, _EDGE_DOUBT)
        return np.asarray(cv2.addWeighted(sharp, 1 - _SOFT_SHARE, soft, _SOFT_SHARE, 0, soft))

    def stages(self, view: View, **changes: object) -> dict[str, Array]:
        if changes:
            raise UsageError(f"a network's features have no settings ({', '.join(changes)})")
        return {"contrast": _contrast(view), "response": self.predict(view)}


def towards_left(view: View) -> int:
    """The step along x that puts the brighter side, which is usually the disc's, on the left.

    A picture and its mirror image then reach the network alike, and get mirrored masks.
    """
    light, inside = view.green[::4], view.fov[::4]
    excess = (light * inside).sum(axis=0) * inside.sum() - inside.sum(axis=0) * light[inside].sum()
    return -1 if excess @ np.arange(len(excess)) > 0 else 1


def _mirrored(plane: Array) -> Array:
    return cv2.flip(plane, 1)


def _contrast(view: View) -> Floats:
    return vessel_contrast(view.green, view.fov, view.diameter)
