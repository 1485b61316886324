"""The small network that reads a picture: what it is of, what hides it, and how clear it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from retivas.arrays import Floats, Mask, Pixels
from retivas.errors import InputError, UsageError
from retivas.imaging.arcsinh import arcsinh
from retivas.imaging.fundus import Fundus, View
from retivas.imaging.modality import green_channel
from retivas.io.cases import Case
from retivas.models.base import Model
from retivas.models.cache import Cache
from retivas.models.card import Card
from retivas.models.modelfile import Contents
from retivas.networks import runtime
from retivas.progress import Progress
from retivas.settings import Settings

SIDE = 384
"""The longer side of the view that the network reads."""
CELL = 8
"""The side of a cell of its maps, in that view's pixels."""
KINDS = ("retina", "not_a_retina", "oct", "oct_angiography", "vessel_map")
COVERS = ("shadow", "glare", "lashes")

_BLOCK = 4  # Each block of this many pixels a side becomes one position, with a plane per pixel.
_BACKGROUND = 9  # Pixels. Detail is the difference from a mean this wide.
_AROUND = 7, 7  # Blocks.
PLANES = _BLOCK**2 + 6
"""Green detail, then the coarse contrast of red and green, the colours, and the field of view."""
_LOG_LEVELS = np.log((np.arange(256, dtype=np.float32) + 4) / 64)


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network makes of a view. Each map has one value for each cell."""

    kinds: dict[str, float]
    """The probability of each of `KINDS`."""
    inside: Floats
    """The share of each cell that is in the field of view."""
    covers: Floats
    """(3, rows, columns) probabilities of each of `COVERS`."""
    clarity: Floats
    """The depth of a middling vessel over the grain, as a logarithm to base 2."""
    blur: Floats
    """The deviation of a Gaussian blur, in thousandths of the width of a 45-degree field."""
    vessels: Floats
    """How thickly vessels lie, on no particular scale."""


def planes_of(pixels: Pixels, fov: Mask) -> Floats:
    """The network's input for a grey or RGB picture of at most `SIDE` pixels each way.

    Levels are not normalised, because vessels one level deep are lost however they are scaled.
    """
    margins = 0, SIDE - fov.shape[0], 0, SIDE - fov.shape[1], cv2.BORDER_CONSTANT
    padded = np.asarray(cv2.copyMakeBorder(pixels, *margins), np.uint8)
    inside = cv2.copyMakeBorder(fov.view(np.uint8), *margins)
    green = green_channel(padded).astype(np.float32)
    detail = (green - cv2.blur(green, (_BACKGROUND, _BACKGROUND))) / 2
    square = np.ones((_BACKGROUND, _BACKGROUND), np.uint8)
    detail *= cv2.erode(inside, square, borderValue=(0,)) / np.sqrt(1 + np.abs(detail) / 2)
    blocks = SIDE // _BLOCK
    planes = np.empty((PLANES, blocks, blocks), np.float32)
    split = detail.reshape(blocks, _BLOCK, blocks, _BLOCK).transpose(1, 3, 0, 2)
    planes[:-6] = split.reshape(-1, blocks, blocks)
    planes[-1] = inside[_BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
    colours = np.atleast_3d(np.asarray(cv2.resize(padded, (blocks, blocks)), np.uint8))
    planes[-4:-1] = _LOG_LEVELS[colours.transpose(2, 0, 1)] * planes[-1]
    # A lash darkens red as much as green, and a vessel does not.
    around = cv2.blur(planes[-1], _AROUND) + np.float32(1e-3)
    for level, out in zip(planes[-4:-2], planes[-6:-4], strict=True):
        out[:] = arcsinh(16 * planes[-1] * (level - cv2.blur(level, _AROUND) / around))
    return planes


class QualityModel(Model):
    """The `quality` method. It finds no vessels: see `read`."""

    Options = Settings

    def __init__(self, card: Card, contents: Contents) -> None:
        super().__init__(card)
        if runtime.NETWORK not in contents:
            raise InputError(f"it has no {runtime.NETWORK}")
        self._contents, self._network = contents, contents[runtime.NETWORK].tobytes()

    @classmethod
    def train(
        cls, method: str, cases: Sequence[Case], options: Settings, progress: Progress, cache: Cache
    ) -> Self:
        raise UsageError(
            "the quality network learns from degraded pictures, not from labels: "
            "its recipe is training/quality.py"
        )

    @classmethod
    def from_contents(cls, card: Card, contents: Contents) -> Self:
        return cls(card, contents)

    def contents(self) -> Contents:
        return self._contents

    def view(self, fundus: Fundus) -> View:
        """The field of view, `SIDE` pixels along its longer side whatever its shape."""
        sides = np.multiply(fundus.fov[fundus.box].shape, fundus.stretch[::-1])
        return fundus.view(fundus.diameter * SIDE / float(sides.max()), exact=True)

    def read(self, view: View) -> Reading:
        """Run the network on one of this model's views."""
        planes = planes_of(view.pixels, view.fov)
        (maps,) = runtime.run_flipped(self._network, planes, flips=1, device=self.running.device)
        logits = maps[-len(KINDS) :, 0, 0]
        rows, columns = (max(1, round(side / CELL)) for side in view.shape)
        maps = maps[:, :rows, :columns]
        inside = cv2.resize(
            view.fov.astype(np.float32), (columns, rows), None, 0, 0, cv2.INTER_AREA
        )
        odds = np.exp(logits - logits.max())
        return Reading(
            kinds=dict(zip(KINDS, (odds / odds.sum()).tolist(), strict=True)),
            inside=np.asarray(inside, np.float32),
            covers=runtime.logistic(maps[: len(COVERS)]),
            clarity=maps[len(COVERS)],
            blur=np.sqrt(np.maximum(4 ** maps[len(COVERS) + 1] - 1, 0)),
            vessels=np.maximum(maps[len(COVERS) + 2], 0),
        )
