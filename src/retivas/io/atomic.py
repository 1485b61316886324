"""Writes that leave either the old file or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_writer(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block ends without an error."""
    path = Path(path)
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_beside(path)
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partial_beside(path: Path) -> Path:
    """A new name under which to write a file until it is whole."""
    return path.with_name(f".{secrets.token_hex(8)}.partial")


def remove_partial_files(folder: Path) -> None:
    """Clear away what killed writers left. Nothing may be writing into the folder."""
    for partial in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
        partial.unlink(missing_ok=True)


def write_atomically(
    path: str | os.PathLike[str], content: bytes | memoryview | str, *, durable: bool = False
) -> None:
    """Write bytes, or text as UTF-8. If `durable`, a power cut leaves a whole file too."""
    with atomic_writer(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
