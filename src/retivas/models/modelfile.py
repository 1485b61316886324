"""The `.rvm` file: a zip of `model.json`, NumPy arrays and ONNX. Nothing in it is a pickle."""

import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from retivas.arrays import Array
from retivas.errors import InputError, UsageError
from retivas.models.card import Card

type Contents = Mapping[str, Array]
"""Arrays by name. A name that ends in `.onnx` is a file held as bytes."""

FORMAT = 2
MAX_BYTES = 400_000_000
"""Unpacked. Ten million training samples of a nearest-neighbour model fit."""

_CARD = "model.json"
_RENAMED_OPTIONS = {"harshness": "augment"}
"""From format 1 to format 2."""


def encode(card: Card, contents: Contents) -> bytes:
    """The file's bytes. The same model always gives the same bytes."""
    header = {"format": FORMAT, **card.model_dump(mode="json")}
    members = {_CARD: json.dumps(header, indent=2).encode()}
    for name, array in sorted(contents.items()):
        if name.endswith(".onnx"):
            members[name] = array.tobytes()
        else:
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
    if sum(map(len, members.values())) > MAX_BYTES:
        raise UsageError(f"the model is over the limit of {MAX_BYTES // 10**6} MB")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def read(path: str | os.PathLike[str]) -> tuple[Card, Contents]:
    """The card and contents of a model file, or an `InputError` with the cause."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to over the limit of {MAX_BYTES // 10**6} MB")
            card = _card(json.loads(archive.read(_CARD)))
            names = [name for name in archive.namelist() if name != _CARD]
            return card, {n.removesuffix(".npy"): _array(n, archive.read(n)) for n in names}
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"not a retivas model file, or a damaged one ({error})") from error


def digest(card: Card, contents: Contents) -> str:
    """A short hash of a model, which is the same whichever format its file has.

    Studies know their models by it, so the card is hashed as format 1 spells it.
    """
    older = {new: old for old, new in _RENAMED_OPTIONS.items()}
    exact = tuple(fingerprint.partition("-")[0] for fingerprint in card.training.fingerprints)
    training = card.training.model_copy(update={"fingerprints": exact})
    card = card.model_copy(update={"options": _renamed(card.options, older), "training": training})
    implied = {"outputs"} if card.outputs == ("vessels",) else set()
    hasher = hashlib.sha256(card.model_dump_json(exclude=implied).encode())
    for name, array in sorted(contents.items()):
        hasher.update(name.encode() + array.tobytes())
    return hasher.hexdigest()[:16]


def upgraded_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A method's settings from a file of format 1, under the names that they have in format 2."""
    return _renamed(options, _RENAMED_OPTIONS)


def _renamed(options: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in options.items()}


def _card(header: object) -> Card:
    if not isinstance(header, dict) or not isinstance(version := header.pop("format", None), int):
        raise ValueError(f"{_CARD} has no format version")
    if version > FORMAT:
        raise InputError(f"it has format {version}, from a later retivas; upgrade to read it")
    card = Card.checked(header)
    if version == 1:
        return card.model_copy(update={"options": upgraded_options(card.options)})
    return card


def _array(name: str, data: bytes) -> Array:
    """The shape in the header is checked against the data before any memory is set aside."""
    if not name.endswith(".npy"):
        return np.frombuffer(data, np.uint8)
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if is_fortran else "C")
