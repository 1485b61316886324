"""Where the retina cannot be read, from the network's maps."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from retivas.arrays import Floats, Mask
from retivas.eye.quality.network import COVERS, Reading
from retivas.imaging.resample import blur, centiles

SURE = 0.65
"""A hidden patch needs this probability somewhere, and reaches as far as a probability of 0.5."""
SMALLEST = 0.01
"""Of the field of view. A smaller patch is more likely a scar, an exudate or the disc."""
LOST_CLARITY, LOST_AGAINST_BEST = 0.3, 2.0
"""Vessels are lost below this clarity, if that is also so far below the picture's best quarter.

A picture that is faint all over is thus graded down as a whole, and keeps what vessels it shows.
"""


@dataclass(frozen=True, eq=False)
class Hidden:
    """The hidden part of a field of view."""

    probability: Floats
    """For each cell: above 0.5 where it is hidden."""
    shares: dict[str, float]
    """Of the field of view, by the flag for what hides it."""

    @classmethod
    def of(cls, reading: Reading) -> Self:
        """Keep the large, sure patches of shadow, glare, lashes and lost vessels."""
        inside = reading.inside
        clarity = _within(reading.clarity, inside)
        best = centiles(clarity[inside >= inside.max() / 2], 0.75).item()
        lost = np.clip(0.5 + min(LOST_CLARITY, best - LOST_AGAINST_BEST) - clarity, 0, 1)
        causes = np.stack([*(_within(cover, inside) for cover in reading.covers), lost])
        probability = causes.max(axis=0)
        if not (probability * inside > SURE).any():
            return cls(np.zeros_like(inside), dict.fromkeys((*COVERS, "faint"), 0.0))
        count, labels = cv2.connectedComponents((probability > 0.5).view(np.uint8))
        patches = np.asarray(labels, np.int32)
        area = np.bincount(patches.ravel(), inside.ravel(), count) / (inside.sum() + 1e-6)
        is_kept = (area >= SMALLEST) & np.isin(range(count), patches[probability * inside > SURE])
        is_hidden = is_kept[patches] & (patches > 0)
        probability[(patches > 0) & ~is_hidden] = 0
        cause = np.where(causes[:-1].max(axis=0) > 0.3, causes[:-1].argmax(axis=0), len(COVERS))
        shares = np.bincount(cause[is_hidden], inside[is_hidden], len(causes)) / (
            inside.sum() + 1e-6
        )
        return cls(probability, dict(zip((*COVERS, "faint"), shares.tolist(), strict=True)))

    @property
    def cells(self) -> Mask:
        """Whether each cell is hidden."""
        return self.probability > 0.5

    @property
    def share(self) -> float:
        """Of the field of view, whatever the cause."""
        return sum(self.shares.values())

    @property
    def flags(self) -> list[str]:
        """The main causes."""
        least = max(self.shares.values()) / 3
        return [flag for flag, share in self.shares.items() if share > least]

    def rows(self) -> tuple[bytes, ...]:
        """As `Quality.hidden` holds it. Few levels are kept, so that it packs small."""
        if not self.cells.any():
            return ()
        levels = np.round(np.clip(2 * self.probability - 0.5, 0, 1) * 15).astype(np.uint8) * 17
        return tuple(map(bytes, levels))


def _within(cells: Floats, inside: Floats) -> Floats:
    """Smooth a map a little, and continue it outwards, where the network learnt nothing."""
    weight = inside * inside + np.float32(1e-6)
    return np.asarray(blur(cells * weight, 0.8) / blur(weight, 0.8), np.float32)
