"""A mark in the pictures that retivas writes, so that they are never mistaken for photographs."""

import struct
from pathlib import Path

from retivas.io.png import chunk

RUN, APP, APP_MASK = b"retivas", b"retivas app", b"retivas app mask"
"""Who wrote a picture. The app's may hold a person's corrections, so no run may replace them."""
_PNG_HEADER_BYTES = 33
_JPEG_HEADER_BYTES = 20  # The JFIF segment must stay first.


def signed(content: bytes, writer: bytes = RUN) -> bytes:
    """What `encode_image` gave, with a PNG text chunk or a JPEG comment after its header."""
    mark, at = _mark(content, writer)
    return b"".join([content[:at], mark, memoryview(content)[at:]])


def signer(path: Path) -> bytes | None:
    """Who signed a picture, if anyone. An editor that saves it again moves or drops the mark."""
    start = first_bytes(path)
    return next((w for w in (RUN, APP, APP_MASK) if start.startswith(*_mark(start, w))), None)


def _mark(content: bytes, writer: bytes) -> tuple[bytes, int]:
    if content.startswith(b"\x89PNG"):
        return b"".join(chunk(b"tEXt", b"Software\0" + writer)), _PNG_HEADER_BYTES
    return b"\xff\xfe" + struct.pack(">H", 2 + len(writer)) + writer, _JPEG_HEADER_BYTES


def first_bytes(path: Path) -> bytes:
    """Enough of a file to tell its format, or nothing if it cannot be read."""
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return b""
        with path.open("rb", buffering=0) as file:
            return file.read(132)
    except OSError:
        return b""
