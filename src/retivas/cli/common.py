"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import retivas
from retivas.errors import InputError, UsageError
from retivas.models.registry import METHODS

if TYPE_CHECKING:
    from retivas.io.cases import Output

METHOD_NAMES = ", ".join(METHODS)
_TRAINING = "Training"
_SETTINGS = ("modality", "samples", "components", "neighbours", "seed", "minutes", "from_scratch")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"retivas {retivas.__version__}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", file_okay=False, help="Folder for the results.")
]
Datasets = Annotated[
    list[Path], typer.Argument(exists=True, help="Folders of labelled images, or CSV lists.")
]
ModelName = Annotated[str, typer.Option("--model", help="A bundled model's name, or a .rvm file.")]
Modality = Annotated[
    Literal["colour", "red-free", "angiogram"] | None,
    typer.Option(help="The kind of picture. By default it is recognised."),
]
FovMask = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="A field-of-view mask. By default it is found."),
]
Quality = Annotated[
    Literal["fast", "best"], typer.Option(help="With best, a network takes longer and finds more.")
]
Device = Annotated[
    Literal["cpu", "cuda"], typer.Option(help="Where a network runs; cuda needs onnxruntime-gpu.")
]
Minutes = Annotated[
    float | None, typer.Option(help="How long to train (net).", rich_help_panel=_TRAINING)
]
FromScratch = Annotated[
    bool | None,
    typer.Option(
        "--from-scratch", help="Do not start from the bundled net.", rich_help_panel=_TRAINING
    ),
]
Samples = Annotated[int | None, typer.Option(help="Training pixels.", rich_help_panel=_TRAINING)]
Components = Annotated[
    int | None, typer.Option(help="Gaussians for each class (gmm).", rich_help_panel=_TRAINING)
]
Neighbours = Annotated[
    int | None, typer.Option(help="Neighbours that vote (knn).", rich_help_panel=_TRAINING)
]
Seed = Annotated[
    int | None, typer.Option(help="Seed of every random choice.", rich_help_panel=_TRAINING)
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Any other setting that `retivas info` lists, such as scales=2,4,8. Repeat as needed.",
    ),
]


def settings(context: typer.Context) -> dict[str, Any]:
    """The settings that the user chose. The method checks them, and supplies the defaults."""
    given = context.params
    chosen = {name: given[name] for name in _SETTINGS if given.get(name) is not None}
    for assignment in given["assignments"] or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes NAME=VALUE, not {assignment!r}")
        name = name.strip().replace("-", "_")
        if name in {*given, "dataset", "pictures", "progress"} - {*_SETTINGS}:
            raise UsageError(f"{name} is not a method's setting, so --set cannot change it")
        chosen[name] = value.strip()
    return chosen


def named_model(name: str, output: Output | None = "vessels") -> retivas.Model:
    """A model that cannot be loaded makes the whole call wrong, rather than one input."""
    try:
        return retivas.load_model(name, output=output)
    except InputError as error:
        raise UsageError(str(error)) from error
