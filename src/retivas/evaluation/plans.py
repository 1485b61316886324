"""What is to be scored: a ready model, another tool's maps, or a method under a protocol.

Making a plan checks all that can be checked quickly. The work is done as its trials are run.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache as remembered
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from retivas.arrays import Array
from retivas.errors import InputError, UsageError
from retivas.evaluation import protocols
from retivas.evaluation.pairing import Prediction, pair_predictions
from retivas.evaluation.predictions import read_probability
from retivas.evaluation.protocols import Fold
from retivas.evaluation.scoring import Found, Scoring, Trial, load_for_scoring
from retivas.imaging.fundus import Fundus
from retivas.io.cases import Case, Output
from retivas.io.datasets import labelled_with, person_of
from retivas.io.hashing import digest
from retivas.models.base import Model, Running, Segmentation
from retivas.models.cache import Cache, case_digest, mark_used
from retivas.models.registry import ALL_METHODS, load_model, method_named, model_type
from retivas.models.window import Window, WindowedCase
from retivas.progress import Progress
from retivas.settings import Settings


@dataclass(frozen=True)
class ScoringPlan:
    protocol: dict[str, Any]
    images: int
    scoring: Scoring
    trials: Callable[[Cache, Progress], Iterable[Trial]]


def plan_models(
    cases: Sequence[Case], model: Model, anatomy_model: Model | None, scoring: Scoring
) -> ScoringPlan:
    """Score a model that is already trained, and perhaps an anatomy model on its vessels."""
    if anatomy_model is not None:
        model.require("vessels")
    outputs = model.card.outputs + (anatomy_model.card.outputs if anatomy_model else ())
    cases = labelled_with(cases, outputs)
    protocol: dict[str, Any] = {"name": "test set", "method": model.card.method}
    models = dict(zip(("model", "anatomy_model"), _roles(model, anatomy_model), strict=True))
    for role, each in models.items():
        protocol |= {role: each.digest, f"{role}_file": each.file} if each else {}
    key = [each.digest for each in models.values() if each]
    segment = partial(_segment, lambda: model, scoring, anatomy_model=anatomy_model)
    trials = [Trial(case, key, segment, outputs=_shared(case, outputs)) for case in cases]
    return ScoringPlan(protocol, len(cases), scoring, lambda *_: trials)


def plan_predictions(cases: Sequence[Case], folder: Path, scoring: Scoring) -> ScoringPlan:
    """Score the maps that some other tool saved."""
    cases = labelled_with(cases, ("vessels",))
    files = pair_predictions(folder, cases)

    def read(prediction: Prediction, fundus: Fundus) -> Found:
        load = partial(read_probability, shape=fundus.fov.shape, stretch=scoring.resize)
        result = Segmentation(fundus, load(prediction.probability) * fundus.fov, 0.5)
        return Found(result, load(prediction.mask) > 0.5 if prediction.mask else None)

    def trials(cache: Cache, progress: Progress) -> Iterator[Trial]:
        for case in cases:
            contents = [digest(path) for path in files[case.name] if path]
            yield Trial(case, contents, partial(read, files[case.name]))

    example = [path.relative_to(folder).as_posix() for path in files[cases[0].name] if path]
    protocol = {"name": "predictions", "method": folder.resolve().name, "example_files": example}
    return ScoringPlan(protocol, len(cases), scoring, trials)


@dataclass(frozen=True)
class MethodPlanner:
    """A method with its settings, to be planned under one of the protocols that train."""

    method: str
    options: Settings
    scoring: Scoring

    @classmethod
    def of(cls, method: str, options: Mapping[str, object], scoring: Scoring) -> MethodPlanner:
        method = method_named(method)
        checked = model_type(method).Options.checked({**options, "modality": scoring.modality})
        return cls(method, checked, scoring)

    @property
    def _outputs(self) -> tuple[Output, ...]:
        return ALL_METHODS[self.method].outputs

    def separate(
        self, train: Sequence[Case], test: Sequence[Case], name: str = "separate"
    ) -> ScoringPlan:
        """Train once, on other images than those that are scored."""
        train, test = (labelled_with(cases, self._outputs) for cases in (train, test))
        learnt = {digest(case.image) for case in train}
        if both := [case.name for case in test if digest(case.image) in learnt]:
            raise UsageError(
                f"{both[0]} is among both the training and the test images. Name another dataset "
                "to train on, or use leave-one-out or k-fold"
            )
        protocol = {"name": name, "training_images": len(train)}
        return self._plan(protocol, test, lambda _: [Fold(train, test)])

    def rotating(self, cases: Sequence[Case], folds: int | None = None) -> ScoringPlan:
        """Cross-validate in some folds, or by leaving one person out at a time."""
        cases = labelled_with(cases, self._outputs)
        parts = protocols.parts(cases, folds, self.options.model_dump()["seed"])
        protocol: dict[str, Any] = {"name": "leave-one-out"}
        if folds:
            protocol = {"name": "k-fold", "folds": [[case.name for case in part] for part in parts]}
        protocol["people"] = len(set(map(person_of, cases)))

        def rotate(cache: Cache) -> Iterator[Fold]:
            return protocols.rotating([c for c in cases if self._teaches(c, cache)], parts)

        return self._plan(protocol, cases, rotate)

    def windowed(self, cases: Sequence[Case], window: Window) -> ScoringPlan:
        """Train on a window of each image, and score the rest of it."""
        if "vessels" not in self._outputs:
            raise UsageError("only a method that finds vessels can learn from a window")
        cases = labelled_with(cases, self._outputs)
        protocol = {"name": "window", "window": list(window)}
        return self._plan(protocol, cases, lambda _: protocols.windows(cases, window))

    def _teaches(self, case: Case, cache: Cache) -> bool:
        def look() -> dict[str, Array]:
            fundus, loaded = load_for_scoring(case, self.scoring.modality)
            return {"any": np.array((loaded.labels & fundus.fov).any())}

        return "vessels" not in self._outputs or bool(
            cache.arrays(case, "has vessels", look)["any"]
        )

    def _plan(
        self,
        protocol: dict[str, Any],
        cases: Sequence[Case],
        folds: Callable[[Cache], Iterable[Fold]],
    ) -> ScoringPlan:
        def trials(cache: Cache, progress: Progress) -> Iterator[Trial]:
            for train, test in folds(cache):
                if not train:
                    raise InputError(f"no image but {test[0].name} has any labelled vessels")
                key = self.method, self.options, [case_digest(case) for case in train]
                model = remembered(partial(self._fitted, key, train, cache, progress))
                segment = partial(_segment, model, self.scoring)
                window = train[0].window if isinstance(train[0], WindowedCase) else None
                yield from (
                    Trial(case, key, segment, window, _shared(case, self._outputs)) for case in test
                )

        recorded = {"method": self.method, "options": self.options.model_dump(mode="json")}
        return ScoringPlan(protocol | recorded, len(cases), self.scoring, trials)

    def _fitted(
        self, key: object, cases: Sequence[Case], cache: Cache, progress: Progress
    ) -> Model:
        path = None if cache.is_temporary else cache.path(key, ".rvm")
        if path and path.exists():
            with suppress(InputError):  # A damaged model is fitted again.
                mark_used(path)
                return load_model(path)
        model = model_type(self.method).train(self.method, cases, self.options, progress, cache)
        if path:
            model.save(path)
        return model


def _shared(case: Case, outputs: Sequence[Output]) -> tuple[Output, ...]:
    return tuple(output for output in case.labelled if output in outputs)


def _roles(model: Model, anatomy_model: Model | None) -> tuple[Model, Model | None]:
    """The model that finds the vessels, and any that finds the anatomy from them."""
    return (model, anatomy_model) if "vessels" in model.card.outputs else (load_model(), model)


def _segment(
    source: Callable[[], Model],
    scoring: Scoring,
    fundus: Fundus,
    anatomy_model: Model | None = None,
) -> Found:
    model, anatomy_model = _roles(source(), anatomy_model)
    running = Running.part_of(scoring).model_dump()
    result = model.run_with(**running).segment(fundus)
    return Found(result, None, model, anatomy_model and anatomy_model.run_with(**running))
