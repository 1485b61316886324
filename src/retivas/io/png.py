"""PNG encoding with ISA-L's deflate, which is several times faster than Pillow's or OpenCV's."""

import struct
from collections.abc import Callable

import numpy as np
from isal import isal_zlib

from retivas.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_FILTER_UP = 2
_LEVEL = 1
_ROWS_AT_ONCE = 128  # Few enough to stay in the processor's cache.


def encode_png(array: Array) -> bytes:
    """Encode bool, uint8 or uint16, (height, width) or (height, width, 3)."""
    return encode_strips(len(array), array.__getitem__)


def encode_strips(height: int, draw: Callable[[slice], Array]) -> bytes:
    """The same for a picture that is never held whole: `draw` gives some of its rows."""
    compressor, parts, above = isal_zlib.compressobj(_LEVEL), [_SIGNATURE], None
    for top in range(0, height, _ROWS_AT_ONCE):
        strip = draw(slice(top, top + _ROWS_AT_ONCE))
        strip = strip * np.uint8(255) if strip.dtype == np.bool_ else strip
        rows = np.ascontiguousarray(strip, f">u{strip.itemsize}").view(np.uint8)
        rows = rows.reshape(len(strip), -1)
        if above is None:
            kind = 8 * strip.itemsize, _GREY if strip.ndim == 2 else _RGB
            parts += chunk(b"IHDR", struct.pack(">IIBBxxx", strip.shape[1], height, *kind))
            above = np.zeros_like(rows[0])
        if compressed := compressor.compress(_filtered(rows, above).data):
            parts += chunk(b"IDAT", compressed)
        above = rows[-1]
    return b"".join([*parts, *chunk(b"IDAT", compressor.flush()), *chunk(b"IEND", b"")])


def _filtered(rows: Array, above: Array) -> Array:
    """Each row of bytes minus the one above it, after a byte that names this filter."""
    lines = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    lines[:, 0] = _FILTER_UP
    np.subtract(rows[0], above, out=lines[0, 1:])
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    return lines


def chunk(kind: bytes, content: bytes) -> list[bytes]:
    """The parts of one chunk: its length, kind, content and checksum."""
    checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return [struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)]
