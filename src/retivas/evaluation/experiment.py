"""Many runs from one config, compared."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from retivas.errors import InputError, UsageError, unknown
from retivas.evaluation.comparisons import compare_all
from retivas.evaluation.config import Quoted, RunConfig, located, read_config
from retivas.evaluation.plans import MethodPlanner, ScoringPlan, plan_models, plan_predictions
from retivas.evaluation.results import SEEN_FLAGS, Evaluation, ScoredImage, Subject
from retivas.evaluation.runner import run_plan
from retivas.evaluation.scoring import Scoring
from retivas.io.datasets import dataset_name, load_dataset
from retivas.io.tables import listed_path
from retivas.models.cache import Cache
from retivas.models.registry import CACHE_GB, load_model
from retivas.models.window import Window
from retivas.progress import Progress, silent

type Location = str | os.PathLike[str]
type _Names = frozenset[tuple[Subject, str]]


@dataclass(frozen=True, eq=False)
class Experiment:
    """The results of a config's runs, in its order."""

    title: str
    runs: list[Evaluation]
    pairs: Sequence[tuple[Evaluation, Evaluation]] = ()
    """Each run, with the run on the same images that it is tested against."""
    description: str = ""
    quoted: Sequence[Quoted] = ()
    skipped: Sequence[str] = ()
    """For each run that was left out or is not finished, why."""

    @cached_property
    def comparisons(self) -> list[dict[str, Any]]:
        """One paired test for each pair and score."""
        return compare_all(self.pairs)

    def as_json(self) -> dict[str, Any]:
        """The content of `metrics.json`. The first run also stands at the top level."""
        return self.runs[0].as_json() | {
            "title": self.title,
            "runs": [run.as_json() for run in self.runs],
            "comparisons": self.comparisons,
            "quoted": [quoted.model_dump() for quoted in self.quoted],
            "skipped": list(self.skipped),
        }


def run_experiment(
    config: Location,
    datasets: Location | Iterable[Location] | Mapping[str, Location] = (),
    *,
    cache: Location | None = None,
    cache_gb: float = CACHE_GB,
    progress: Progress = silent,
    after_run: Callable[[Experiment], None] | None = None,
) -> Experiment:
    """Do every run of a TOML config. `write_evaluation` writes the report.

    Args:
        config: The path of the file; docs/experiments.md lists its keys.
        datasets: Where the datasets that it names are: a path, several, or paths by name.
        cache: A folder that keeps features, models and scores, so that a run can resume.
        cache_gb: Above this size, what this call did not use is deleted from it, oldest first.
        progress: Told of each image; see `progress_bars`.
        after_run: Given the results so far after each run but the last, so as to save them.

    Returns:
        The results. `runs` has an `Evaluation` for each run, and `comparisons` the paired tests.

    Raises:
        UsageError: The config has a mistake, or a dataset is not given. No work has been done.
        InputError: A file cannot be read, or the labels do not fit their images.

    Examples:
        >>> result = retivas.run_experiment("experiments/soares-table-1.2-stare.toml", "STARE")
        >>> retivas.write_evaluation(result, "table")
    """
    path = Path(config)
    top, listed, quoted = read_config(path)
    names = list(dict.fromkeys(name for run in listed for name in run.sources))
    places = {name: listed_path(path, name) for name in names}
    places |= _given(datasets, places)
    plans, skipped = {}, []
    for run in listed:
        with located(f"{path}: {run.name}"):
            if not (absent := [name for name in run.sources if not places[name].exists()]):
                plans[run.name] = run, _plan(run, places, path)
            elif run.optional:
                skipped.append(f"{run.name} was not run, because {absent[0]} was not given.")
            else:
                raise UsageError(
                    f"there is no {places[absent[0]]}. Give the path of {absent[0]} as well"
                )
    if not plans:
        raise UsageError(f"{path}: no run has its data. {skipped[0]}")
    pairs = _pairs([run for run, _ in plans.values()], path)
    kept, results = Cache.at(cache, limit_gb=cache_gb), dict[str, Evaluation]()

    def score(name: str, progress: Progress, leave_out: _Names = frozenset()) -> None:
        run, plan = plans[name]
        result = run_plan(plan, name, kept, pictures=True, progress=progress, leave_out=leave_out)
        for key, source in {"dataset": run.dataset[0], "train": run.train}.items():
            if source:
                result.protocol |= {key: source, f"{key}_path": dataset_name(places[source])}
        result.published, results[name] = run.published, result

    for name, (run, _) in plans.items():
        score(name, progress)
        # Runs that share a table must count the same images. Their scores are in the cache.
        peers = [results[n] for n in results if _pixels(plans[n][0]) == _pixels(run)]
        seen = _seen_by_any(peers)
        for peer in peers:
            if not peer.protocol["include_seen"] and seen & _names(peer, Evaluation.counted):
                score(peer.name, silent, seen)
        waiting = [f"{other} is not finished." for other in plans if other not in results]
        paired = [(results[a], results[b]) for a, b in pairs if a in results and b in results]
        runs, title = list(results.values()), top.title or path.stem
        so_far = Experiment(title, runs, paired, top.description, quoted, skipped + waiting)
        if after_run and waiting:
            after_run(so_far)
    return so_far


def _names(run: Evaluation, chosen: Callable[[Evaluation, Subject], list[ScoredImage]]) -> _Names:
    return frozenset((s, image.row["name"]) for s in SEEN_FLAGS for image in chosen(run, s))


def _seen_by_any(runs: Sequence[Evaluation]) -> _Names:
    """What any run leaves out. One that has seen every image has no scores to compare."""
    scoring = [(run, {subject for subject in SEEN_FLAGS if run.counted(subject)}) for run in runs]
    return frozenset(
        (subject, name)
        for run, subjects in scoring
        for subject, name in _names(run, Evaluation.left_out)
        if subject in subjects
    )


def _given(
    datasets: Location | Iterable[Location] | Mapping[str, Location], places: Mapping[str, Path]
) -> dict[str, Path]:
    """A bare path stands for the name that its folder has, or else for the first that is open."""
    named: dict[str, Path] = {}
    unnamed: list[Path] = []
    spellings = {name.casefold(): name for name in places}
    if isinstance(datasets, Mapping):
        datasets = [f"{name}={os.fspath(place)}" for name, place in datasets.items()]
    for given in [datasets] if isinstance(datasets, str | os.PathLike) else datasets:
        text = str(given)
        name, equals, rest = text.partition("=")
        is_named = bool(equals) and not Path(text).exists()
        place = Path(rest if is_named else text).expanduser()
        if not place.exists():
            raise UsageError(f"{place}: no such file or folder")
        if (key := (name if is_named else place.resolve().name).casefold()) in spellings:
            named[spellings[key]] = place
        elif is_named:
            raise UsageError(unknown("dataset", name, list(places)))
        else:
            unnamed.append(place)
    if not unnamed:
        return named
    free = [name for name, place in places.items() if name not in named and not place.exists()]
    free = free or [name for name in places if len(places) == 1 and not named]
    if unnamed[1:] or not free:
        raise UsageError(
            f"say which of {', '.join(places)} is meant by {unnamed[0]}, as NAME={unnamed[0]}"
        )
    return named | {free[0]: unnamed[0]}


def _plan(run: RunConfig, places: Mapping[str, Path], config: Path) -> ScoringPlan:
    scoring, cases = Scoring.part_of(run), load_dataset(places[run.dataset[0]], "test")
    if run.predictions:
        return plan_predictions(cases, places[run.predictions], scoring)
    if run.model:
        try:
            model = load_model(
                run.model if run.model.isidentifier() else listed_path(config, run.model)
            )
        except InputError as error:
            raise UsageError(str(error)) from error
        return plan_models(cases, model, None, scoring)
    planner = MethodPlanner.of(str(run.method), run.options, scoring)
    if run.protocol in ("separate", "crossed"):
        train = load_dataset(places[run.train or run.dataset[0]], "train")
        return planner.separate(train, cases, run.protocol)
    if run.protocol == "window":
        return planner.windowed(cases, Window(*run.training_window))
    return planner.rotating(cases, run.folds if run.protocol == "k-fold" else None)


def _pixels(run: RunConfig) -> object:
    return run.dataset, run.protocol == "window" and run.training_window


def _pairs(runs: list[RunConfig], config: Path) -> list[tuple[str, str]]:
    """Runs can be paired only if they score the same pixels."""
    pairs, by_name = [], {run.name: run for run in runs}
    for number, run in enumerate(runs):
        earlier = [other for other in runs[:number] if _pixels(other) == _pixels(run)]
        rivals = {None: earlier[:1], "previous": earlier[-1:]}.get(run.against)
        if rivals is None:
            rivals = [by_name[run.against]] if run.against in by_name else []
        for rival in rivals:
            if _pixels(rival) != _pixels(run):
                raise UsageError(f"{config}: {run.name} and {rival.name} score different pixels")
            if rival is not run:
                pairs.append((run.name, rival.name))
    return pairs
