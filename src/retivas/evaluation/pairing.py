"""Which of another tool's files belongs to which image.

A file's path is an image's name with something around it: `soft/01_test_pred.png` is
`soft * pred`. The files that share a pattern are one kind of output, with one file to an image.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from retivas.errors import InputError
from retivas.io.cases import Case
from retivas.io.folders import walk
from retivas.io.images import IMAGE_SUFFIXES, image_stem

type Words = tuple[str, ...]
type Kind = dict[str, Path]
"""One kind of output, by the name of the case."""

_DEEPEST_FIRST = (".npy", ".tif", ".tiff", ".png")
_FORMATS = {suffix.rpartition(".")[2] for suffix in IMAGE_SUFFIXES} | {"npy"}
_OPTIONAL_ENDINGS = {"test", "training", "image", "img"}
_SOFT = re.compile(r"prob\w*|soft\w*|scores?|heatmaps?|confidence|sigmoid")
_HARD = re.compile(r"vessels?|masks?|bin|binary|binari[sz]ed|seg|segment\w+|thresh\w*|hard")
_NEITHER = re.compile(
    r"overlays?|gt|truth|groundtruth|labels?|manual|targets?|orig\w*|inputs?|fov|errors?|diff"
    r"|skeletons?|measures|disc|arter\w+|veins?|thumb\w*|previews?"
)


class Prediction(NamedTuple):
    probability: Path
    mask: Path | None
    """The tool's own decision, if it saved one beside the probabilities."""


def pair_predictions(folder: Path, cases: Sequence[Case]) -> dict[str, Prediction]:
    """The files of every case, or an error. A score over some of the images would mislead."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of predictions")
    kinds = _kinds(folder, cases)
    if not kinds:
        raise InputError(f"{folder}: no picture or .npy file is named after {cases[0].name}")
    most = max(map(len, kinds.values()))
    kinds = {pattern: kind for pattern, kind in kinds.items() if len(kind) > most / 2}
    maps = {pattern: kind for pattern, kind in kinds.items() if not _says(pattern, _NEITHER)}
    soft = [kind for pattern, kind in maps.items() if _says(pattern, _SOFT)]
    hard = [kind for pattern, kind in maps.items() if _says(pattern, _HARD) and kind not in soft]
    unnamed = [kind for kind in maps.values() if kind not in soft + hard]
    if unnamed and hard and not soft:  # "01.png" may be the probabilities, or a copy of the image.
        unnamed += hard
    scores = _only(soft or unnamed or hard or list(kinds.values()), folder, cases)
    masks = _only(hard, folder, cases) if soft and hard else {}
    return {case.name: Prediction(scores[case.name], masks.get(case.name)) for case in cases}


def _says(pattern: Words, vocabulary: re.Pattern[str]) -> bool:
    return any(map(vocabulary.fullmatch, pattern))


def _only(kinds: list[Kind], folder: Path, cases: Sequence[Case]) -> Kind:
    kind = max(kinds, key=len)
    for other in kinds:
        for name in sorted(other.keys() & kind.keys()):
            if other[name] != kind[name]:
                raise InputError(
                    f"{folder}: both {kind[name]} and {other[name]} could be the prediction for "
                    f"{name}. Put the maps to score in a folder of their own"
                )
    if missing := [case.name for case in cases if case.name not in kind]:
        example, path = next(iter(kind.items()))
        others = f", nor for {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(
            f"{folder}: no prediction for {missing[0]}{others} ({example} has {path.name})"
        )
    owners: dict[Path, str] = {}
    for name, path in kind.items():
        if owners.setdefault(path, name) != name:
            raise InputError(f"{path}: ambiguous, as it could belong to {owners[path]} or {name}")
    return kind


def _kinds(folder: Path, cases: Sequence[Case]) -> dict[Words, Kind]:
    named = defaultdict(list)
    for case in cases:
        for key in _keys(case):
            named[key].append(case)
    kinds: dict[Words, Kind] = defaultdict(dict)
    for path in _files(folder):
        *folders, name = path.relative_to(folder).parts
        words = _words("/".join([*folders, name]))
        spans = {words[i:j] for j in range(len(words) + 1) for i in range(j)}
        for key in sorted(spans & named.keys()):
            for case in named[key]:
                # Folders that mirror the dataset's own say which image, not which kind of output.
                own = Path(case.image).parts if isinstance(case.image, str | os.PathLike) else ()
                rest = [part for part in folders if part not in own]
                for pattern in _patterns(_words("/".join([*rest, name])), key):
                    kinds[pattern].setdefault(case.name, path)
    return dict(kinds)


def _patterns(words: Words, key: Words) -> Iterator[Words]:
    """The words with a star for the key: at one place where it occurs, or at two in turn."""
    for start in range(len(words)):
        if words[start : (end := start + len(key))] == key:
            for rest in (words[end:], *islice(_patterns(words[end:], key), 1)):
                yield *words[:start], "*", *rest


def _files(folder: Path) -> list[Path]:
    """Where a map is saved in several formats, the one that keeps most comes first."""
    paths = [path for path in walk(folder) if path.name.lower().endswith((*IMAGE_SUFFIXES, ".npy"))]
    return sorted(paths, key=lambda path: [path.suffix.lower() != s for s in _DEEPEST_FIRST])


def _keys(case: Case) -> Iterator[Words]:
    """The names that a case answers to: "01_test" is also "01"."""
    keys = {_words(case.name)}
    if isinstance(case.image, str | os.PathLike):
        keys.add(_words(image_stem(case.image)))
    yield from keys | {key[:-1] for key in keys if key[1:] and key[-1] in _OPTIONAL_ENDINGS}


def _words(name: str) -> Words:
    """Runs of letters, and numbers without leading zeros. Names of formats are left out."""
    runs = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFC", name).casefold())
    return tuple(str(int(run)) if run.isdecimal() else run for run in runs if run not in _FORMATS)
