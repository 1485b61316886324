"""Folders, CSV lists and arrays to one list of labelled cases."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from retivas.errors import InputError, UsageError, naming
from retivas.io.cases import Case, Output, Source
from retivas.io.images import IMAGE_SUFFIXES, image_stem
from retivas.io.layouts import Role, find_cases
from retivas.io.tables import listed_path, parse_number, read_table

type Dataset = str | os.PathLike[str] | Case | tuple[Source | None, ...] | Iterable[Dataset]

_LABEL_COLUMNS = ("labels", "artery_vein", "arteries", "veins", "disc")
_FILE_COLUMNS = ("image", "fov", "second_labels", *_LABEL_COLUMNS)
_FOVEA_COLUMNS = ("fovea_x", "fovea_y")
_SYNONYMS = {
    "image": ("file",),
    "labels": ("vessels",),
    "artery_vein": ("av",),
    "disc": ("optic_disc",),
    "person": tuple(
        word + ending
        for word in ("person", "participant", "patient", "subject")
        for ending in ("", "_id")
    )[1:],
}
"""Other headings that a column may have."""
_SIDE = re.compile(r"((?<=\d)[lr]|(?:^|(?<=\d)|[ ._-])(left|right|od|os|oi)|[ ._-][lr])$")


def load_dataset(source: Dataset, role: Role) -> list[Case]:
    """List the labelled images of a dataset, without reading them.

    Args:
        source: A folder, a CSV list, a `Case`, an (image, labels[, fov]) tuple, or an iterable of
            those. docs/datasets.md describes the folders and the lists.
        role: "train" or "test", which chooses between the subfolders of a folder that has both.

    Returns:
        The cases, sorted by their names, which are unique.

    Raises:
        InputError: An image has no labels, a label has no image, or an image is there twice.

    Examples:
        >>> retivas.load_dataset("DRIVE", "test")[0].name
        '01_test'
    """
    if role not in ("train", "test"):
        raise UsageError(f"the role must be 'train' or 'test', not {role!r}")
    cases = list(_cases(source, role))
    if not cases:
        raise InputError("the dataset has no cases")
    _refuse_repeats(cases)
    return sorted(_named_uniquely(cases), key=lambda case: case.name)


def _cases(source: object, role: Role) -> Iterator[Case]:
    if isinstance(source, Case):
        yield source
    elif isinstance(source, str | os.PathLike):
        yield from _cases_at(Path(source), role)
    elif isinstance(source, tuple | list) and 2 <= len(source) <= 4 and _is_picture(source[0]):
        yield Case(*source)
    elif isinstance(source, Iterable) and not isinstance(source, np.ndarray | bytes):
        for item in source:
            yield from _cases(item, role)
    else:
        raise UsageError(
            "a dataset is made of folders, CSV lists, Cases or (image, labels) tuples, "
            f"not of {type(source).__name__}"
        )


def _is_picture(item: object) -> bool:
    if isinstance(item, str | os.PathLike):
        return not Path(item).is_dir() and Path(item).suffix.lower() not in (".csv", ".tsv", ".txt")
    return hasattr(item, "__array_interface__")


def _cases_at(path: Path, role: Role) -> list[Case]:
    if path.is_dir():
        return find_cases(path, role)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.name.lower().endswith(IMAGE_SUFFIXES):
        raise InputError(f"{path}: a picture is not a dataset: give a folder or a CSV list")
    cases = listed_cases(path)
    for line, case in cases.items():
        for file in filter(None, (getattr(case, column) for column in _FILE_COLUMNS)):
            if not os.path.isfile(file):  # noqa: PTH113  # Path.is_file raises on overlong names.
                raise InputError(f"{path}, line {line}: no such file: {file}")
    return list(cases.values())


def listed_cases(path: Path) -> dict[int, Case]:
    """The cases of a CSV list, by their lines in it. Their files need not exist."""
    known = [*_FILE_COLUMNS, *_FOVEA_COLUMNS, "person", *chain(*_SYNONYMS.values())]
    table = read_table(path, optional=known, one_of=("image", *_SYNONYMS["image"]))
    if not table.rows:
        raise InputError(f"{path}: the list has no rows")
    cases = {}
    for line, row in zip(table.lines, table.rows, strict=True):
        with naming(f"{path}, line {line}"):
            cases[line] = _listed_case(path, row, table.delimiter)
    return cases


def _listed_case(table: Path, row: dict[str, str], delimiter: str) -> Case:
    for column, others in _SYNONYMS.items():
        row[column] = next((row[name] for name in (column, *others) if name in row), "")
    if not row["image"]:
        raise InputError("'image' is empty")
    parts: dict[str, Any] = {c: listed_path(table, row[c]) for c in _FILE_COLUMNS if row.get(c)}
    if any(cells := [row.get(column, "") for column in _FOVEA_COLUMNS]):
        with naming(" and ".join(_FOVEA_COLUMNS)):
            parts["fovea"] = tuple(parse_number(cell, delimiter) for cell in cells)
    if not (case := Case(**parts, person=row["person"])).labelled:
        columns = ", ".join((*_LABEL_COLUMNS, *_FOVEA_COLUMNS))
        raise InputError(f"no labels are given. Their columns are {columns}")
    return case


def labelled_with(cases: Sequence[Case], outputs: Sequence[Output]) -> list[Case]:
    """The cases that have labels of any of the outputs, or an `InputError` if none has."""
    if chosen := [case for case in cases if not set(outputs).isdisjoint(case.labelled)]:
        return chosen
    present = ", ".join(dict.fromkeys(output for case in cases for output in case.labelled))
    raise InputError(
        f"{cases[0].name}: this and the other images have no labels of {', '.join(outputs)}"
        + (
            f", only of {present}. The anatomy model and method take those"
            if "vessels" in outputs and present
            else ""
        )
    )


def person_of(case: Case) -> str:
    """Whose eye it is: as given, or else its name without a side, as in "Image_01L" or "7_left".

    A file that is named by its side alone belongs to the person whom its folder stands for.
    """
    if case.person:
        return f"person {case.person.casefold()}"
    path = _image_path(case)
    stem, sides = _SIDE.subn("", (image_stem(path) if path else case.name).casefold())
    if not sides:
        return f"image {case.name}"
    return f"name {stem or (path.parent if path else '')}"


def dataset_name(source: Dataset) -> str:
    """What a report calls a dataset: its paths, if it has any."""
    parts = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(part, str | os.PathLike) for part in parts):
        return ", ".join(str(Path(str(part)).absolute()) for part in parts)
    return "images given in a program"


def _image_path(case: Case) -> Path | None:
    return Path(case.image).absolute() if isinstance(case.image, str | os.PathLike) else None


def _refuse_repeats(cases: list[Case]) -> None:
    """An image given twice would be trained on when leave-one-out leaves it out."""
    seen = set()
    for path in filter(None, map(_image_path, cases)):
        if (real := path.resolve()) in seen:
            raise InputError(f"{path}: this image is in the dataset twice")
        seen.add(real)


def _named_uniquely(cases: list[Case]) -> Iterator[Case]:
    """Names are compared without case, since they become file names."""
    namesakes = defaultdict(list)
    for number, case in enumerate(cases, 1):
        name = case.name or f"case_{number:0{len(str(len(cases)))}}"
        namesakes[name.casefold()].append(replace(case, name=name))
    taken = {name for name, group in namesakes.items() if len(group) == 1}
    for group in namesakes.values():
        if len(group) == 1:
            yield group[0]
            continue
        for case, wanted in zip(group, _with_folders(group), strict=True):
            name, number = wanted, 1
            while name.casefold() in taken:
                number += 1
                name = f"{wanted}_{number}"
            taken.add(name.casefold())
            yield replace(case, name=name)


def _with_folders(namesakes: list[Case]) -> list[str]:
    """Each name after the folders that its namesakes do not share: "north_01", "south_01"."""
    folders = [path.parent.parts if path else () for path in map(_image_path, namesakes)]
    shared = set(folders[0]).intersection(*folders)
    return [
        "_".join([*(folder for folder in parts[1:] if folder not in shared), case.name])
        for case, parts in zip(namesakes, folders, strict=True)
    ]
