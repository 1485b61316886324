"""What every method offers, and what it returns."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import ClassVar, Literal, Self

import numpy as np

from retivas.arrays import Array, Floats, Mask
from retivas.errors import UsageError
from retivas.imaging.fundus import Fundus, View
from retivas.imaging.modality import Modality
from retivas.io.atomic import write_atomically
from retivas.io.cases import Case, Output
from retivas.models import modelfile
from retivas.models.cache import Cache
from retivas.models.card import Card
from retivas.models.modelfile import Contents
from retivas.progress import Progress
from retivas.settings import Settings

_LAST_STEP = 1.25
"""Resampling by less than this blurs unevenly, which a fixed filter's threshold shows."""


class Segmentation:
    """The vessels of one picture. Every array has the picture's height and width.

    Args:
        fundus: The picture.
        probability: The map, or a function that makes it. Such a map is kept only once it is
            asked for, because it takes four times the memory of the mask.
        threshold: Pixels with a higher probability are vessels.
    """

    def __init__(
        self, fundus: Fundus, probability: Floats | Callable[[], Floats], threshold: float
    ) -> None:
        self.fundus, self.threshold, self._map = fundus, threshold, probability

    @property
    def probability(self) -> Floats:
        """From 0 to 1, and 0 outside the field of view."""
        self._map = made = self._made()
        return made

    @cached_property
    def mask(self) -> Mask:
        """The vessels: where the probability is above the threshold."""
        return self._made() > self.threshold

    def at(self, threshold: float) -> Segmentation:
        """The same map with another threshold."""
        return Segmentation(self.fundus, self._map, threshold)

    def within(self, region: Mask) -> Segmentation:
        """The same map, with no vessels outside a region."""
        source = self._map
        make = source if callable(source) else source.copy
        return Segmentation(self.fundus, partial(_cut_to, region, make), self.threshold)

    def _made(self) -> Floats:
        source = self._map
        return source() if callable(source) else source

    @property
    def fov(self) -> Mask:
        """The camera's field of view."""
        return self.fundus.fov

    @property
    def modality(self) -> Modality:
        """The kind of picture, as recognised or as given."""
        return self.fundus.modality


def _cut_to(region: Mask, make: Callable[[], Floats]) -> Floats:
    probability = make()
    np.copyto(probability, 0, where=~region)
    return probability


class Running(Settings):
    """How a model is run. A method that has only one way to run ignores these."""

    quality: Literal["fast", "best"] = "fast"
    device: Literal["cpu", "cuda"] = "cpu"


class Model(ABC):
    """A method that is ready to run. Models do not change, so threads may share one.

    `card.outputs` names what it finds. One that finds vessels implements `predict` and `stages`.
    """

    Options: ClassVar[type[Settings]]
    """The settings that `train` takes, which the card records."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self.running = Running()
        self.file: str | None = None
        """The `.rvm` file that it was read from, if it was."""

    @classmethod
    @abstractmethod
    def train(
        cls, method: str, cases: Sequence[Case], options: Settings, progress: Progress, cache: Cache
    ) -> Self:
        """Learn from labelled images. `options` is an instance of `Options`."""

    @classmethod
    @abstractmethod
    def from_contents(cls, card: Card, contents: Contents) -> Self:
        """The inverse of `contents`."""

    @abstractmethod
    def contents(self) -> Contents:
        """All that the model learnt, for its file."""

    def require(self, output: Output) -> Self:
        """This model, or a `UsageError` if it does not find `output`."""
        if output not in self.card.outputs:
            raise self._lacks(output)
        return self

    def _lacks(self, output: Output) -> UsageError:
        return UsageError(
            f"the {self.card.method} model finds {', '.join(self.card.outputs)}, not {output}"
        )

    def predict(self, view: View) -> Floats:
        """The probability of vessel at each pixel of a view."""
        raise self._lacks("vessels")

    def stages(self, view: View, **changes: object) -> dict[str, Array]:
        """The features or steps that lead to the prediction, with any changes to their settings."""
        raise self._lacks("vessels")

    def run_with(self, **settings: object) -> Self:
        """The same model, run with another `quality` or on another `device`."""
        if (running := Running.part_of(self.running, **settings)) == self.running:
            return self  # With its digest, which takes some milliseconds to find.
        changed = copy.copy(self)
        changed.running = running
        return changed

    def view(self, fundus: Fundus) -> View:
        """The picture at this model's working scale."""
        return fundus.view(self.card.diameter, last_step=_LAST_STEP)

    def segment(self, fundus: Fundus) -> Segmentation:
        """Find the vessels, at the picture's own size."""
        view = self.view(fundus)
        return Segmentation(fundus, partial(view.restore, self.predict(view)), self.card.threshold)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one `.rvm` file."""
        write_atomically(path, modelfile.encode(self.card, self.contents()))

    @cached_property
    def digest(self) -> str:
        """A short hash of the card and contents. It does not depend on `running`."""
        return modelfile.digest(self.card, self.contents())

    def __repr__(self) -> str:
        return f"<{self.card.method} model at {self.card.diameter:g} pixels>"
