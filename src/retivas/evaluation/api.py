"""Scoring a model or another tool's maps on a test set, or a method by cross-validation."""

import os
from pathlib import Path

from retivas.errors import UsageError
from retivas.evaluation.plans import MethodPlanner, plan_models, plan_predictions
from retivas.evaluation.results import Evaluation
from retivas.evaluation.runner import run_plan
from retivas.evaluation.scoring import Scoring
from retivas.io.datasets import Dataset, dataset_name, load_dataset
from retivas.models.cache import Cache
from retivas.models.registry import CACHE_GB, DEFAULT, ModelSource, load_model
from retivas.progress import Progress, silent


def evaluate(
    dataset: Dataset,
    model: ModelSource | None = None,
    *,
    anatomy_model: ModelSource | None = None,
    predictions: str | os.PathLike[str] | None = None,
    method: str | None = None,
    leave_one_out: bool = False,
    folds: int | None = None,
    threshold: float | None = None,
    include_seen: bool = False,
    modality: str | None = None,
    quality: str | None = None,
    device: str | None = None,
    resize: bool = False,
    pictures: bool = False,
    cache: str | os.PathLike[str] | None = None,
    cache_gb: float = CACHE_GB,
    progress: Progress = silent,
    **options: object,
) -> Evaluation:
    """Score vessels, their types, discs and foveas against labels, inside the field of view.

    Args:
        dataset: A folder, a CSV list, or a list of those, of `Case`s or of (image, labels) pairs.
        model: The model to score, on what it finds. With nothing named, the bundled models are
            scored on all that is labelled.
        anatomy_model: A model of types, discs and foveas, to score beside `model`.
        predictions: Instead, a folder of vessel maps that any tool saved, named after the images.
        method: Instead, a method to train, with `leave_one_out` or a number of `folds`.
        leave_one_out: Score each person's images after training on everyone else's.
        folds: Deal the people into so many parts, and score each after training on the others.
        threshold: Pixels above this probability are vessels. By default it is the model's own.
        include_seen: Count the images that a model was trained on in the pooled scores.
        modality: "colour", "red-free" or "angiogram". By default it is recognised.
        quality: "fast" or "best". By default a `Model` keeps its own.
        device: "cpu" or "cuda". By default a `Model` keeps its own.
        resize: Stretch `predictions` to the size of their images.
        pictures: Also draw each image, for the report that `write_evaluation` writes.
        cache: A folder that keeps features, models and scores, so that a run can resume.
        cache_gb: Above this size, what this run did not use is deleted from it, oldest first.
        progress: Told of each image; see `progress_bars`.
        options: The settings of `method`, such as `samples` or `seed`.

    Returns:
        The scores. `pooled` has them by name, and `images` has a row for each image.

    Raises:
        UsageError: The arguments do not go together, or a setting is unknown or out of range.
        InputError: A file cannot be read, or the labels do not fit their images.

    Examples:
        >>> result = retivas.evaluate("STARE", method="gmm", leave_one_out=True)
        >>> result.pooled["auc"], result.intervals["auc"]
    """
    if sum(source is not None for source in (model or anatomy_model, predictions, method)) > 1:
        raise UsageError("give only one of a model, a folder of predictions and a method")
    if leave_one_out + (folds is not None) != (method is not None):
        raise UsageError("a method goes together with either leave-one-out or a number of folds")
    if folds is not None and folds < 2:
        raise UsageError(f"folds must be at least 2, not {folds}")
    if options and method is None:
        raise UsageError(f"{', '.join(options)}: only a method that is trained takes such settings")
    chosen = {"threshold": threshold, "modality": modality, "quality": quality, "device": device}
    given = {name: value for name, value in chosen.items() if value is not None}
    given |= {"include_seen": include_seen, "resize": resize}
    scoring = Scoring.checked(given)
    if method is not None:
        planner = MethodPlanner.of(method, options, scoring)
        plan = planner.rotating(load_dataset(dataset, "test"), folds)
    elif predictions is not None:
        plan = plan_predictions(load_dataset(dataset, "test"), Path(predictions), scoring)
    else:
        loaded = load_model(model or DEFAULT)
        scoring = Scoring.checked(loaded.running.model_dump() | given)
        cases = load_dataset(dataset, "test")
        if not (model or anatomy_model) and any(case.labelled != ("vessels",) for case in cases):
            anatomy_model = "anatomy"
        beside = None if anatomy_model is None else load_model(anatomy_model, output="disc")
        plan = plan_models(cases, loaded, beside, scoring)
    plan.protocol["dataset"] = dataset_name(dataset)
    kept = Cache.at(cache, limit_gb=cache_gb)
    return run_plan(plan, plan.protocol["method"], kept, pictures=pictures, progress=progress)
