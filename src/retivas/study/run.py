"""Segmenting or measuring many files into a study, in a run that can be stopped and resumed."""

import os
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from retivas.errors import InputError, UsageError, unknown
from retivas.eye.api import analyse
from retivas.eye.row import row_columns
from retivas.imaging.modality import Modality
from retivas.io.atomic import remove_partial_files
from retivas.io.masks import read_mask
from retivas.models.base import Model
from retivas.models.registry import DEFAULT, ModelSource, bundled_names, load_model
from retivas.progress import Progress, silent
from retivas.study.entries import Entry, given_path, identity
from retivas.study.folder import REPORTS, chosen_pictures, output_path
from retivas.study.inputs import find_inputs
from retivas.study.items import MEASURE_PICTURES, SEGMENT_PICTURES, Measuring, Recipe
from retivas.study.job import Delivery, Job, Order
from retivas.study.locking import hold
from retivas.study.orders import held_corrections, record
from retivas.study.plan import plan
from retivas.study.portable import Portable
from retivas.study.publish import publish
from retivas.study.sample import sample_path
from retivas.study.study import Study
from retivas.study.workers import TIME_LIMIT, run_tasks

type File = str | os.PathLike[str]

_RECORD_EVERY = 1.0  # Seconds of work that a kill may lose.
_MOST_PASSED_OVER = 50


@dataclass(frozen=True)
class RunSummary:
    """What came of the inputs of one run. The study may hold other runs' results too."""

    counts: Counter[str]
    """By status: "ok", "unusable", "excluded" or "error"."""
    errors: list[str]
    reused: int
    """Inputs whose results were already there and up to date."""
    passed_over: list[Path]
    """Files in the input folders that are not pictures."""
    set_aside: list[Path]
    """The new names of tables that had been edited, or that retivas had not written."""
    left: int
    """Rows that left the tables, because their files are gone or are no longer in their list."""
    outdated: int
    """Other runs' rows that are from another release of retivas, and should not be pooled."""


@dataclass(frozen=True)
class _Workforce:
    workers: int | None
    scheduler: str | None
    time_limit: float
    progress: Progress

    def __post_init__(self) -> None:
        if self.workers is not None and (self.workers < 0 or self.scheduler):
            raise UsageError(
                "workers must be 0 or more, and cannot be set for a scheduler's cluster"
            )
        if not self.time_limit > 0:
            raise UsageError("the time limit must be over 0 seconds")

    @property
    def is_unconstrained(self) -> bool:
        return self.workers is None and self.time_limit == TIME_LIMIT


def segment_files(
    inputs: File | Iterable[File],
    output: File,
    model: ModelSource = DEFAULT,
    *,
    pictures: str | Iterable[str] = "all",
    fov: File | None = None,
    modality: str | None = None,
    quality: Literal["fast", "best"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress = silent,
) -> RunSummary:
    """Write each input's pictures, `results.csv` and `index.html`. What is done is not redone.

    Args:
        inputs: Pictures, folders, patterns such as "*/left_*.jpg", and CSV lists.
        output: The study's folder.
        model: The name of a bundled model, the path of a `.rvm` file, or a `Model`.
        pictures: Any of "vessels", "probability", "overlay" and "thumbnail"; "all" or "none".
        fov: A mask of the field of view, for every picture. By default it is found.
        modality: "colour", "red-free" or "angiogram". By default it is recognised.
        quality: For a network, "best" takes longer than "fast", the default.
        device: "cpu", the default, or "cuda".
        workers: How many processes to use: by default one for each core, and with 0 only this one.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        time_limit: The seconds after which a worker gives a file up.
        progress: Told of each picture; see `progress_bars`.

    Returns:
        The `counts` by status, and the `errors`. A bad file is an error, and stops no run.

    Raises:
        UsageError: An argument is wrong, a list cannot be read, or there are no inputs.
        RetivasError: The run had to stop, as on a full disk. The same call goes on from there.

    Examples:
        >>> retivas.segment_files("photos", "results", pictures="vessels").counts["ok"]
    """
    kinds = chosen_pictures(pictures, SEGMENT_PICTURES)
    recipe = Recipe(kinds, modality=_checked(modality), measuring=None)
    workforce = _Workforce(workers, scheduler, time_limit, progress)
    return _run(inputs, output, recipe, _loaded(model, quality, device), fov, workforce)


def measure_files(
    inputs: File | Iterable[File],
    output: File,
    model: ModelSource = DEFAULT,
    *,
    masks: bool = False,
    pixel_size_um: float | None = None,
    assume_scale: Literal["disc-fovea", "disc"] | None = None,
    anatomy_model: ModelSource = "anatomy",
    despite_quality: bool = False,
    geojson: bool = False,
    pictures: str | Iterable[str] | None = None,
    fov: File | None = None,
    modality: str | None = None,
    quality: Literal["fast", "best"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress = silent,
) -> RunSummary:
    """Write the tables of measurements, each input's pictures and `index.html`.

    `segment_files` describes the other arguments, what is returned and what is raised.

    Args:
        masks: The inputs are vessel masks or artery-vein labels rather than photographs.
        pixel_size_um: For each input that a list gives none for. It outranks a DICOM header.
        assume_scale: Where no pixel size is known, give microns all the same, from a typical
            distance between the disc and the fovea, or from a typical disc's diameter.
        anatomy_model: The model of the arteries, the veins, the disc and the fovea.
        despite_quality: Measure poor pictures too. Their `grade` stays "poor".
        geojson: Also write each input's vessel graph.
        pictures: As for `segment_files`, and "anatomy" and "measures". By default "vessels",
            "anatomy", "measures" and "thumbnail"; masks have only the last two.

    Examples:
        >>> retivas.measure_files("list.csv", "results", pixel_size_um=6.5).errors
    """
    from retivas.morphometry.scale import ASSUMPTIONS, check_pixel_size

    if assume_scale not in (None, *ASSUMPTIONS):
        raise UsageError(unknown("scale to assume", str(assume_scale), list(ASSUMPTIONS)))
    if pixel_size_um is not None:
        pixel_size_um = float(check_pixel_size(pixel_size_um))
    usual = ("measures", "thumbnail") if masks else MEASURE_PICTURES
    offered = usual if masks else dict.fromkeys((*SEGMENT_PICTURES, *usual))
    kinds = chosen_pictures(usual if pictures is None else pictures, offered)
    measuring = Measuring(masks, pixel_size_um, assume_scale, despite_quality)
    kinds = (*kinds, "geojson") if geojson else kinds
    recipe = Recipe(kinds, modality=_checked(modality), measuring=measuring)
    workforce = _Workforce(workers, scheduler, time_limit, progress)
    loaded = _loaded(DEFAULT if masks else model, quality, device)
    return _run(
        inputs, output, recipe, loaded, fov, workforce, load_model(anatomy_model, output="arteries")
    )


def preload(models: Iterable[Model], *, measuring: bool) -> None:
    """Load what both a run and its workers need, so that workers that are forked inherit it."""
    for model in (*models, load_model("quality")):
        model.digest  # noqa: B018
    row_columns(measured=measuring)


def _loaded(model: ModelSource, quality: str | None, device: str | None) -> Model:
    running = {name: value for name, value in (("quality", quality), ("device", device)) if value}
    return load_model(model, output="vessels").run_with(**running)


def _checked(modality: str | None) -> str | None:
    if modality is not None and modality not in list(Modality):
        raise UsageError(unknown("modality", modality, list(Modality)))
    return modality and str(modality)


def _check_fov(fov: File) -> None:
    try:
        if not read_mask(fov).any():
            raise UsageError(f"{fov}: the FOV mask is empty")
    except InputError as error:
        raise UsageError(str(error)) from error


def _run(
    inputs: File | Iterable[File],
    output: File,
    recipe: Recipe,
    model: Model,
    fov: File | None,
    workforce: _Workforce,
    anatomy_model: Model | None = None,
) -> RunSummary:
    if fov is not None:
        _check_fov(fov)
    if model.running.device != "cpu" and not workforce.scheduler:
        # A device that fails must do so before any row is marked to be made again on it.
        analyse(sample_path(), device=model.running.device).quality  # noqa: B018
    sources = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    found = find_inputs(sources, masks=recipe.masks, measured=bool(recipe.measuring))
    for entry in found.entries.values():
        given = {} if fov is None else {"fov": Path(fov)}
        own = {
            part: path for part, path in entry.companions.items() if recipe.masks or part == "fov"
        }
        entry.companions = given | own
    folder, progress = given_path(output).resolve(), workforce.progress
    _refuse_overwriting_a_list(found.entries.values(), folder)
    with ExitStack() as stack:
        client = None
        if workforce.scheduler:
            from retivas.study.cluster import connect

            client = stack.enter_context(connect(workforce.scheduler))
        stack.enter_context(hold(folder, progress))
        study = stack.enter_context(Study(folder))
        own_models: dict[str, Portable] = {}
        recipe = replace(recipe, model=_key(model, study, own_models), **dict(model.running))
        if recipe.measuring and anatomy_model:
            key = _key(anatomy_model, study, own_models)
            recipe = replace(recipe, measuring=replace(recipe.measuring, anatomy_model=key))
        job = Job(study.store, own_models)
        planned = plan(found.entries, recipe, job, study.ledger, progress)
        job = replace(job, strays=study.store.strays(held_corrections(study.ledger.items())))
        passed_over = sorted(found.passed_over)
        with study.ledger.transaction():
            first = list(map(str, passed_over[:_MOST_PASSED_OVER]))
            study.ledger.set_note("passed_over", {"count": len(passed_over), "first": first})
        _tidy(study, planned.orders)
        # A lone picture is quicker here, with every core, and endangers no other.
        is_lone = len(found.entries) == 1 and workforce.is_unconstrained
        deliveries = run_tasks(
            job,
            planned.orders,
            workers=0 if is_lone else workforce.workers,
            client=client,
            time_limit=workforce.time_limit,
            on_gpu=recipe.device == "cuda",
        )
        stage = "Measuring" if recipe.measuring else "Segmenting"
        try:
            with closing(deliveries):
                faults = _gather(deliveries, planned.orders, study, stage, progress)
            study.catch_up()
        except BaseException:
            with suppress(Exception):  # The disk may be full, and the first error says so.
                publish(study.ledger)
            raise
        set_aside = publish(study.ledger)
        items = list(filter(None, map(study.ledger.find, planned.ids)))
        versions = Counter(
            item.summary.get("version") for item in study.items() if not item.is_stale
        )
    errors = [fault for item in items if (fault := faults.get(item.id, item.fault))]
    counts = Counter("error" if item.id in faults else item.status for item in items)
    ordered = {order.item.id for order in planned.orders}
    reused = sum(not item.fault and item.id not in ordered for item in items)
    outdated = versions.total() - versions[job.version]
    return RunSummary(counts, errors, reused, passed_over, set_aside, planned.left, outdated)


def _key(model: Model, study: Study, own_models: dict[str, Portable]) -> str:
    """The study keeps a copy of a model that is not bundled, so that its eyes can be reopened."""
    method = model.card.method
    if method in bundled_names(None) and load_model(method).digest == model.digest:
        return method
    own_models[key := study.store.add_model(model)] = Portable(model)
    return key


def _refuse_overwriting_a_list(entries: Iterable[Entry], folder: Path) -> None:
    reports = {identity(folder / name) for name in REPORTS}
    for source in {entry.source for entry in entries if entry.listed}:
        if source and source.resolve() in reports:
            raise UsageError(f"{source} is an input, and the results would take its place")


def _tidy(study: Study, orders: list[Order]) -> None:
    names = {"", *{os.path.dirname(o.item.name): o.item.name for o in orders}.values()}  # noqa: PTH120
    kinds = ("vessels", "thumbnail")
    folders = {output_path(study.folder, name, kind).parent for name in names for kind in kinds}
    for folder in (*folders, study.store.place("findings")):
        remove_partial_files(folder)


def _gather(
    deliveries: Iterable[Delivery],
    orders: list[Order],
    study: Study,
    stage: str,
    progress: Progress,
) -> dict[int, str]:
    """Enter the deliveries, a second's worth to a transaction. Gives the faults by item."""
    by_id = {order.item.id: order for order in orders}
    faults, waiting = dict[int, str](), list[Delivery]()

    def enter() -> float:
        with study.ledger.transaction():
            for each in waiting:
                record(each, by_id[each.id], study.store, study.ledger)
        waiting.clear()
        return time.monotonic()

    if orders:
        progress(stage, 0, len(orders))
    entered = time.monotonic()
    try:
        for done, delivery in enumerate(deliveries, 1):
            waiting.append(delivery)
            faults |= {delivery.id: delivery.fault} if delivery.fault else {}
            if time.monotonic() > entered + _RECORD_EVERY:
                entered = enter()
            progress(stage, done, len(orders))
            if done == len(orders) - 1:  # The last picture leaves a core idle.
                from retivas.report.pages import compile_templates

                compile_templates("cohort.html")
    except BaseException:
        with suppress(Exception):
            enter()
        raise
    enter()
    return faults
