"""The `anatomy` method: networks for the landmarks, the disc's outline and the vessels' types."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

from pydantic import Field

from retivas.anatomy.inputs import MULTIPLE
from retivas.anatomy.landmarks import Landmarks, find_landmarks
from retivas.anatomy.look import Network
from retivas.anatomy.type_maps import TypeMaps, type_maps, type_view
from retivas.arrays import Mask
from retivas.errors import InputError
from retivas.imaging.fundus import Fundus
from retivas.imaging.modality import Modality
from retivas.io.cases import Case
from retivas.models.base import Model
from retivas.models.cache import Cache
from retivas.models.card import Card
from retivas.models.modelfile import Contents
from retivas.networks import runtime
from retivas.networks.model import require_training
from retivas.progress import Progress
from retivas.settings import Settings
from retivas.threads import thread_count

PARTS = LANDMARKS, TYPES, OUTLINE = "landmarks", "types", "outline"
"""The three networks. Each has a folder of that name in the model's file."""


class AnatomyOptions(Settings):
    """What `train` can be told. It always starts from the bundled weights."""

    minutes: float = Field(10.0, gt=0, le=10_000, description="How long to train")
    augment: float = Field(
        0.5, ge=0, le=1, description="Share of pictures degraded to look like other cameras"
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice")
    modality: Modality | None = Field(None, description="Kind of picture, if not to be recognised")


class AnatomyModel(Model):
    """Finds the disc, the fovea and the side, and tells arteries from veins."""

    Options = AnatomyOptions

    def __init__(self, card: Card, contents: Contents) -> None:
        super().__init__(card)
        names = {part: f"{part}/{runtime.INTEGER_NETWORK}" for part in PARTS}
        if missing := [name for name in names.values() if name not in contents]:
            raise InputError(f"it has no {missing[0]}")
        self._contents = contents
        self._networks = {part: contents[name].tobytes() for part, name in names.items()}

    @classmethod
    def train(
        cls, method: str, cases: Sequence[Case], options: Any, progress: Progress, cache: Cache
    ) -> Self:
        require_training()
        from retivas.anatomy.training import train_anatomy

        return cls(*train_anatomy(cases, options, progress, cache))

    @classmethod
    def from_contents(cls, card: Card, contents: Contents) -> Self:
        model = cls(card, contents)
        for network in model._networks.values():
            runtime.session(network, "cpu", thread_count())  # A damaged one fails here.
        return model

    def contents(self) -> Contents:
        return self._contents

    def landmarks(self, fundus: Fundus) -> Landmarks:
        """The disc, the fovea, the side and the eye's scale. They do not depend on the vessels."""
        return find_landmarks(self._network(LANDMARKS), self._network(OUTLINE), fundus)

    def type_maps(
        self, fundus: Fundus, vessels: Mask, landmarks: Landmarks, size: float = 0, flips: int = 1
    ) -> TypeMaps:
        """What the network makes of a colour picture's vessels. See `type_view` for `size`."""
        view = type_view(fundus, landmarks.scale, size)
        return type_maps(self._network(TYPES), view, vessels, landmarks, flips)

    def _network(self, part: str) -> Network:
        settings: dict[str, Any] = {"device": self.running.device, "multiple": MULTIPLE}
        return partial(runtime.run_flipped, self._networks[part], **settings)
