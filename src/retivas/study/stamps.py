"""Telling whether a file is still the same, without reading it again if its dates say so."""

from pathlib import Path
from typing import NamedTuple

from retivas.errors import InputError
from retivas.io.hashing import digest


class Stamp(NamedTuple):
    """A file at one moment."""

    size: int
    modified: int
    changed: int
    """On Unix, no program can set this time back."""
    digest: str


def file_facts(path: Path) -> tuple[int, int, int]:
    """The first three parts of a stamp."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp(path: Path, content: bytes | None = None) -> Stamp:
    """The digest is the first 16 digits of the SHA-256. `content` saves reading the file."""
    return Stamp(*file_facts(path), digest(path if content is None else content)[:16])


def short_hash(*parts: object) -> str:
    """The same for the same plain values."""
    return digest(ascii(parts).encode())[:16]


def restamped(path: Path, earlier: Stamp) -> Stamp | None:
    """A file's stamp with its present dates, or None if its content differs or cannot be read."""
    try:
        facts = file_facts(path)
        if facts == earlier[:3]:
            return earlier
        if facts[0] == earlier.size and (now := stamp(path)).digest == earlier.digest:
            return now
    except OSError, InputError:
        pass
    return None


def is_same(path: Path, earlier: Stamp) -> bool:
    """Whether a file can be read, and has the content that it had."""
    return restamped(path, earlier) is not None
