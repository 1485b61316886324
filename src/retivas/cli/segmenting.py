"""`retivas demo`, `retivas segment` and `retivas measure`."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import retivas
from retivas.cli.common import (
    Device,
    FovMask,
    Modality,
    ModelName,
    OutputFolder,
    Quality,
    named_model,
)
from retivas.models.registry import DEFAULT
from retivas.study.processes import keep_freed_memory
from retivas.study.workers import TIME_LIMIT, head_start

if TYPE_CHECKING:
    from retivas.study.run import RunSummary

_MANY_FILES = "Many files"
_ERRORS_SHOWN = 10

Inputs = Annotated[
    list[Path],
    typer.Argument(
        readable=False, help="Pictures, folders, quoted patterns, or CSV lists with a file column."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=0, help="Processes to use; by default one for each core.", rich_help_panel=_MANY_FILES
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.", rich_help_panel=_MANY_FILES),
]
TimeLimit = Annotated[
    float,
    typer.Option(
        metavar="SECONDS", help="When a worker gives a file up.", rich_help_panel=_MANY_FILES
    ),
]


def demo(output: OutputFolder = Path("retivas-demo")) -> None:
    """Segment a sample photograph, to see what retivas does."""
    segment([retivas.sample_path()], output)
    echo(f"Open {output / 'retina_overlay.jpg'} to see the vessels. Next, try your own pictures:")
    echo("  retivas segment FOLDER -o results   finds the vessels")
    echo("  retivas measure FOLDER -o results   also measures them")
    echo("  retivas gui                         does both in your browser")


def segment(
    inputs: Inputs,
    output: OutputFolder,
    model: ModelName = DEFAULT,
    pictures: Annotated[
        str, typer.Option(help="Any of vessels,probability,overlay,thumbnail; or all, or none.")
    ] = "all",
    quality: Quality = "fast",
    device: Device = "cpu",
    fov: FovMask = None,
    modality: Modality = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    time_limit: TimeLimit = TIME_LIMIT,
) -> None:
    """Find the vessels: a mask, a probability map and an overlay for each picture.

    If a run is stopped, the same command goes on from there.
    """
    with _ready(inputs, [model], workers, scheduler, device) as (loaded,):
        start = partial(retivas.segment_files, inputs, output, loaded, pictures=pictures, fov=fov)
        start = partial(start, workers=workers, scheduler=scheduler, time_limit=time_limit)
        _run(partial(start, modality=modality, quality=quality, device=device), output)


def measure(
    inputs: Inputs,
    output: OutputFolder,
    masks: Annotated[
        bool,
        typer.Option("--masks", help="The inputs are vessel masks or red and blue label pictures."),
    ] = False,
    pixel_size_um: Annotated[
        float | None, typer.Option(help="Micrometres to a pixel, to add sizes in micrometres.")
    ] = None,
    assume_scale: Annotated[
        Literal["disc-fovea", "disc"] | None,
        typer.Option(
            help="Without a pixel size, give micrometres from a typical distance between the disc "
            "and the fovea, or from a typical disc."
        ),
    ] = None,
    despite_quality: Annotated[
        bool, typer.Option("--despite-quality", help="Measure the pictures graded as poor too.")
    ] = False,
    geojson: Annotated[
        bool, typer.Option("--geojson", help="Also write each image's vessel graph.")
    ] = False,
    model: ModelName = DEFAULT,
    anatomy_model: Annotated[
        str, typer.Option(help="A .rvm file that finds the vessel types, the disc and the fovea.")
    ] = "anatomy",
    pictures: Annotated[
        str | None,
        typer.Option(
            help="Any of vessels,anatomy,measures,thumbnail (the default) and "
            "probability,overlay; or all, or none."
        ),
    ] = None,
    quality: Quality = "fast",
    device: Device = "cpu",
    fov: FovMask = None,
    modality: Modality = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    time_limit: TimeLimit = TIME_LIMIT,
) -> None:
    """Measure the vessels: a row for each picture, each segment and each branching.

    If a run is stopped, the same command goes on from there.
    """
    with _ready(inputs, [model, anatomy_model], workers, scheduler, device) as (loaded, anatomy):
        start = partial(retivas.measure_files, inputs, output, loaded, pictures=pictures, fov=fov)
        start = partial(start, masks=masks, pixel_size_um=pixel_size_um, geojson=geojson)
        start = partial(start, despite_quality=despite_quality, assume_scale=assume_scale)
        start = partial(start, anatomy_model=anatomy, quality=quality, device=device)
        start = partial(start, workers=workers, scheduler=scheduler, time_limit=time_limit)
        _run(partial(start, modality=modality), output)


@contextmanager
def _ready(
    inputs: list[Path], models: list[str], workers: int | None, scheduler: str | None, device: str
) -> Iterator[list[retivas.Model]]:
    """The vessel model and any anatomy model, with this machine's workers started."""
    is_measuring = len(models) > 1
    keep_freed_memory()

    def load() -> list[retivas.Model]:
        with _lasting():
            loaded = [named_model(models[0]), *(named_model(m, "arteries") for m in models[1:])]
            import_module("retivas.study.run").preload(loaded, measuring=is_measuring)
            return loaded

    is_lone = len(inputs) == 1 and inputs[0].suffix not in (".csv", ".tsv") and inputs[0].is_file()
    if workers == 0 or scheduler or device != "cpu":
        yield load()
    elif is_lone:
        loaded = load()
        with _lasting():
            yield loaded
    else:
        modules = "retivas.study.job", *["retivas.eye.measuring"] * is_measuring
        with head_start(load, workers, *modules) as loaded:
            yield loaded


def load_for_run(model: str) -> retivas.Model:
    """A vessel model, and with it the libraries."""
    with _lasting():
        return named_model(model)


@contextmanager
def _lasting() -> Iterator[None]:
    """What is loaded inside lasts as long as the process.

    Searching it for garbage, now and at the exit, is much of the time that one picture takes.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _run(start: Callable[..., RunSummary], output: Path) -> None:
    try:
        with retivas.progress_bars() as progress:
            run = start(progress=progress)
    except KeyboardInterrupt:
        echo("Stopped. Run the same command to go on.", err=True)
        raise typer.Exit(130) from None
    for message in run.errors[:_ERRORS_SHOWN]:
        echo(f"Error: {message}", err=True)
    if len(run.errors) > _ERRORS_SHOWN:
        echo(f"... and {len(run.errors) - _ERRORS_SHOWN} more errors", err=True)
    for path in run.set_aside:
        echo(f"A file that retivas had not written was in the way, and is now {path}")
    if run.passed_over:
        echo(f"Passed over as not pictures: {len(run.passed_over)}, such as {run.passed_over[0]}")
    if run.left:
        rows = "1 row" if run.left == 1 else f"{run.left} rows"
        echo(
            f"{rows} left the tables, for a file that is gone or no longer listed. "
            "Each returns with its file."
        )
    if run.outdated:
        echo(f"Rows from another release of retivas: {run.outdated}. Run their files again too.")
    statuses = ("ok", "unusable", *(("excluded",) if run.counts["excluded"] else ()), "error")
    counts = ", ".join(f"{run.counts[status]} {status}" for status in statuses)
    reused = f" ({run.reused} already done)" if run.reused else ""
    echo(f"{counts}{reused}. See {output / 'results.csv'} and {output / 'index.html'}")
    if run.errors:
        raise typer.Exit(1)


def echo(text: str, *, err: bool = False) -> None:
    """A file's name may hold control characters, which the console would obey."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    typer.echo(shown, err=err)


COMMANDS = (demo, segment, measure)
