"""One rule that pairs images with labels and masks, in every folder layout.

The words in a file's folders and at the ends of its name say which part it is. What is left of
the name says which image it belongs to.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import Literal

from retivas.errors import InputError
from retivas.io.cases import MOST_LABELLED, Case
from retivas.io.folders import walk
from retivas.io.images import IMAGE_SUFFIXES, image_stem
from retivas.io.masks import read_mask
from retivas.io.signature import signer

type Role = Literal["train", "test"]


class Part(IntEnum):
    """What a file is. Where its folder and name disagree, the later one here holds."""

    IMAGE = 0
    MASK = 1  # The labels if there are no others, and otherwise the field of view.
    LABELS = 2
    FOV = 3
    SECOND_LABELS = 4
    ARTERIES = 5
    VEINS = 6
    ARTERY_VEIN = 7
    DISC = 8
    OTHER = 9


_ANATOMY = {Part.ARTERIES, Part.VEINS, Part.ARTERY_VEIN, Part.DISC}
_WORDS = {
    Part.IMAGE: "image img photo photograph picture original raw input fundus training test",
    Part.MASK: "mask",
    Part.LABELS: "label gt ground_truth groundtruth truth manual manual1 manual_1 1st_manual "
    "1stho ah manualsegm annotation ann vessel vessel_mask seg segmentation target",
    Part.FOV: "fov fov_mask fovmask mask_fov roi roi_mask training_mask test_mask",
    Part.SECOND_LABELS: "manual2 manual_2 2nd_manual 2ndho vk second_label label2 labels2",
    Part.ARTERIES: "artery arteries",
    Part.VEINS: "vein",
    Part.ARTERY_VEIN: "artery_vein arteries_veins arteries_and_veins av avmanual anatomy",
    Part.DISC: "disc disk optic_disc optic_disk opticdisc mask_od od_mask odmask",
    Part.OTHER: "microaneurysm haemorrhage hemorrhage exudate ridge cup",
}
_PARTS = {
    word + kind + plural: part
    for part, words in _WORDS.items()
    for word in words.split()
    for kind in ("", "_mask", "_label", "_gt", "_manual")[: 1 if part < Part.ARTERIES else None]
    for plural in ("", "s")
}
_SPLITS = {
    **dict.fromkeys(("train", "training", "train_set", "training_set"), "train"),
    **dict.fromkeys(("test", "testing", "test_set", "testing_set"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
}
_ENUMERATOR = re.compile(r"^(\d+|[a-zA-Z])\. ")  # As in IDRiD's "a. Training Set".


@dataclass(frozen=True)
class _NamedFile:
    path: Path
    part: Part  # As far as its folders tell.
    group: tuple[str, ...]  # The folders that name no part, such as a clinic's.
    series: str  # What stands before the part in its folder's name, such as a camera's.
    split: str | None
    name: str


@dataclass(frozen=True)
class Pairing:
    """What the names of some files say of them."""

    images: dict[Path, dict[Part, Path]] = field(default_factory=dict)
    """Each image, with its other parts."""
    faults: dict[Path, str] = field(default_factory=dict)
    """Each drawing that could not be placed, with a message that names it."""


def find_cases(folder: Path, role: Role) -> list[Case]:
    """Pair the pictures under a folder; of its train and test subfolders, only the role's.

    A mask that retivas saved is never scored against, and is learnt from only for want of labels.
    """
    paths = [path for path in walk(folder) if path.name.lower().endswith(IMAGE_SUFFIXES)]
    files = [_describe(path, folder) for path in paths]
    files = _of_role([file for file in files if file.part != Part.OTHER], folder, role)
    saved = {file for file in files if signer(file.path)}
    images, drawings = _separate([file for file in files if file not in saved])
    if not images:
        raise InputError(f"{folder}: no images found")
    pairing = _attach(drawings, images)
    spare = {
        image: parts[Part.LABELS]
        for image, parts in _attach(saved, images).images.items()
        if Part.LABELS in parts
    }

    def is_fov(image: Path) -> bool:
        """Where there is something else to learn from, only its content tells what a mask is."""
        parts = pairing.images[image]
        has_more = image in spare or not _ANATOMY.isdisjoint(parts)
        return has_more and bool(read_mask(parts[Part.MASK]).mean() > MOST_LABELLED)

    _settle_masks(pairing, images, is_fov)
    if role == "train":
        for image, mask in spare.items():
            pairing.images[image].setdefault(Part.LABELS, mask)
    _refuse_incomplete(pairing, drawings, spare)
    return [
        Case(image, **{part.name.lower(): path for part, path in parts.items()})  # type: ignore[arg-type]
        for image, parts in pairing.images.items()
    ]


def pair_paths(paths: Iterable[Path]) -> Pairing:
    """Pair some relative paths as far as they can be. No file is looked at."""
    splits, whole = defaultdict(list), Pairing()
    for file in (_describe(path, Path()) for path in paths):
        if file.part != Part.OTHER:
            splits[file.split].append(file)
    for images, drawings in map(_separate, splits.values()):
        pairing = _attach(drawings, images)
        _settle_masks(pairing, images, lambda _: False)
        whole.images.update(pairing.images)
        whole.faults.update(pairing.faults)
    return whole


def named_as(relative: Path) -> tuple[Part, tuple[str, ...], str]:
    """What a path says by itself, with no images to compare it with.

    Returns:
        Its part; its split and the folders that name no part; and its name without the part's word.
    """
    file = _describe(relative, Path())
    key, named = next(islice(_readings(file.name, file.part), 1, None), (file.name, Part.IMAGE))
    return max(named, file.part), (*filter(None, [file.split]), *file.group), _keys(key)[-1]


def _settle_masks(
    pairing: Pairing, images: list[_NamedFile], is_fov: Callable[[Path], bool]
) -> None:
    """Take each mask for the labels or the field of view. Those of a group are all alike."""
    labelled = (image for image in images if Part.LABELS in pairing.images[image.path])
    meanings = {image.group: Part.FOV for image in labelled}
    for image in images:
        if Part.MASK in (parts := pairing.images[image.path]):
            if image.group not in meanings:
                meanings[image.group] = Part.FOV if is_fov(image.path) else Part.LABELS
            _assign(pairing, image.path, meanings[image.group], parts.pop(Part.MASK))


def _plain(name: str) -> str:
    """Lower case, one kind of separator, and accents composed as macOS does not."""
    return re.sub(r"[ ._-]", "_", unicodedata.normalize("NFC", name).casefold())


def _describe(path: Path, top: Path) -> _NamedFile:
    part, group, series, split = Part.IMAGE, [], "", None
    for name in path.relative_to(top).parts[:-1]:
        if (folder := _plain(_ENUMERATOR.sub("", name))) in _SPLITS:
            split = _SPLITS[folder]
        elif (named := _folder_part(folder)) is None:
            group.append(_plain(name))
        else:
            part, series = max(part, named), folder.split("_")[0]
            split = _SPLITS.get(series, split)
    return _NamedFile(path, part, tuple(group), series, split, _plain(image_stem(path)))


def _folder_part(folder: str) -> Part | None:
    """The part named by the longest ending: "stare_images", "labels_vk", "healthy_fovmask"."""
    words = folder.split("_")
    endings = ("_".join(words[start:]) for start in range(len(words)))
    ending = next((ending for ending in endings if ending in _PARTS), None)
    if ending in ("training_masks", "test_masks"):  # A split's masks, not DRIVE's file names.
        return Part.MASK
    return None if ending is None else _PARTS[ending]


def _of_role(files: list[_NamedFile], folder: Path, role: Role) -> list[_NamedFile]:
    chosen = [file for file in files if file.split == role]
    chosen = chosen or [file for file in files if file.split is None]
    if files and not chosen:
        raise InputError(
            f"{folder}: it has a {files[0].split} folder but no {role} folder. "
            "To use a subfolder all the same, name it directly"
        )
    return chosen


def _readings(name: str, folder: Part = Part.IMAGE) -> Iterator[tuple[str, Part]]:
    """The name as it is, then without each ending or beginning that names a part."""
    yield name, Part.IMAGE
    words = name.split("_")
    for count in (3, 2, 1):
        if len(words) > count and (ending := "_".join(words[-count:])) in _PARTS:
            yield "_".join(words[:-count]), _PARTS[ending]
    if len(words) > 1 and words[0] in _PARTS:
        yield "_".join(words[1:]), _PARTS[words[0]]
    if folder == Part.DISC and words[1:] and words[-1] == "od":  # Elsewhere it is the right eye.
        yield "_".join(words[:-1]), Part.DISC


def _keys(name: str) -> list[str]:
    """The names that an image answers to: "21_training" is also "21"."""
    return [key for key, part in _readings(name) if part == Part.IMAGE]


def _separate(files: list[_NamedFile]) -> tuple[list[_NamedFile], list[_NamedFile]]:
    """Images, and the rest. Among images, "a_gt" is a drawing if any "b_gt" has its "b"."""
    candidates = [file for file in files if file.part == Part.IMAGE]
    keys = {key for file in candidates for key in _keys(file.name)}

    def affixes(file: _NamedFile) -> dict[tuple[Path, str], str]:
        named = (key for key, part in _readings(file.name) if part != Part.IMAGE)
        return {(file.path.parent, file.name.replace(key, "", 1)): key for key in named}

    in_use = {affix for file in candidates for affix, key in affixes(file).items() if key in keys}
    images: list[_NamedFile] = []
    drawings: list[_NamedFile] = []
    for file in files:
        is_drawing = file.part != Part.IMAGE or not in_use.isdisjoint(affixes(file))
        (drawings if is_drawing else images).append(file)
    return images, drawings


def _attach(drawings: Iterable[_NamedFile], images: list[_NamedFile]) -> Pairing:
    by_key = defaultdict(list)
    for image in images:
        for key in _keys(image.name):
            by_key[key].append(image)
    pairing = Pairing({image.path: {} for image in images})
    for drawing in sorted(drawings, key=lambda file: file.path):
        try:
            image, part = _owner(drawing, by_key)
        except InputError as error:
            pairing.faults[drawing.path] = str(error)
            continue
        if part != Part.OTHER:
            _assign(pairing, image.path, part, drawing.path)
    return pairing


def _owner(drawing: _NamedFile, by_key: dict[str, list[_NamedFile]]) -> tuple[_NamedFile, Part]:
    """The one image that a drawing belongs to, and as which part."""
    for key, named in _readings(drawing.name, drawing.part):
        part = max(named, drawing.part)
        near = [image for image in by_key.get(key, ()) if _nested(image.group, drawing.group)]
        near = [image for image in near if image.group == drawing.group] or near
        near = [image for image in near if image.series == drawing.series] or near
        near = [image for image in near if image.name == key] or near
        if part == Part.IMAGE or not near:
            continue
        if len(near) > 1:
            raise InputError(
                f"{drawing.path}: ambiguous, as it could belong to {near[0].path} or {near[1].path}"
            )
        return near[0], part
    raise InputError(f"{drawing.path}: no image has a matching name")


def _nested(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    return all(one == other for one, other in zip(first, second, strict=False))


def _assign(pairing: Pairing, image: Path, part: Part, path: Path) -> None:
    if (first := pairing.images[image].setdefault(part, path)) != path:
        pairing.faults[path] = (
            f"{image}: ambiguous, as both {first} and {path} could be its "
            f"{part.name.lower().replace('_', ' ')}"
        )


def _refuse_incomplete(
    pairing: Pairing, drawings: list[_NamedFile], saved: dict[Path, Path]
) -> None:
    """Every drawing needs its image, and every image its labels.

    Beside vessel labels, a folder of anatomy labels in which no name matches is left alone.
    """
    has_vessels = any(Part.LABELS in parts for parts in pairing.images.values())
    in_use = {path.parent for parts in pairing.images.values() for path in parts.values()}
    for file in drawings:
        is_unrelated = has_vessels and file.part in _ANATOMY and file.path.parent not in in_use
        if file.path in pairing.faults and not is_unrelated:
            raise InputError(pairing.faults[file.path])
    wanted = {Part.LABELS, Part.ARTERY_VEIN, Part.ARTERIES, Part.DISC}
    unlabelled = [image for image, parts in pairing.images.items() if wanted.isdisjoint(parts)]
    if not unlabelled:
        return
    if (first := unlabelled[0]) in saved:
        raise InputError(
            f"{first}: no labels found for this image. retivas saved {saved[first]}, so scores "
            "against it would flatter the model. To use it all the same, name it in a CSV list"
        )
    if len(unlabelled) == len(pairing.images):
        raise InputError(
            f"{first}: no labels found for this or any other image. They belong in a folder such "
            "as 'labels', 'artery-vein' or 'disc', under the images' names. (The official DRIVE "
            "download has none under 'test': name its 'training' folder instead.)"
        )
    others = f", nor for {len(unlabelled) - 1} more" if len(unlabelled) > 1 else ""
    raise InputError(f"{first}: no labels found for this image{others}")
