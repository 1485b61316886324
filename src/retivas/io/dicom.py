"""Ophthalmic DICOM. Only pixels, pixel spacing and laterality leave this module."""

import math
import mmap
import subprocess
import sys
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_fragments, generate_frames
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from retivas.arrays import Array
from retivas.errors import InputError
from retivas.imaging import flags
from retivas.imaging.levels import inverted
from retivas.imaging.pixels import check_size
from retivas.imaging.ycbcr import is_plainly_rgb, ycbcr_to_rgb
from retivas.io.jpeg import decode_jpeg
from retivas.io.stored import SEVERAL_FRAMES, Stored, positive, ratio, refuse_second_picture

_PIXEL_TAGS = [
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PhotometricInterpretation"),
    *("PlanarConfiguration", "BitsAllocated", "BitsStored", "PixelRepresentation", "PixelData"),
    *(
        f"{colour}PaletteColorLookupTable{part}"
        for colour in ("Red", "Green", "Blue")
        for part in ("Descriptor", "Data")
    ),
]
_TAGS = [*_PIXEL_TAGS, "PixelSpacing", "PixelAspectRatio", "ImageLaterality", "Laterality"]
_EYES = {"L": "left", "R": "right"}
_DEFERRED_BYTES = 4096
_FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")
_SECOND_FILE = b"DICM\x02\0"
_PREAMBLE_BYTES = 132
_ROWS_COMPARED = 48
_DECODE_TO_STDOUT = """
import io, sys, numpy, pydicom
dataset = pydicom.dcmread(sys.argv[1], force=True)
dataset.PlanarConfiguration = 0
numpy.save(content := io.BytesIO(), pydicom.pixels.pixel_array(dataset, raw=True))
sys.stdout.buffer.write(content.getbuffer())
"""


def read_dicom(path: Path) -> Stored:
    """The values as displayed, with the pixel's shape and size, and "left" or "right"."""
    # pydicom's warnings and errors are dropped. They quote damaged values, and one whose length
    # is wrong runs on into the patient's details.
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pydicom")
            dataset = _header(path)
            array, repairs = _displayed(dataset)
            eye = dataset.get("ImageLaterality") or dataset.get("Laterality")
            return Stored(array, repairs, *_pixel_geometry(dataset), _EYES.get(str(eye)))
    except InputError, MemoryError:
        raise
    except Exception:
        raise InputError(
            "the DICOM file is truncated or corrupt, or its compression is not supported"
        ) from None


def _header(path: Path) -> pydicom.Dataset:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            raise InputError("deflated DICOM is not read, as its size cannot be checked beforehand")
        if content.find(_SECOND_FILE, _PREAMBLE_BYTES) > 0:
            raise InputError(SEVERAL_FRAMES)
    dataset = pydicom.dcmread(path, _DEFERRED_BYTES, force=True, specific_tags=_TAGS)
    if "TransferSyntaxUID" not in dataset.file_meta:  # A bare dataset, as networks carry them.
        is_implicit, _ = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    if "Rows" not in dataset or "PixelData" not in dataset:
        raise InputError("the DICOM file holds no picture, or is truncated")
    check_size(dataset.Rows, dataset.Columns)
    if int(dataset.get("NumberOfFrames") or 1) > 1 or _encoded_frames(dataset) > 1:
        raise InputError(SEVERAL_FRAMES)
    return dataset


def _encoded_frames(dataset: pydicom.Dataset) -> int:
    """Where a header gives no count, pydicom would join the frames and decode only the first."""
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        return 0
    return sum(part.startswith(_FRAME_STARTS) for part in generate_fragments(dataset.PixelData))


def _displayed(dataset: pydicom.Dataset) -> tuple[Array, flags.Flags]:
    """A compressed frame says itself how its samples are laid out, whatever the header says."""
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    repairs: flags.Flags = ()
    if syntax == uid.JPEGBaseline8Bit:
        values, repairs, *_ = decode_jpeg(_frame(dataset))
    else:
        values = _stored_values(dataset)
        if not syntax.is_compressed and values.ndim == 3 and colours != "YBR_FULL_422":
            values, repairs = _in_smoother_layout(values, dataset.PlanarConfiguration == 1)
        if colours.startswith("YBR") and colours not in ("YBR_ICT", "YBR_RCT"):
            if values.dtype != np.uint8:
                raise InputError("YBR of more than 8 bits is not read: export it as RGB")
            is_rgb = is_plainly_rgb(values)
            values = values if is_rgb else ycbcr_to_rgb(values)
            repairs = (flags.WRONG_COLOUR_TAG,) if is_rgb else repairs
    if colours == "PALETTE COLOR":
        values = apply_color_lut(values, dataset)
    if values.dtype.kind == "i" and (low := int(values.min())) < 0:
        values = values.astype(np.int64) - low
    return inverted(values) if colours == "MONOCHROME1" else values, repairs


def _stored_values(dataset: pydicom.Dataset) -> Array:
    syntax = dataset.file_meta.TransferSyntaxUID
    is_deep_colour = dataset.SamplesPerPixel > 1 and dataset.BitsStored > 8
    if syntax.is_compressed or dataset.get("PlanarConfiguration") is None:
        dataset.PlanarConfiguration = 0
    if not syntax.is_compressed:
        values = pixel_array(dataset, raw=True)
    elif syntax == uid.RLELossless:
        values = pixel_array(dataset, raw=True, decoding_plugin="pydicom")
    elif syntax in uid.JPEG2000TransferSyntaxes and not is_deep_colour:
        frame = _frame(dataset)
        refuse_second_picture(frame, frame.find(b"\xff\xd9"), dataset.Rows * dataset.Columns)
        values = pixel_array(dataset, raw=True, decoding_plugin="pillow")
    else:
        values = _with_gdcm(dataset)
    if values.ndim > (2 if dataset.SamplesPerPixel == 1 else 3):
        raise InputError(SEVERAL_FRAMES)
    return values


def _in_smoother_layout(values: Array, was_planar: bool) -> tuple[Array, flags.Flags]:
    """Interleaved samples read as planes, or the reverse, give nine rough tiles."""
    height, width, samples = values.shape
    other: Array
    if was_planar:
        other = values.transpose(2, 0, 1).reshape(values.shape)
    else:
        other = values.reshape(samples, height, width).transpose(1, 2, 0)
    is_wrong = _roughness(other) < 0.8 * _roughness(values)
    return (other, (flags.WRONG_COLOUR_TAG,)) if is_wrong else (values, ())


def _roughness(values: Array) -> float:
    step = max(1, len(values) // _ROWS_COMPARED)
    rows, below = (part[::step].astype(np.float32) for part in (values[:-1], values[1:]))
    return float(np.abs(below - rows).sum() + np.abs(np.diff(rows, axis=1)).sum())


def _with_gdcm(dataset: pydicom.Dataset) -> Array:
    """GDCM aborts on a damaged JPEG header, so it runs in a process of its own."""
    command = [sys.executable, "-P", "-c", _DECODE_TO_STDOUT, str(dataset.filename)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return np.asarray(np.load(BytesIO(output), allow_pickle=False))


def _frame(dataset: pydicom.Dataset) -> bytes:
    frame = next(generate_frames(dataset.PixelData, number_of_frames=1))
    with Image.open(BytesIO(frame), formats=["JPEG", "JPEG2000"]) as image:
        if image.size != (dataset.Columns, dataset.Rows):
            raise InputError("the DICOM file is corrupt: its header and picture differ in size")
    return frame


def _pixel_geometry(dataset: pydicom.Dataset) -> tuple[float, float | None]:
    """A pixel's height over its width, and its shorter side in micrometres if that is known."""
    sides = _positive_pair(dataset.get("PixelSpacing"))
    if sides is None:
        return ratio(*_positive_pair(dataset.get("PixelAspectRatio")) or (1, 1)), None
    if math.isclose(*sides, rel_tol=0.01):
        return 1.0, 1000 * sum(sides) / 2
    return ratio(*sides), 1000 * min(sides)


def _positive_pair(value: Any) -> tuple[float, float] | None:
    """Both tags give the vertical first."""
    try:
        down, across = map(positive, value)
    except TypeError, ValueError:
        return None
    return (down, across) if down and across else None
