"""The stages that need no person: reading, grading, and what the networks find."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from retivas.anatomy.record import Anatomy, Side
from retivas.arrays import Mask
from retivas.errors import UnusableImageError
from retivas.eye import quality
from retivas.eye.findings import Findings, Provenance, StoredAnatomy, StoredVessels
from retivas.eye.inputs import Pictures, Subject, named, read_inputs
from retivas.eye.quality import Glance, Quality
from retivas.eye.stages import Stages
from retivas.imaging.fundus import Fundus
from retivas.io.cases import Source
from retivas.io.hashing import digest
from retivas.models.base import Model, Segmentation
from retivas.models.registry import DEFAULT, ModelSource
from retivas.threads import start_early


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `analyse`, which describes them."""

    image: Subject | None
    model: Model
    anatomy_model: ModelSource
    models: Callable[[str], Model]
    fov: Source | None
    modality: str | None
    labels: Source | None
    disc: Source | None
    anatomy: Anatomy | None
    pixel_size_um: float | None
    assume_scale: str | None
    laterality: Side | None
    prune_px: float | None
    despite_quality: bool

    @property
    def path(self) -> str | os.PathLike[str] | None:
        """The eye's file, if it came from one."""
        source = self.labels if self.image is None else self.image
        return source if isinstance(source, str | os.PathLike) else None

    @property
    def segmentation(self) -> Segmentation | None:
        return self.image if isinstance(self.image, Segmentation) else None


class Unaided:
    """An eye before any correction. Each part is the stored one, else the given one, else found.

    Args:
        modality: The kind of picture, if it was chosen for this eye alone.
        model: Likewise, the name of the vessel model.
        earlier: The same request with other choices, so that the file is not read again.
    """

    def __init__(
        self,
        request: Request,
        stored: Findings | None,
        modality: str | None,
        model: str | None,
        earlier: Unaided | None = None,
    ) -> None:
        self.request, self.stored = request, stored
        self._modality, self._model_name = modality or request.modality, model
        keys: dict[str, object] = dict.fromkeys(("inputs", "identity"), self._modality)
        found = "glance", "quality", "readable", "vessels", "probable", "anatomy"
        keys |= dict.fromkeys(found, object())
        self._stages: Stages = Stages(keys, earlier._stages if earlier else None)

    @property
    def inputs(self) -> Pictures:
        return self._stages.get("inputs", self._read)

    @property
    def identity(self) -> tuple[str, ...]:
        """Short hashes of the file, if there is one, and of the pixels."""
        parts = self.request.path, self.inputs.picture
        return self._stages.get(
            "identity", lambda: tuple(digest(p)[:16] for p in parts if p is not None)
        )

    @property
    def fundus(self) -> Fundus:
        if (fundus := self.inputs.fundus) is None:
            with named(self.request.path):
                raise UnusableImageError("this looks like a mask, not a photograph")
        return fundus

    @property
    def quality(self) -> Quality:
        return self._stages.get("quality", self._graded)

    @property
    def readable(self) -> Mask:
        """Where the retina can be read. All of a poor picture counts, so that its faults show."""
        return self._stages.get("readable", self._less_hidden)

    @property
    def segmentation(self) -> Segmentation:
        return self._stages.get("vessels", self._segmented)

    @property
    def probable(self) -> Segmentation:
        """The same mask, with the model's probabilities even where only the mask was stored."""
        return self._stages.get("probable", self._with_probabilities)

    @property
    def mask(self) -> Mask:
        labels = self.inputs.labels
        return labels.vessels if labels and not self.inputs.fundus else self.segmentation.mask

    @property
    def anatomy(self) -> Anatomy:
        return self._stages.get("anatomy", self._examined)

    def opened(self, vessels: StoredVessels) -> Segmentation:
        probability = partial(vessels.opened, self.inputs.shape)
        return Segmentation(self.fundus, probability, vessels.threshold)

    def provenance(self, *, anatomy: bool) -> Provenance:
        request, stored, has_photograph = self.request, self.stored, bool(self.inputs.fundus)
        known = dict(stored.provenance) if stored and stored.vessels else self._vessel_provenance()
        if has_photograph and not (stored and stored.quality):
            known["quality_digest"] = quality.digest()
        if not anatomy or request.anatomy or not has_photograph:
            known["anatomy_digest"] = ""
        elif not (stored and stored.anatomy):
            from retivas.anatomy import api

            known["anatomy_digest"] = api.digest(request.anatomy_model)
        return Provenance(**known)

    def findings(self, *, vessels: bool, anatomy: bool, probability: bool) -> Findings:
        height, width = self.inputs.shape
        has_photograph, kept = bool(self.inputs.fundus), None
        if vessels and has_photograph:
            found = self.probable if probability else self.segmentation
            kept = StoredVessels.of(
                found.mask, found.threshold, found.probability if probability else None
            )
        return Findings(
            width=width,
            height=height,
            provenance=self.provenance(anatomy=anatomy),
            quality=self.quality.encode().decode() if has_photograph else None,
            vessels=kept,
            anatomy=StoredAnatomy.of(self.anatomy) if anatomy and has_photograph else None,
        )

    @property
    def _model(self) -> Model:
        usual, name = self.request.model, self._model_name
        return self.request.models(name).run_with(**dict(usual.running)) if name else usual

    def _vessel_provenance(self) -> dict[str, str]:
        request, known, chosen = self.request, {}, {"input": "masks"}
        if not self.inputs.labels and not request.segmentation:
            model = self._model
            known = {"model": model.card.method, "model_digest": model.digest}
            chosen = model.running.model_dump()
        fov = "" if request.fov is None else digest(request.fov)[:16]
        chosen |= {"modality": self._modality or "", "fov": fov}
        return known | {"settings": " ".join(f"{k}={v}" for k, v in chosen.items() if v)}

    def _read(self) -> Pictures:
        request = self.request
        masks = {"fov": request.fov, "labels": request.labels, "disc": request.disc}
        return read_inputs(request.image, modality=self._modality, **masks)

    def _graded(self) -> Quality:
        if self.stored and self.stored.quality:
            return Quality.decode(self.stored.quality)
        return quality.graded(self._glance)

    @property
    def _glance(self) -> Glance:
        device = self.request.model.running.device
        return self._stages.get("glance", lambda: quality.glance(self.fundus, device))

    def _less_hidden(self) -> Mask:
        fov, is_graded = self.fundus.fov, self.stored and self.stored.quality
        if not (is_graded or self._glance.hidden.cells.any()):
            return fov  # Whatever the grade, which `segment` then never needs.
        return fov if self.quality.reason else self.quality.readable(fov)

    def _segmented(self) -> Segmentation:
        if self.stored and self.stored.vessels:
            return self.opened(self.stored.vessels)
        if labels := self.inputs.labels:
            return Segmentation(self.fundus, partial(labels.vessels.astype, np.float32), 0.5)
        if given := self.request.segmentation:
            return given
        return self._by_model()

    def _by_model(self) -> Segmentation:
        model, fundus = self._model, self.fundus
        # The papers' methods are baselines, so their maps stay as published.
        if model.card.method != DEFAULT:
            return model.segment(fundus)
        start_early(lambda: self.readable)
        found = model.segment(fundus)
        return found if self.readable is found.fov else found.within(self.readable)

    def _with_probabilities(self) -> Segmentation:
        found, stored = self.segmentation, self.stored
        is_bare = stored and stored.vessels and stored.vessels.probability is None
        if not (stored and is_bare) or stored.provenance.model_digest != self._model.digest:
            return found
        again = self._by_model()
        probability = again.probability
        if np.array_equal(again.mask, found.mask):  # Another processor may round differently.
            return again
        return self.opened(StoredVessels.of(found.mask, found.threshold, probability))

    def _examined(self) -> Anatomy:
        inputs, anatomy = self.inputs, self.request.anatomy
        if self.stored and self.stored.anatomy:
            return self.stored.anatomy.opened(inputs.shape)
        if anatomy:
            for name in ("disc", "arteries", "veins"):
                inputs.fitting(getattr(anatomy, name), name)
        elif inputs.fundus:
            from retivas.anatomy.api import examine

            device = self.request.model.running.device
            anatomy = examine(self.segmentation, self.request.anatomy_model, device)
        else:
            arteries, veins = np.zeros((2, *inputs.shape), bool)
            notes = "a mask shows no optic disc", "a mask does not tell arteries from veins"
            anatomy = Anatomy(None, arteries, veins, *notes, fovea_note="a mask shows no fovea")
        return inputs.labelled(anatomy)
