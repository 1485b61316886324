"""A picture file to an upright array at the file's own depth. The format is told by content."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from isal import igzip
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError

from retivas.arrays import Array
from retivas.errors import InputError, naming
from retivas.imaging.pixels import MAX_PIXELS, check_size, from_pillow
from retivas.io.jpeg import decode_jpeg
from retivas.io.orientation import upright, upright_aspect
from retivas.io.stored import (
    FORMATS,
    PNG_APERTURE,
    PNG_LATERALITY,
    PNG_PIXEL_SIZE,
    SEVERAL_FRAMES,
    Stored,
    positive,
    ratio,
    refuse_second_picture,
)

MAX_FILE_BYTES = 10**9

_GZIP_MAGIC = b"\x1f\x8b"
_TIFF_MAGIC = (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
_PPM_HEADER_BYTES = 65536
_PPM_LETTERS_PER_SAMPLE = 6  # "65535 ".
_MOST_PPM_LETTERS = 10**8  # Pillow parses text at about 10 MB a second.
# Bytes that end a picture, or start the next, in formats whose header states no length.
_LANDMARKS = {"JPEG2000": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82", "GIF": b"GIF8", "PPM": b"\nP"}


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Check that a file can be opened, and name it in any error raised inside."""
    with naming(path):
        file = Path(path)
        try:
            size = file.stat().st_size
            if not file.is_file():
                raise InputError("this is a folder or a device, not a file")
            if size == 0:
                raise InputError("the file is empty")
            if size > MAX_FILE_BYTES:
                raise InputError(f"the file is over the limit of {MAX_FILE_BYTES // 10**9} GB")
            yield file
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from error


def decode(path: Path) -> Array:
    """Decode to (height, width) or (height, width, channels), in RGB order, alpha last."""
    return decode_with_header(path).array


def decode_with_header(path: Path) -> Stored:
    """Decode any format but DICOM."""
    with (
        path.open("rb") as file,
        # Pillow warns of sizes that are within the limit.
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        magic = file.read(4)
        try:
            if magic in _TIFF_MAGIC:
                from retivas.io.tiff import decode_tiff  # Slow to import.

                return decode_tiff(path.read_bytes())
            source = _inflated(path) if magic.startswith(_GZIP_MAGIC) else file
            return _decode_opened(Image.open(source, formats=FORMATS))
        except InputError, MemoryError:
            raise
        except Image.DecompressionBombError as error:
            raise InputError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
        except UnidentifiedImageError as error:
            raise InputError("not a picture in a known format, or its header is corrupt") from error
        except Exception as error:  # Decoders meet damage with errors of almost any type.
            raise InputError(f"the file is truncated or corrupt ({error})") from error


def _decode_opened(image: ImageFile.ImageFile) -> Stored:
    check_size(image.height, image.width)
    _refuse_several_frames(image)
    assert image.fp is not None
    image.fp.seek(0)
    content = image.fp.read()
    stored = None
    if image.format in ("JPEG", "MPO"):
        stored = decode_jpeg(content)
    else:
        refuse_second_picture(content, _end(image, content), image.height * image.width)
    if image.format == "PNG":  # Decoding alone ignores the checksums.
        Image.open(BytesIO(content)).verify()
    if stored is None:
        stored = Stored(_deep_colour(content) if _may_be_deep_colour(image) else from_pillow(image))
    orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    densities = (image.info.get(key) for key in ("jfif_density", "dpi", "aspect"))
    aspect = upright_aspect(ratio(*next(filter(None, densities), (1, 1))), orientation)
    side = image.info.get(PNG_LATERALITY)
    return Stored(
        upright(stored.array, orientation),
        stored.flags,
        aspect,
        positive(image.info.get(PNG_PIXEL_SIZE)),
        side if side in ("left", "right") else None,
        positive(image.info.get(PNG_APERTURE)),
    )


def _inflated(path: Path) -> BytesIO:
    """Unpack a .ppm.gz, but no more of it than its header accounts for."""
    with (
        suppress(igzip.BadGzipFile),
        path.open("rb") as file,
        igzip.open(path) as stream,  # type: ignore[no-untyped-call]
    ):
        header = Image.open(BytesIO(stream.read(_PPM_HEADER_BYTES)), formats=["PPM"])
        check_size(header.height, header.width)
        limit = _ppm_bytes(header) + _PPM_HEADER_BYTES
        file.seek(-4, os.SEEK_END)  # Here gzip states the unpacked size, which need not be true.
        if int.from_bytes(file.read(), "little") <= limit:
            stream.seek(limit)  # This keeps nothing in memory.
            if not stream.read(1):
                return BytesIO(igzip.decompress(path.read_bytes()))  # type: ignore[no-untyped-call]
    raise InputError(
        "it is truncated or corrupt, holds several frames, "
        "or unpacks to far more than its picture needs"
    )


def _ppm_bytes(image: ImageFile.ImageFile) -> int:
    """What the samples take up, or at most take up if they are text."""
    samples = image.height * image.width * len(image.getbands())
    if image.tile[0].codec_name == "ppm_plain":
        return min(samples * _PPM_LETTERS_PER_SAMPLE, _MOST_PPM_LETTERS)
    if image.mode == "1":
        return image.height * -(-image.width // 8)
    return samples * (2 if _may_be_deep_colour(image) else {"I": 2, "F": 4}.get(image.mode, 1))


def _end(image: ImageFile.ImageFile, content: bytes) -> int:
    """Where the first picture's data stops, or the file does."""
    if image.format == "WEBP":
        return 8 + int.from_bytes(content[4:8], "little")
    if image.format == "BMP":
        return max(int.from_bytes(content[2:6], "little"), 1)
    if image.format == "PPM" and image.tile[0].codec_name != "ppm_plain":
        return _ppm_bytes(image)
    found = content.find(_LANDMARKS[str(image.format)], 1)
    return found if found > 0 else len(content)


def _refuse_several_frames(image: Image.Image) -> None:
    """Previews and thumbnails, which are smaller copies of the first frame, do not count."""
    if not getattr(image, "is_animated", False):
        return
    area = image.width * image.height
    for frame in ImageSequence.Iterator(image):
        if frame.tell() > 0 and not _is_preview(frame, area):
            raise InputError(SEVERAL_FRAMES)
    image.seek(0)


def _is_preview(frame: Image.Image, area: int) -> bool:
    if frame.format != "MPO":
        return False
    kind = frame.mpinfo[0xB002][frame.tell()]["Attribute"]["MPType"]  # type: ignore[attr-defined]
    return "Thumbnail" in kind or frame.width * frame.height < area


def _may_be_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Pillow keeps the top byte of 16-bit colour, which ruins 12 bits stored in 16."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "PNG":
        return ";16" in str(image.tile[0].args)
    if image.format == "PPM":
        arguments = image.tile[0].args  # A mode, with the largest value unless that is 255.
        return isinstance(arguments, tuple) and int(arguments[1]) > 255
    return image.format == "JPEG2000"


def _deep_colour(content: bytes) -> Array:
    array = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise InputError("the file is truncated or corrupt")
    return cv2.cvtColor(array, cv2.COLOR_BGRA2RGBA if array.shape[2] == 4 else cv2.COLOR_BGR2RGB)
