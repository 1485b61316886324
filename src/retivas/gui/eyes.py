"""The few eyes that are open, so that a correction repeats only what depends on it."""

import math
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from retivas.errors import UsageError
from retivas.eye.corrections import Corrections
from retivas.eye.eye import Eye
from retivas.eye.stages import Stages
from retivas.study.items import Item, Measuring
from retivas.study.stamps import short_hash
from retivas.study.study import Study

_REMEMBERED_PIXELS = 20_000_000
"""Besides the image in view. Each pixel costs some 25 bytes."""
_REMEMBERED_EYES = 6


def version_of(item: Item) -> str:
    """It changes with all that a person or a command can change about an image."""
    return short_hash(item.corrections_digest, dict(item.attached), _settings(item))


def _settings(item: Item) -> object:
    """An image of `retivas segment` is measured once corrected, which changes nothing here."""
    recipe = replace(item.recipe, kinds=(), measuring=item.recipe.measuring or Measuring())
    return item.path, recipe, item.pixel_size_um, item.laterality, dict(item.companions)


def _modified(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.exists() else None


@dataclass(frozen=True)
class OpenEye:
    item: Item
    eye: Eye
    source: str
    """A key of all that the eye was opened from, but for its corrections."""
    labels: Path | None
    earlier_model: str
    """The method that found its vessels, if that model has since been replaced or deleted."""

    def versions(self) -> dict[str, str]:
        """Keys that change whenever a stage's result may. The page caches by them."""
        chosen = self.eye.corrections
        fundus = short_hash(self.source, chosen.modality)
        model = self.item.model, self.earlier_model
        start = short_hash(fundus, model, chosen.from_nothing, chosen.despite_quality)
        vessels = short_hash(start, chosen.edits("mask"), chosen.threshold)
        return {
            "photo": self.source,
            "fundus": fundus,
            "start": start,
            "vessels": vessels,
            "measures": short_hash(vessels, list(chosen.live.values())),
            "labels": short_hash(_modified(self.labels)),
        }


class OpenEyes:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._open = OrderedDict[int, OpenEye]()
        self._asides: dict[str, Stages] = {}
        self._lock = threading.Lock()
        self._turns = defaultdict[int, threading.RLock](threading.RLock)

    def open(self, image: int, *, remember: bool = True) -> OpenEye:
        """With `remember` off, as in a pass over all images, the one in view is not displaced."""
        with self._turn(image):
            item, known = self._study.item(image), self._open.get(image)
            fov, labels = (self._study.attachment(image, part) for part in ("fov", "labels"))
            source = short_hash(_settings(item), _modified(item.path), _modified(fov))
            if not known or known.source != source:
                eye = self._study.eye(image)
                item = self._study.item(image)  # Opening takes in a mask that was edited by hand.
            elif known.item.corrections_digest != item.corrections_digest:
                eye = known.eye.with_corrections(self._study.corrections(image) or Corrections())
            else:
                eye = known.eye
            opened = OpenEye(item, eye, source, labels, self._earlier_model(item, eye))
            if remember:
                self._remember(opened)
            return opened

    def change(
        self, image: int, change: Callable[[Eye], Corrections], version: str | None = None
    ) -> None:
        """Store what follows from the eye as it now is, so two pages never undo each other.

        Raises:
            UsageError: The image is no longer at the `version` that the user saw.
        """
        with self._turn(image):
            before = self.open(image)
            if version not in (None, version_of(before.item)):
                raise UsageError(f"{before.item.file} has changed meanwhile; look at it again")
            eye = before.eye.with_corrections(change(before.eye))
            item = self._study.correct(image, eye.corrections)
            earlier = self._earlier_model(item, eye)
            self._remember(replace(before, item=item, eye=eye, earlier_model=earlier))

    def change_unopened(self, image: int, change: Callable[[Corrections], Corrections]) -> None:
        """For a change that needs no picture, and so suits many at once, or an unreadable one."""
        with self._turn(image):
            self._study.correct(image, lambda chosen: change(chosen or Corrections()))

    def aside[Value](self, name: str, key: object, make: Callable[[], Value]) -> Value:
        """The latest of something that is shown beside an eye, such as another model's mask."""
        with self._lock:
            stages = self._asides[name] = Stages({name: key}, self._asides.get(name))
        return stages.get(name, make)

    def close(self, image: int) -> None:
        with self._lock:
            self._open.pop(image, None)
            self._asides.clear()

    def _earlier_model(self, item: Item, eye: Eye) -> str:
        if not (kept := eye.corrections.findings) or item.recipe.masks:
            return ""
        is_there = item.model in self._study.model_keys()
        is_same = is_there and self._study.model(item.model).digest == kept.provenance.model_digest
        return "" if is_same else kept.provenance.model

    def _turn(self, image: int) -> threading.RLock:
        with self._lock:
            return self._turns[image]

    def _remember(self, opened: OpenEye) -> None:
        with self._lock:
            self._open.pop(opened.item.id, None)
            while len(self._open) >= _REMEMBERED_EYES or self._pixels() > _REMEMBERED_PIXELS:
                self._open.popitem(last=False)
            self._open[opened.item.id] = opened

    def _pixels(self) -> int:
        return sum(math.prod(opened.eye.inputs.shape) for opened in self._open.values())
