"""What can be saved: one image's files, or an archive of everything."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from retivas import __version__
from retivas.arrays import Array
from retivas.errors import UnusableImageError
from retivas.evaluation.drawing import error_map
from retivas.evaluation.metrics import METRICS
from retivas.gui.analysis import Analysis
from retivas.gui.names import safe_stem
from retivas.gui.studio import Studio
from retivas.gui.workspace import NotFoundError
from retivas.io.images import encode_image
from retivas.io.signature import APP, APP_MASK, signed
from retivas.io.tables import write_table
from retivas.morphometry.columns import SEGMENT_COLUMNS, SUMMARY_COLUMNS
from retivas.report.measures import draw_measures
from retivas.report.pictures import overlay, sixteen_bits

_COLUMNS = (
    *("file", "status", "message", "output", "version", "model", "modality", "threshold"),
    *("strokes", "edits", "anatomy_edits", "vessel_density", *METRICS),
)
_FILES: dict[str, Callable[[Analysis], Array | bytes]] = {
    "strokes.json": lambda a: a.record.encode(),
    "vessels.png": lambda a: a.vessels().mask,
    "probability.png": lambda a: sixteen_bits(a.vessels().probability),
    "overlay.jpg": lambda a: overlay(a.fundus().pixels, a.vessels().mask),
    "errors.png": lambda a: error_map(a.vessels().mask, a.labels(), a.fundus().fov),
    "measures.jpg": lambda a: draw_measures(a.fundus().pixels, a.measures()),
    "graph.geojson": lambda a: json.dumps(a.measures().to_geojson()).encode(),
}


def vessel_share(analysis: Analysis) -> float:
    """Of the field of view."""
    return int(np.count_nonzero(analysis.vessels().mask)) / np.count_nonzero(analysis.fundus().fov)


def _encoded(analysis: Analysis, ending: str) -> bytes:
    made = _FILES[ending](analysis)
    if isinstance(made, bytes):
        return made
    writer = APP_MASK if ending == "vessels.png" else APP
    return signed(encode_image(made, Path(ending).suffix), writer)


def _row(studio: Studio, analysis: Analysis, *, with_measures: bool) -> dict[str, Any]:
    record, result = analysis.record, analysis.vessels()
    fault = analysis.quality().reason
    row = {
        "file": record.name,
        "status": "ok",
        "message": fault and f"segmented on request, although: {fault}",
        "version": __version__,
        "model": "" if record.from_nothing else studio.model_name(record.model),
        "modality": result.modality,
        "threshold": result.threshold,
        "strokes": len(record.strokes("teach")),
        "edits": len(record.strokes("paint")),
        "anatomy_edits": len(record.anatomy_steps),
        "vessel_density": round(vessel_share(analysis), 6),
    }
    scores = analysis.scores() if analysis.attached["labels"] else {}
    return row | scores | (analysis.measures().summary if with_measures else {})


def _table(studio: Studio, columns: Iterable[str], rows: Iterable[dict[str, Any]]) -> bytes:
    with studio.workspace.scratch() as folder:
        write_table(folder / "table", list(columns), rows)
        return (folder / "table").read_bytes()


def one_file(studio: Studio, analysis: Analysis, ending: str) -> bytes:
    if ending == "results.csv":
        row = _row(studio, analysis, with_measures=True)
        return _table(studio, (*_COLUMNS, *SUMMARY_COLUMNS), [row])
    if ending == "segments.csv":
        rows = ({"file": analysis.record.name} | row for row in analysis.measures().segments)
        return _table(studio, ("file", *SEGMENT_COLUMNS), rows)
    if ending not in _FILES:
        raise NotFoundError(f"there is no {ending} to save")
    return _encoded(analysis, ending)


def all_files(studio: Studio, *, with_measures: bool) -> Iterator[tuple[str, bytes]]:
    """Names and contents. An image that fails still gives its strokes, and a row that says why."""
    rows: list[dict[str, Any]] = []
    taken: set[str] = set()
    for image in studio.workspace.images:
        row: dict[str, Any] = {"file": image}
        try:
            analysis = studio.analysis(image, remember=False)
            stem = safe_stem(analysis.record.name)
            stem = f"{stem}_{image}" if stem.casefold() in taken else stem
            taken.add(stem.casefold())
            row = {"file": analysis.record.name, "output": stem}
            endings = ["strokes.json", "vessels.png", "probability.png", "overlay.jpg"]
            endings += ["errors.png"] if analysis.attached["labels"] else []
            endings += ["measures.jpg", "graph.geojson", "segments.csv"] if with_measures else []
            for ending in endings:
                yield f"{stem}_{ending}", one_file(studio, analysis, ending)
            row |= _row(studio, analysis, with_measures=with_measures)
        except Exception as error:  # One image must not cost the user all the others.
            status = "unusable" if isinstance(error, UnusableImageError) else "error"
            row |= {"status": status, "message": str(error) or type(error).__name__}
        rows.append(row)
    columns = (*_COLUMNS, *(SUMMARY_COLUMNS if with_measures else ()))
    yield "results.csv", _table(studio, columns, sorted(rows, key=lambda row: row["file"]))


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


def zipped(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """A zip file in pieces, so that no more than one of its files is ever in memory."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield pipe.take()
    yield pipe.take()
