"""What can be saved: one image's files, or an archive of everything."""

import io
import zipfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retivas.errors import RetivasError
from retivas.evaluation.drawing import error_map
from retivas.eye.corrections import Corrections
from retivas.gui.eyes import OpenEye
from retivas.gui.names import printable, safe_path
from retivas.gui.scoring import labels_of, scores_of
from retivas.gui.workspace import Workspace
from retivas.io.images import encode_image
from retivas.io.signature import APP, APP_MASK, signed
from retivas.io.tables import write_table
from retivas.study import outputs
from retivas.study.folder import ENDINGS, LABELS
from retivas.study.items import Item
from retivas.study.study import NotFoundError

_KINDS = {ending.removeprefix("_"): kind for kind, ending in ENDINGS.items() if kind != "thumbnail"}
_LONGEST_NAME = 1000
_CHUNK = 1 << 20


def one_file(workspace: Workspace, image: int, ending: str) -> bytes:
    """The content of `NAME_ending`. A table holds this image's rows of the study's."""
    if ending == "strokes.json":
        opened = workspace.eyes.open(image)
        return _corrections(opened.item, opened.eye.corrections)
    if not ending.endswith(".csv"):
        return _picture(workspace.eyes.open(image), ending)
    workspace.updater.update(image)
    if ending not in (tables := workspace.study.tables(image)):
        raise NotFoundError(f"there is no {ending} to save")
    return tables[ending]


def _corrections(item: Item, corrections: Corrections) -> bytes:
    """They name the image as the user knows it, and not as its copy is called."""
    return corrections.changed(name=printable(item.file)[-_LONGEST_NAME:]).encode()


def _picture(opened: OpenEye, ending: str) -> bytes:
    eye = opened.eye
    if ending == "errors.png":
        errors = error_map(eye.mask, labels_of(opened), eye.fundus.fov)
        return signed(encode_image(errors, ".png"), APP)
    if not (kind := _KINDS.get(ending)):
        raise NotFoundError(f"there is no {ending} to save")
    return outputs.encode(eye, kind, APP_MASK if kind in LABELS else APP)


@dataclass(eq=False)
class Saving:
    done: int
    total: int


class Archiver:
    """Streams everything as a zip file, during which none of it can be deleted."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._running: list[Saving] = []
        self._begun = 0

    def status(self) -> dict[str, Any]:
        return {"saving": next(iter(self._running), None), "archives": self._begun}

    def archive(self) -> Generator[bytes]:
        """Whoever stops reading this early must close it."""
        ids = [item.id for item in self._workspace.study.items()]
        refusal = "the images are still being saved. Wait for that, or cancel the download"
        with self._workspace.holding(ids, refusal):
            self._running.append(saving := Saving(0, len(ids)))
            self._begun += 1
            try:
                yield from zipped(self._files(ids, saving))
            finally:
                self._running.remove(saving)

    def _files(self, ids: list[int], saving: Saving) -> Iterator[tuple[str, bytes | Path]]:
        """An image that fails still gives its corrections, and a row that says why."""
        study, scores = self._workspace.study, []
        for saving.done, image in enumerate(ids):
            item = self._workspace.updater.update(image)
            stem = safe_path(item.name or f"{item.file}_{image}")
            if item.corrections and (corrections := study.corrections(image)):
                yield f"{stem}_strokes.json", _corrections(item, corrections)
            try:
                opened = self._workspace.eyes.open(image, remember=False)
                for ending in _endings(item, opened):
                    yield f"{stem}_{ending}", _picture(opened, ending)
                if opened.labels:
                    named = {"file": item.file, "labels": item.attached["labels"]}
                    scores.append(named | scores_of(opened))
            except RetivasError as error:
                if item.status != "error":
                    yield f"{stem}_not_saved.txt", str(error).encode(errors="replace")
        with study.scratch() as folder:
            study.write_tables(folder, ids)
            if scores:
                write_table(folder / "scores.csv", list(scores[0]), scores)
            yield from ((path.name, path) for path in sorted(folder.iterdir()))


def _endings(item: Item, opened: OpenEye) -> list[str]:
    offered = outputs.offered(opened.eye, {"status": item.status})
    endings = [ending for ending, kind in _KINDS.items() if kind in offered]
    return [*endings, "errors.png"] if opened.labels else endings


class _Pipe(io.RawIOBase):
    """Holds what a `ZipFile` writes until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def zipped(files: Iterable[tuple[str, bytes | Path]]) -> Iterator[bytes]:
    """A zip file in pieces, so that little of it is in memory. A fault leaves it unfinished."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            if isinstance(content, bytes):
                archive.writestr(name, content)
            else:
                with content.open("rb") as file, archive.open(name, "w", force_zip64=True) as entry:
                    while chunk := file.read(_CHUNK):
                        entry.write(chunk)
                        yield pipe.take()
            yield pipe.take()
    yield pipe.take()
