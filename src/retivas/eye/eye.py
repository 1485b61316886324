"""One eye: what was found in it, what a person corrected, and what is measured from both."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from retivas.anatomy.record import Anatomy, Side
from retivas.arrays import Floats, Mask
from retivas.errors import InputError, UnusableImageError
from retivas.eye.corrections import Corrections
from retivas.eye.findings import Findings, Provenance, StoredVessels
from retivas.eye.inputs import Pictures, named
from retivas.eye.packing import unpack_mask
from retivas.eye.quality import Doubts, Quality, doubts
from retivas.eye.row import row_of
from retivas.eye.stages import Stages
from retivas.eye.steps import Mark, NewMask, SetPixelSize, SetSide
from retivas.eye.unaided import Unaided
from retivas.imaging.fundus import Fundus
from retivas.models.base import Segmentation

if TYPE_CHECKING:
    from retivas.eye.strokes import StrokeLearner
    from retivas.morphometry.measures import Measures


class Eye:
    """A picture of a retina and all that follows from it. Get one from `analyse`.

    Each stage is computed once, when it is first asked for. An eye never changes, so threads may
    share one; `corrected` gives another, which redoes only what depends on the correction.
    """

    def __init__(self, unaided: Unaided, chosen: Corrections, earlier: Eye | None = None) -> None:
        self._unaided, self._request, self._chosen = unaided, unaided.request, chosen
        self._require_fit()
        drawn = chosen.edits("mask")
        masks = [step for step in drawn if isinstance(step, NewMask)]
        self._new_mask = masks[-1] if masks else None
        last = max((n for n, step in enumerate(drawn) if isinstance(step, NewMask)), default=-1)
        self._marks = [step for step in drawn[last + 1 :] if isinstance(step, Mark)]
        self._taught = [mark.stroke for mark in self._marks if mark.action == "teach"]
        start = unaided, chosen.from_nothing, self._new_mask
        vessels = start, self._marks, chosen.threshold
        anatomy = vessels, chosen.edits("types", "disc", "fovea", "side")
        keys = {
            "corrections": object(),
            **dict.fromkeys(("start", "learner"), start),
            "taught": (start, self._taught),
            **dict.fromkeys(("segmentation", "labels", "density"), vessels),
            "anatomy": anatomy,
            "measures": (anatomy, chosen.edits("pixel_size", "leave_out"), chosen.despite_quality),
        }
        self._stages: Stages = Stages(keys, earlier._stages if earlier else None)

    @property
    def path(self) -> str | os.PathLike[str] | None:
        """The eye's file, if it came from one."""
        return self._request.path

    @property
    def inputs(self) -> Pictures:
        """The photograph and any labels, as they were read."""
        return self._unaided.inputs

    @property
    def fundus(self) -> Fundus:
        """The photograph, with its field of view and modality. A bare mask has none."""
        return self._unaided.fundus

    @property
    def quality(self) -> Quality:
        """The photograph's `grade` and `flags`. The row adds any doubts about the results."""
        return self._unaided.quality

    @property
    def readable(self) -> Mask:
        """The field of view, less shadows, glare, lashes and lids."""
        return self._unaided.readable

    @property
    def segmentation(self) -> Segmentation:
        """The vessels, with all corrections. Any readable photograph has them."""
        return self._stages.get("segmentation", self._corrected_vessels)

    @property
    def probability(self) -> Floats:
        """The segmentation's. If only a mask was stored, the model that made it is run again."""
        is_corrected = "mask" in self._chosen.changes
        return (self.segmentation if is_corrected else self._unaided.probable).probability

    @property
    def mask(self) -> Mask:
        """The vessels of a photograph or of a bare mask, with all corrections."""
        if self.inputs.fundus:
            return self.segmentation.mask
        return self._stages.get("labels", self._corrected_labels)

    @property
    def density(self) -> float:
        """The share of the readable retina that the mask covers."""

        def share() -> float:
            vessels, retina = map(np.count_nonzero, (self.mask & self.readable, self.readable))
            return int(vessels) / max(int(retina), 1)

        return self._stages.get("density", share)

    @property
    def anatomy(self) -> Anatomy:
        """The disc, the fovea, the side, the arteries and the veins, with all corrections."""
        return self._stages.get("anatomy", self._corrected_anatomy)

    @property
    def measures(self) -> Measures:
        """All the measurements. Raises an `UnusableImageError` if there is an `obstacle`."""
        if self.obstacle:
            with named(self.path):
                raise UnusableImageError(self.obstacle)
        return self._measured()[0]

    @property
    def is_vouched_for(self) -> bool:
        """Whether it is measured whatever its grade: on request, or from a person's own labels."""
        return self.is_labelled or self._request.despite_quality or self._chosen.despite_quality

    @property
    def is_labelled(self) -> bool:
        """Whether its vessels were given as labels, or as a segmentation with its anatomy."""
        request = self._request
        return bool(self.inputs.labels or (request.anatomy and request.segmentation))

    @property
    def obstacle(self) -> str:
        """Why the eye is not measured, or nothing if it is."""
        is_drawn = self._new_mask or any(mark.stroke.kind == "vessel" for mark in self._marks)
        if self._chosen.from_nothing and not is_drawn:
            return "no vessel has been drawn yet"
        if self.is_labelled:
            return ""
        if self.is_vouched_for:  # A row of zeros would be no measurement.
            return "" if self.mask.any() else self.quality.reason or doubts({"density": 0}).reason
        return self.quality.reason or doubts({"density": self.density}).reason

    @property
    def pixel_size_um(self) -> float | None:
        """The pixel size that a person gave, which outranks the file's."""
        sizes = [s.microns for s in self._chosen.live.values() if isinstance(s, SetPixelSize)]
        return sizes[-1] if sizes else self._request.pixel_size_um

    @property
    def stated_side(self) -> tuple[Side | None, str]:
        """Which eye a person, the list or the file says that this is, and which of them said so."""
        steps, fundus = self._chosen.edits("side"), self.inputs.fundus
        sides: list[tuple[Any, str]] = [
            *((step.laterality, "review") for step in reversed(steps) if isinstance(step, SetSide)),
            (self._request.laterality, "list"),
            (fundus and fundus.laterality, "dicom"),
        ]
        return next((pair for pair in sides if pair[0]), (None, ""))

    @property
    def learner(self) -> StrokeLearner:
        """What learns from teaching strokes. Asking for it early makes the first one quicker."""
        from retivas.eye.strokes import StrokeLearner

        return self._stages.get("learner", lambda: StrokeLearner(self.fundus, self._start()))

    def row(self, *, measured: bool = True) -> dict[str, Any]:
        """The eye's row of `results.csv`, less the columns that name its file.

        Args:
            measured: Whether to find the anatomy and add the measurements.

        Returns:
            Plain values by column. Unless the `status` is "ok", `message` says why and every
            measurement is None.
        """
        return row_of(self, self._chosen, measured=measured)

    def doubts(self, *, measured: bool = True) -> Doubts:
        """What the mask and, if `measured`, the measurements say against themselves."""
        if measured and not self.obstacle:
            return self._measured()[1]
        is_judged = self.inputs.fundus and (self.is_vouched_for or not self.quality.reason)
        return doubts({"density": self.density} if is_judged else {})

    def provenance(self, *, anatomy: bool = True) -> Provenance:
        """The models and settings behind the grade, the vessels and, if wanted, the anatomy."""
        return self._unaided.provenance(anatomy=anatomy)

    def findings(self, *, vessels: bool = True, anatomy: bool = True) -> Findings:
        """What was found before any correction, from which `analyse` opens the eye again.

        Args:
            vessels: Whether to find and include the vessels. The grade is always included.
            anatomy: Likewise the types and landmarks.
        """
        return self._unaided.findings(
            vessels=vessels, anatomy=vessels and anatomy, probability=False
        )

    @property
    def corrections(self) -> Corrections:
        """The corrections so far, tied to this picture and ready to be stored."""
        return self._stages.get("corrections", self._tied)

    def corrected(self, *steps: object, **choices: object) -> Eye:
        """This eye with more steps, other choices or another review; see `Corrections`.

        Examples:
            >>> eye = eye.corrected({"action": "side", "laterality": "left"}, review="accepted")
        """
        return self.with_corrections(self.corrections.changed(**choices).with_steps(*steps))

    def with_corrections(self, corrections: Corrections) -> Eye:
        """This eye with other corrections in place of its own, such as some that are rewound.

        Raises:
            InputError: They were made on another picture.
        """
        unaided, own = self._unaided, self.corrections
        is_same_start = (corrections.model, corrections.modality) == (own.model, own.modality)
        if not is_same_start or corrections.findings not in (None, own.findings):
            choices = corrections.modality, corrections.model
            unaided = Unaided(self._request, corrections.findings, *choices, unaided)
        return Eye(unaided, corrections, self)

    def __repr__(self) -> str:
        return f"<eye in {self.path}>" if self.path else "<eye>"

    def _require_fit(self) -> None:
        chosen, stored, shape = self._chosen, self._unaided.stored, self.inputs.shape
        with named(self.path):
            if chosen.picture and not set(chosen.picture) & set(self._unaided.identity):
                other = f" ({chosen.name})" if chosen.name else ""
                raise InputError(f"the corrections were made on another picture{other}")
            for kind, sized in (("corrections", chosen), ("findings", stored)):
                if sized and sized.width and (sized.height, sized.width) != shape:
                    size = f"{sized.width}x{sized.height} pixels"
                    raise InputError(f"the {kind} are of another picture, which has {size}")

    def _tied(self) -> Corrections:
        chosen, unaided, path = self._chosen, self._unaided, self.path
        findings = chosen.findings if chosen.is_settled else None
        if chosen.is_settled and not findings:
            findings = unaided.findings(vessels=True, anatomy=True, probability=True)
        height, width = self.inputs.shape
        tie = {"picture": unaided.identity, "width": width, "height": height, "findings": findings}
        name = chosen.name or (Path(path).name if path else "")
        return chosen.model_copy(update=tie | {"name": name})

    def _start(self) -> Segmentation | None:
        """What the strokes refine, rounded as it is stored, so that they give the same later."""

        def choose() -> Segmentation | None:
            if self._new_mask:
                return self._unaided.opened(
                    StoredVessels(mask=self._new_mask.vessels, threshold=0.5)
                )
            if self._chosen.from_nothing:
                return None
            found = self._unaided.probable
            return self._unaided.opened(
                StoredVessels.of(found.mask, found.threshold, found.probability)
            )

        return self._stages.get("start", choose)

    def _corrected_vessels(self) -> Segmentation:
        if "mask" not in self._chosen.changes:
            return self._unaided.segmentation
        from retivas.eye.strokes import edited

        result = self._start()
        if any(result or stroke.kind == "vessel" for stroke in self._taught):
            result = self._stages.get("taught", lambda: self.learner.segment(self._taught))
        result = result or Segmentation(self.fundus, np.zeros(self.inputs.shape, np.float32), 0.5)
        # The pixels under a stroke are certain at any threshold, and the last stroke wins.
        result = edited(result, [mark.stroke for mark in self._marks if not mark.under_paint])
        return result.at(self._chosen.threshold or result.threshold)

    def _corrected_labels(self) -> Mask:
        mask = self._unaided.mask
        if self._new_mask:
            mask = unpack_mask(self._new_mask.vessels, mask.shape)
        if not self._marks:
            return mask
        from retivas.eye.strokes import painted

        return painted(mask, [mark.stroke for mark in self._marks])

    def _corrected_anatomy(self) -> Anatomy:
        anatomy, chosen = self._unaided.anatomy, self._chosen
        if chosen.changes:
            from retivas.eye import retyping

            if "mask" in chosen.changes:
                anatomy = retyping.on_mask(anatomy, self._unaided.mask, self.mask)
            steps = chosen.edits("types", "disc", "fovea")
            anatomy = retyping.with_steps(anatomy, self.mask, steps)
        side, _ = self.stated_side
        return replace(anatomy, laterality=side) if side else anatomy

    def _measured(self) -> tuple[Measures, Doubts]:
        from retivas.eye.measuring import measure_eye

        return self._stages.get("measures", lambda: measure_eye(self, self._request, self._chosen))
